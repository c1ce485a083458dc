package uid_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

var errDown = errors.New("store is down")

func TestLeaseStartsAtAWholeTickAndReleasesWhatWasUsed(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		began := time.Now()
		lease := &fakeLease{start: began.Add(time.Second + 1), span: time.Minute}
		g := k.start(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny})
		assert.Equal(t, 2*time.Second, next(t, g).Time.Sub(began))
		last := take(t, g, 8, uid.Parts{})
		assert.Equal(t, lease.get().until, g.Stats().ReservedUntil)
		require.NoError(t, g.Close())
		assert.Equal(t, time.Second, lease.get().used.Sub(last.Time))

		unused := &fakeLease{start: began}
		g = k.start(t, grant(unused.grant(1)), uid.CachedConfig{Layout: roomy})
		idle(time.Minute)
		require.NoError(t, g.Close())
		assert.Equal(t, began, unused.get().used)
	})
}

func TestLeaseTooFarAheadIsGivenBack(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		cfg := uid.CachedConfig{Layout: tiny, MaxLead: time.Second}
		lease := &fakeLease{start: time.Now().Add(5 * time.Second)}
		_, err := k.open(t.Context(), grant(lease.grant(1)), cfg)
		require.ErrorIs(t, err, worker.ErrExhausted)
		require.ErrorContains(t, err, "becomes usable at 2000-01-01T00:00:0")
		assert.Equal(t, lease.start, lease.get().used)

		idle(2 * time.Second) // now within MaxWait
		assert.WithinDuration(t, lease.start, next(t, k.start(t, grant(lease.grant(1)), cfg)).Time, 0)
	})
}

func TestNoStartWithoutAReservation(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		down, short := &fakeLease{state: leaseState{fail: errDown}}, &fakeLease{span: -time.Millisecond}
		_, err := k.open(t.Context(), grant(down.grant(1)), uid.CachedConfig{Layout: tiny})
		require.ErrorIs(t, err, errDown)
		_, err = k.open(t.Context(), grant(short.grant(1)), uid.CachedConfig{Layout: tiny})
		require.ErrorContains(t, err, "when asked for")
		assert.True(t, short.get().released)
	})
}

func TestOutageServesOnlyWhatIsReserved(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		lease := &fakeLease{span: 10*time.Second + 500*time.Millisecond} // ends within a tick
		g := k.start(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny})
		lease.failWith(errDown)
		last := take(t, g, 11*8, uid.Parts{})
		assert.Equal(t, 1500*time.Millisecond, lease.get().until.Sub(last.Time))

		_, err := g.Next()
		require.ErrorIs(t, err, errDown)
		assert.Equal(t, k == cachedKind, errors.Is(err, uid.ErrBufferEmpty))
		assert.Positive(t, g.Stats().RenewFailures)

		lease.failWith(nil)
		idle(1250 * time.Millisecond) // the longest pause between attempts
		take(t, g, 100, last)
	})
}

func TestCloseDoesNotWaitForAHungStore(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		lease := new(fakeLease)
		g := k.start(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny, MaxWait: time.Second})
		lease.hang()
		idle(2 * time.Second)
		began := time.Now()
		_, err := g.Next()
		require.ErrorContains(t, err, "reserved no more time within 1s")
		require.ErrorIs(t, g.Close(), context.DeadlineExceeded)
		assert.Equal(t, 2*time.Second, time.Since(began))
	})
}

func TestLostLeaseIsReplaced(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		first, unfit, second := &fakeLease{span: 5 * time.Second}, new(fakeLease), new(fakeLease)
		g := k.start(t, grants(first.grant(6), unfit.grant(8), second.grant(2)), uid.CachedConfig{Layout: tiny})
		last := take(t, g, 3, uid.Parts{})
		first.failWith(worker.ErrLeaseLost)

		for range 200 { // the new worker ID is lower, yet IDs rise
			last = take(t, g, 1, last)
			require.True(t, last.Time.Before(map[int64]*fakeLease{6: first, 2: second}[last.Worker].get().until))
		}
		s := g.Stats()
		assert.Equal(t, []int64{2, 2, 1}, []int64{last.Worker, s.Worker, s.LeasesLost})
		require.NoError(t, g.Close())
		assert.True(t, unfit.get().released && second.get().released)
	})
}

func TestIdleGeneratorReservesLittle(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var clock skew
		lease := &fakeLease{span: time.Minute}
		a := grant(worker.Grant{ID: 1, Lease: lease, RenewEvery: 10 * time.Second})
		g := k.start(t, a, uid.CachedConfig{Layout: tiny, BoostPower: 16, Now: clock.now})
		idle(10 * time.Minute)
		assert.Equal(t, 61, lease.get().writes)

		clock.step(3 * time.Hour) // a step is not mistaken for demand
		idle(time.Second)
		assert.WithinDuration(t, clock.now(), next(t, g).Time, 0)
		assert.WithinDuration(t, clock.now(), lease.get().until, 63*time.Second)
	})
}

