package lease_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

const quarantine = ttl + time.Minute

// soon is the request of a generator with the default settings.
var soon = worker.Request{MaxID: request.MaxID, Layout: request.Layout, Reach: 5 * time.Second}

// restored returns a store that has just lost the claim of a running generator.
func restored(t *testing.T, count int64, cfg uid.CachedConfig) (*stage, *uid.CachedGenerator) {
	s := newServer(t, count)
	restore := s.backUp()
	g := start(t, s.assigner(t), cfg)
	restore()
	s.restart()
	return s, g
}

func TestAStartAfterARestore(t *testing.T) {
	inBubble(t, "takes a spare at once, and later moves", func(t *testing.T) {
		var log bytes.Buffer
		cfg := uid.CachedConfig{Logger: slog.New(slog.NewTextHandler(&log, nil))}
		s, old := restored(t, 4, cfg)
		began, end := time.Now(), in(quarantine)
		first := start(t, s.assigner(t), cfg)
		assert.Zero(t, time.Since(began))
		assert.True(t, first.Stats().Spare)
		assert.EqualValues(t, 2, next(t, first).Worker)
		assert.Equal(t, end, s.state(t).QuarantineUntil.UTC())

		renewal()
		assert.EqualValues(t, 1, old.Stats().StoreRollbacks)
		assert.Equal(t, end, old.Stats().QuarantineUntil.UTC())
		require.True(t, s.floor().After(in(ttl/2)))
		second := s.start(t)
		assert.EqualValues(t, 3, second.Stats().Worker)
		assert.Equal(t, in(0), next(t, second).Time, "the holder's floor does not bind a spare")
		require.NoError(t, second.Close())

		demand(t, first, 1, time.Until(end)-2*time.Second)
		assert.True(t, first.Stats().Spare)
		demand(t, first, 1, ttl/3+3*time.Second)
		assert.False(t, first.Stats().Spare || s.get(2).Held())
		assert.Equal(t, 1-old.Stats().Worker, first.Stats().Worker)
		assert.Zero(t, first.Stats().LeasesLost+first.Stats().StoreRollbacks)

		require.NoError(t, first.Close())
		require.NoError(t, old.Close())
		assert.Equal(t, 1, strings.Count(log.String(), "take spare worker IDs"))
		assert.NotContains(t, log.String(), "uidgen recover")
	})
	for count, spares := range map[int64][]int64{1: nil, 2: {1}, 3: {2}, 5: {3, 4}} {
		inBubble(t, fmt.Sprint("gets no worker ID of the lower half of ", count, " before the end"), func(t *testing.T) {
			s := newServer(t, count)
			s.restart()
			ids, err := drain(t, s, soon)
			assert.ElementsMatch(t, spares, ids)
			require.ErrorIs(t, err, uid.ErrStore)
			assert.Equal(t, in(quarantine), s.take(t).Start(), "a request with no limit gets a lease from then on")
		})
	}
	inBubble(t, "gets a spare as soon as one comes free", func(t *testing.T) {
		s, began := newServer(t, 2), time.Now()
		s.restart()
		holder := s.start(t)
		time.AfterFunc(10*time.Second, func() { _ = holder.Close() })
		s.start(t)
		assert.InDelta(t, 11, time.Since(began).Seconds(), 1.5)
	})
	inBubble(t, "obeys a loss that comes just before its claim", func(t *testing.T) {
		s := newServer(t, 2)
		s.then(func(_ context.Context, w write) (string, error) {
			s.restart()
			return w()
		})
		assert.EqualValues(t, 1, s.start(t).Stats().Worker)
		assert.NotEmpty(t, s.get(0).Version)
		assert.False(t, s.get(0).Held())
	})
	inBubble(t, "obeys Recover, which binds the spares too", func(t *testing.T) {
		s, _ := restored(t, 4, uid.CachedConfig{})
		renewal()
		s.recover(t, lease.Recovery{MaxLead: time.Second})
		assert.Equal(t, s.floor(), s.take(t).Start())
	})
	inBubble(t, "and the floor of a spare's holder, whose loss no quarantine expects", func(t *testing.T) {
		s := newServer(t, 4)
		s.restart()
		l := s.take(t)
		require.NoError(t, s.Delete(t.Context(), 2))
		reserve(t, l, in(0))
		assert.Equal(t, floorAt(in(0)), s.take(t).Start())
	})
	inBubble(t, "and that of a release that knows no quarantine", func(t *testing.T) {
		s, _ := restored(t, 4, uid.CachedConfig{})
		renewal()
		s.put(t, lease.LayoutID, s.get(lease.LayoutID).Token, 70*time.Second)
		g := assign(t, s.assigner(t))
		assert.Equal(t, s.floor(), g.Lease.Start())
		assert.True(t, g.Spare)
		assert.Equal(t, in(quarantine), s.state(t).QuarantineUntil.UTC(), "the quarantine that it wiped out begins again")
	})
	inBubble(t, "waits for the end if the range has changed", func(t *testing.T) {
		s, _ := restored(t, 4, uid.CachedConfig{})
		require.NoError(t, s.init(t, lease.Setup{}))
		assert.Zero(t, s.state(t).Floor)
		require.NoError(t, s.init(t, lease.Setup{Count: 2})) // worker ID 1 is now spare, and may be the holder's
		assert.Equal(t, in(quarantine), s.take(t).Start())
	})
	inBubble(t, "of a backfill gets only unused spares, with all their past", func(t *testing.T) {
		s, _ := restored(t, 4, uid.CachedConfig{})
		g, err := s.assigner(t).Assign(t.Context(), unused)
		require.NoError(t, err)
		assert.Equal(t, [2]int64{3, 0}, [2]int64{g.ID, g.Lease.Start().Unix()})
		ids, err := drain(t, s, unused)
		assert.Equal(t, []int64{2}, ids)
		assert.ErrorContains(t, err, "quarantine")
	})
}

