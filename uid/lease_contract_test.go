package uid_test

// What worker.Lease promises to those who implement it.

import (
	"io"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

func TestUsedIsNeverBeforeStart(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		first, second := new(fakeLease), &fakeLease{start: time.Now().Add(3 * time.Second)}
		g := k.start(t, grants(first.grant(1), second.grant(2)), uid.CachedConfig{Layout: tiny})
		next(t, g)
		first.failWith(worker.ErrLeaseLost)
		idle(2 * time.Second)
		calls := len(first.get().needs)
		require.NoError(t, g.Close())

		assert.Equal(t, second.start, second.get().used)
		assert.False(t, second.get().needs[0].Before(second.start))
		assert.Len(t, first.get().needs, calls, "a lost lease gets no more calls")
	})
}

func TestNeedNeverFalls(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var clock skew
		lease := new(fakeLease)
		g := k.start(t, grant(worker.Grant{ID: 1, Lease: lease, RenewEvery: time.Second}), uid.CachedConfig{Layout: tiny, Now: clock.now})
		require.NoError(t, g.Fill(t.Context(), make([]uid.ID, 8*2000)))
		for _, step := range []time.Duration{0, time.Hour, -2 * time.Hour} {
			clock.step(step)
			idle(5 * time.Second)
		}
		assert.True(t, slices.IsSortedFunc(lease.get().needs, time.Time.Compare))
	})
}

func TestFirstReservationIsRetried(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		cfg := uid.CachedConfig{Layout: tiny}
		took := func(a worker.Assigner, want error) time.Duration {
			began := time.Now()
			g, err := k.open(t.Context(), a, cfg)
			require.ErrorIs(t, err, want)
			defer func() {
				if err == nil {
					next(t, g)
					assert.NoError(t, g.Close())
				}
			}()
			return time.Since(began)
		}
		failing := func(err error) *fakeLease { return &fakeLease{state: leaseState{fail: err}} }

		recovers := failing(errDown)
		time.AfterFunc(4900*time.Millisecond, func() { recovers.failWith(nil) })
		assert.InDelta(t, 5.55, took(grants(recovers.grant(1)), nil).Seconds(), 0.65)
		assert.Less(t, took(grants(failing(worker.ErrLeaseLost).grant(1), new(fakeLease).grant(2)), nil), time.Second)
		assert.InDelta(t, 179.35, took(grants(failing(errDown).grant(1)), errDown).Seconds(), 0.65)
		assert.Zero(t, took(grants(failing(retry.Permanent(errDown)).grant(1)), errDown))
	})
}

func TestPoisonedReservationIsNamed(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		for _, year := range []int{2036, 3036} { // within the layout, and past its end
			lease := &fakeLease{start: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}
			_, err := k.open(t.Context(), grant(lease.grant(5)), uid.CachedConfig{Layout: tiny, MaxLead: time.Hour})
			require.ErrorIs(t, err, worker.ErrExhausted)
			require.ErrorContains(t, err, "worker ID 5 is reserved until "+lease.start.Format(time.RFC3339))
			require.ErrorContains(t, err, `"uidgen retire"`)
			assert.NotContains(t, err.Error(), "lasts longer")
		}
	})
}

func TestLeaseThatIsLostAtOnceDoesNotSpin(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		lease := new(fakeLease)
		g := k.start(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny})
		lease.failWith(worker.ErrLeaseLost)
		idle(10 * time.Second)
		assert.Less(t, len(lease.get().needs), 50)
		assert.EqualValues(t, 1, g.Stats().LeasesLost)
		_, err := g.Next()
		require.ErrorIs(t, err, worker.ErrLeaseLost)
	})
}

func TestCloseDoesNotWaitForAStuckLogger(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		unread, log := io.Pipe()
		defer func() { _ = unread.Close() }()
		l := tiny
		l.TimeBits, l.Epoch = 25, time.Now().Add(-(1<<25)*time.Second+365*24*time.Hour+5*time.Second)
		lease := &fakeLease{span: time.Minute}
		g := k.start(t, grant(lease.grant(1)), uid.CachedConfig{Layout: l, Logger: slog.New(slog.NewTextHandler(log, nil))})
		idle(10 * time.Second) // the filler, or the next caller, warns of the layout's end
		next(t, g)

		began := time.Now()
		require.NoError(t, g.Close())
		assert.Less(t, time.Since(began), time.Second)
		assert.True(t, lease.get().released)
	})
}

func TestCloseReportsAReleaseWhileTheRenewersLogIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, log := io.Pipe()
		defer func() { _ = unread.Close() }()
		lease := new(fakeLease)
		g := startCached(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny, Logger: slog.New(slog.NewTextHandler(log, nil))})
		lease.failWith(errDown)
		idle(time.Second)
		lease.failWith(nil)
		require.NoError(t, g.Close())
		assert.True(t, lease.get().released)
	})
}