func TestSpansGrowWithBorrowing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := new(fakeLease) // gives no more than is asked
		g := cachedKind.start(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny, MaxLead: 1000 * time.Hour})
		ids := make([]uid.ID, 8*100)
		borrow := func(seconds int) { // 10,000 ticks a second
			for range seconds * 100 {
				require.NoError(t, g.Fill(t.Context(), ids))
				time.Sleep(10 * time.Millisecond)
			}
		}
		borrow(1)
		before := lease.get().writes
		assert.Less(t, before, 30)
		borrow(10)
		assert.LessOrEqual(t, lease.get().writes-before, 30)
		assert.Less(t, lease.get().until.Sub(decompose(t, tiny, ids[0]).Time), 12_000*time.Second, "about a second's worth")
	})
}

// This lease gives no more than is asked, so the generator must ask for more than a call takes.
func TestStoreSlowerThanTheClock(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, grant((&fakeLease{state: leaseState{delay: 4500 * time.Millisecond}}).grant(1)), uid.CachedConfig{Layout: tiny})
		idle(10 * time.Second)
		for began := time.Now(); time.Since(began) < 5*time.Minute; idle(300 * time.Millisecond) {
			asked := time.Now()
			next(t, g)
			require.Zero(t, time.Since(asked))
		}
	})
}

// A caller can wake to find that others have used up the new reservation.
func TestBusyStoreIsNotTakenForOneThatIsDown(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		lease := &fakeLease{span: time.Second, state: leaseState{delay: 700 * time.Millisecond}}
		g := k.start(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny})
		var callers sync.WaitGroup
		for range 300 {
			callers.Go(func() {
				_, err := g.Next()
				assert.NoError(t, err)
			})
		}
		callers.Wait()
	})
}

func TestContextBoundsAStartOnADeadStore(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began, lease := time.Now(), &fakeLease{state: leaseState{hang: true}}
		_, err := k.open(ctx, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny, MaxWait: time.Minute})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Less(t, time.Since(began), 2*time.Second)
	})
}

// A log handler may itself be waiting for an ID, and so for the renewer.
func TestStuckLoggerDoesNotStopRecovery(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		unread, log := io.Pipe()
		defer func() { _ = unread.Close() }()
		lease := &fakeLease{span: time.Second}
		g := k.start(t, grant(lease.grant(1)), uid.CachedConfig{
			Layout: tiny, Logger: slog.New(slog.NewTextHandler(log, nil)),
			RejectedTake: func(r uid.Rejection) error { return r.Cause }, // the default would log too
		})
		lease.failWith(errDown)
		idle(10 * time.Second)
		lease.failWith(nil)
		idle(1250 * time.Millisecond) // the longest pause between attempts
		next(t, g)
	})
}

func TestWorkerIDEventsAreLogged(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var log logBuffer
		first, second := &fakeLease{span: 9 * time.Second}, &fakeLease{start: time.Now().Add(7 * time.Second), span: time.Minute}
		g := k.start(t, grants(first.grant(1), second.grant(2)), uid.CachedConfig{Layout: tiny, Logger: log.logger()})
		first.failWith(worker.ErrLeaseLost)
		idle(20 * time.Second)
		next(t, g)
		require.NoError(t, g.Close())

		line := func(event string, id, from, until int) string {
			at := func(s int) string {
				return time.Date(2000, 1, 1, 0, 0, s, 0, time.UTC).Format("2006-01-02T15:04:05.000Z")
			}
			return fmt.Sprintf(`level=INFO msg="uid: worker ID %s" worker=%d host=%s pid=%d from=%s until=%s`,
				event, id, worker.Describe().Host, os.Getpid(), at(from), at(until))
		}
		assert.Equal(t, []string{line("taken", 1, 0, 10), line("lost", 1, 0, 10), line("taken", 2, 7, 68), line("given back", 2, 7, 21)},
			regexp.MustCompile(`level=INFO.*`).FindAllString(log.String(), -1))

		k.start(t, disposable(3), uid.CachedConfig{Layout: tiny, Logger: log.logger()})
		assert.Regexp(t, `taken" worker=3 host=\S+ pid=\d+ from=2000-01-01T00:00:20.000Z\n$`, log.String())
	})
}

func TestRecoveryIsLogged(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var log logBuffer
		lease := &fakeLease{span: time.Minute}
		k.start(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny, Logger: log.logger()})
		lease.failWith(errDown)
		idle(45 * time.Second)
		lease.failWith(nil)
		idle(time.Hour)
		assert.Regexp(t, `^.*taken.*\n.*cannot renew.*\n.*has recovered.*\n$`, log.String())
	})
}

func TestWaitingForAClockThatSteppedBackIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock skew
		var log logBuffer
		cfg := paced(tiny)
		cfg.Now, cfg.Logger = clock.now, log.logger()
		g := startCached(t, disposable(1), cfg)
		last := take(t, g, 3*8, uid.Parts{})
		assert.Zero(t, log.count("WARN"), "load is no fault of the clock")

		clock.step(-30 * time.Minute)
		began := time.Now()
		take(t, g, 1, last)
		assert.Equal(t, 30*time.Minute+time.Second, time.Since(began))
		assert.Equal(t, 30, log.count("the clock is behind"), "one a minute")
	})
}