func TestQuarantine(t *testing.T) {
	inBubble(t, "is opened by a running holder, and so is over before the next deploy", func(t *testing.T) {
		s := newServer(t, 4)
		g := s.start(t)
		s.restart()
		demand(t, g, 1, quarantine+ttl/3)
		assert.False(t, s.start(t).Stats().Spare)
		assert.Zero(t, g.Stats().StoreRollbacks+g.Stats().LeasesLost)
		assert.Zero(t, s.state(t).Floor)
	})
	inBubble(t, "grows at each change of the server, even back, and nobody moves or waits meanwhile", func(t *testing.T) {
		s := newServer(t, 16)
		var holders []*uid.CachedGenerator
		for _, incarnation := range []int64{2, 1, 2, 1} {
			s.incarnation.Store(incarnation)
			end := in(quarantine)
			holders = append(holders, s.start(t))
			assert.Equal(t, end, s.state(t).QuarantineUntil.UTC())
			time.Sleep(ttl + time.Second)
		}
		for _, g := range holders {
			assert.True(t, g.Stats().Spare)
		}
	})
	inBubble(t, "is neither opened nor ended by an incarnation that is missing at times", func(t *testing.T) {
		s := newServer(t, 16)
		for i, incarnation := range []int64{0, 1, 2, 0} {
			s.incarnation.Store(incarnation)
			assert.Equal(t, i >= 2, assign(t, s.assigner(t)).Spare)
		}
	})
	inBubble(t, "and its spares do not exist on a store that gives no incarnation", func(t *testing.T) {
		s := newStage(t, 2)
		s.take(t)
		g := assign(t, s.assigner(t))
		assert.False(t, g.Spare)
		assert.Nil(t, g.Check)
	})
	inBubble(t, "outlasts a reservation of long ticks", func(t *testing.T) {
		s, layout := new(stage), testLayout
		layout.TimeBits, layout.Tick = 20, 10*time.Minute
		s.restart()
		require.NoError(t, s.init(t, lease.Setup{Layout: layout}))
		time.Sleep(time.Second)
		g, err := uid.NewDefault(t.Context(), s.assigner(t), uid.Config{})
		require.NoError(t, err)
		defer func() { _ = g.Close() }()
		s.restart()
		renewal()
		assert.True(t, s.state(t).QuarantineUntil.After(g.Stats().ReservedUntil))
	})
	inBubble(t, "that a wrong clock has opened is cut short by Lower", func(t *testing.T) {
		s, req := newServer(t, 4), request
		req.Now = func() time.Time { return in(24 * time.Hour) }
		s.restart()
		_, err := s.assigner(t).Assign(t.Context(), req)
		require.NoError(t, err)
		s.recover(t, lease.Recovery{MaxLead: time.Second, Lower: true})
		assert.Equal(t, in(quarantine), s.state(t).QuarantineUntil.UTC())
	})
}

func TestSpares(t *testing.T) {
	inBubble(t, "serve a fleet that fills the lower half, until there is room", func(t *testing.T) {
		s := newServer(t, 2)
		first, second := s.start(t), s.start(t)
		swaps := s.swaps.Load()
		renewal()
		assert.True(t, second.Stats().Spare)
		assert.Equal(t, swaps+2, s.swaps.Load(), "two renewals, and no try at a move")
		require.NoError(t, first.Close())
		renewal()
		assert.Zero(t, second.Stats().Worker+second.Stats().LeasesLost)
	})
}

// After an outage that ends with a restart, a holder cannot tell whether it had been replaced.
func TestALapsedLease(t *testing.T) {
	lapsed := func(t *testing.T, count int64) (*stage, worker.Lease) {
		s := newServer(t, count)
		l := s.take(t)
		reserve(t, l, in(0))
		time.Sleep(ttl)
		s.restart()
		return s, l
	}
	inBubble(t, "is given up for a spare, even if the first look at the header fails", func(t *testing.T) {
		s, l := lapsed(t, 2)
		s.onList = func(int64, []lease.Record) ([]lease.Record, error) { return nil, errDown }
		_, err := l.Reserve(t.Context(), in(0))
		require.ErrorIs(t, err, errDown)
		s.onList = nil
		_, err = l.Reserve(t.Context(), in(0))
		require.ErrorIs(t, err, worker.ErrLeaseLost)
		assert.False(t, s.get(0).Held())
		assert.Zero(t, s.state(t).Floor)
	})
	inBubble(t, "still mends a store that is emptied before it has seen the header", func(t *testing.T) {
		s, l := lapsed(t, 2)
		s.onList = func(int64, []lease.Record) ([]lease.Record, error) { return nil, errDown }
		_, err := l.Reserve(t.Context(), in(0))
		require.ErrorIs(t, err, errDown)
		s.onList = nil
		s.empty()
		_, err = l.Reserve(t.Context(), in(0))
		require.ErrorIs(t, err, lease.ErrNotSetUp)
		assert.True(t, s.get(0).Held())
		assert.True(t, s.floor().After(in(ttl)))
	})
	inBubble(t, "goes on if the range has no spare", func(t *testing.T) {
		_, l := lapsed(t, 1)
		reserve(t, l, in(0))
	})
	inBubble(t, "or if the spares' holders have lapsed too", func(t *testing.T) {
		s := newServer(t, 2)
		holders := []worker.Lease{s.take(t), s.take(t)}
		for range 2 {
			for _, l := range holders {
				reserve(t, l, in(0))
			}
			time.Sleep(ttl)
			s.restart()
		}
	})
}
