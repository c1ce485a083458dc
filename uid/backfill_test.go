package uid_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

func newBackfill(t *testing.T, a worker.Assigner, l uid.Layout) *uid.Backfill {
	t.Helper()
	b, err := uid.NewBackfill(t.Context(), a, l)
	require.NoError(t, err)
	return b
}

// setUp returns leases on a store with the layout tiny, unless setup names another.
func setUp(t *testing.T, store lease.Store, setup lease.Setup) *lease.Assigner {
	t.Helper()
	a, err := lease.New(store, lease.Config{})
	require.NoError(t, err)
	setup.Layout = cmp.Or(setup.Layout, tiny)
	require.NoError(t, a.Init(t.Context(), setup))
	return a
}

func leases(t *testing.T, setup lease.Setup) *lease.Assigner {
	t.Helper()
	return setUp(t, new(leasetest.MemStore), setup)
}

func at(t *testing.T, b *uid.Backfill, l uid.Layout, when time.Time) uid.Parts {
	t.Helper()
	id, err := b.At(when)
	require.NoError(t, err)
	return decompose(t, l, id)
}

func TestBackfillGivesEachRowItsTime(t *testing.T) {
	l := uid.Layout{TimeBits: 34, WorkerBits: 3, SeqBits: 8, Epoch: time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC)}
	b, got := newBackfill(t, leases(t, lease.Setup{Layout: l}), l), make([][]uid.ID, 4)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(1, uint64(i)))
			for range 5000 {
				when, shards := l.Epoch.AddDate(0, rng.IntN(900), 0).Add(time.Duration(rng.IntN(1e9))), 1+rng.IntN(5)
				id, err := b.AtInShard(when, shards-1, shards)
				p, _ := l.Decompose(id)
				if !assert.NoError(t, err) || !assert.Equal(t, when.Truncate(time.Second), p.Time) || !assert.EqualValues(t, shards-1, id%uid.ID(shards)) {
					return
				}
				got[i] = append(got[i], id)
			}
		})
	}
	wg.Wait()
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(slices.Concat(got...)))), 20_000)
}

func TestBackfillSpillsAFullTickIntoTheNext(t *testing.T) {
	l := uid.Layout{TimeBits: 34, WorkerBits: 3, SeqBits: 5, Epoch: epoch}
	b := newBackfill(t, disposable(0), l)
	last := at(t, b, l, epoch)
	require.Positive(t, last.ID)
	require.Equal(t, epoch, last.Time)
	for i := range 100_000 {
		p := at(t, b, l, epoch)
		spilled := last.Sequence == 31 && p.Time.Sub(last.Time) == time.Second && p.Sequence < 32/8
		if p.Worker != 0 || p.ID != last.ID+1 && !spilled {
			t.Fatalf("row %d got %+v after %+v", i, p, last)
		}
		last = p
	}
	later := at(t, b, l, epoch.Add(time.Minute))
	assert.Greater(t, later.ID, last.ID, "a row of a full tick goes past all full ticks")
	assert.WithinDuration(t, last.Time, later.Time, time.Second)
}

// Where a tick starts is random, so each case has twenty backfills.
func TestBackfillKeepsTheOrderOfRowsOfOneInstant(t *testing.T) {
	l := uid.Layout{TimeBits: 34, WorkerBits: 3, SeqBits: 13, Epoch: epoch}
	for _, shards := range []int{1, 3, 16} {
		for range 20 {
			b, last := newBackfill(t, disposable(1), l), uid.ID(0)
			for row := range 8000 / shards {
				id, err := b.AtInShard(epoch, shards-1, shards)
				if err != nil || id <= last {
					t.Fatalf("with %d shards, row %d got %d after %d: %v", shards, row, id, last, err)
				}
				last = id
			}
		}
	}
}

func TestBackfillSpreadsLoneRowsOverShards(t *testing.T) {
	b := newBackfill(t, disposable(1), roomy)
	var shards [16]int
	for i := range time.Duration(1600) {
		first := at(t, b, roomy, epoch.Add(i*time.Second))
		require.Equal(t, first.ID+1, at(t, b, roomy, first.Time).ID, "the rows of a tick keep their order")
		shards[first.ID%16]++
	}
	for _, n := range shards {
		assert.InDelta(t, 100, n, 65)
	}
}

func TestBackfillOwnsThePastAndGeneratorsTheFuture(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		idle(1500 * time.Millisecond)
		a, began := leases(t, lease.Setup{Count: 1}), time.Now()
		b := newBackfill(t, a, tiny)
		slow := func() time.Time { return time.Now().Add(-2 * time.Second) }
		live := next(t, k.start(t, a, uid.CachedConfig{Layout: tiny, Now: slow}))
		assert.Equal(t, began.Add(500*time.Millisecond).UTC(), live.Time)

		for range 8 {
			old := at(t, b, tiny, began)
			require.Equal(t, live.Worker, old.Worker)
			require.Less(t, old.ID, live.ID)
		}
		_, err := b.At(began)
		require.ErrorIs(t, err, uid.ErrTimeExhausted)
		for when, want := range map[time.Time]string{began.Add(1): "after the backfill began", epoch.Add(-1): "plan --since", {}: "plan --since"} {
			_, err = b.At(when)
			require.ErrorIs(t, err, uid.ErrInvalidID)
			require.ErrorContains(t, err, want)
		}
		_, err = b.AtInShard(epoch, 0, 5)
		require.ErrorIs(t, err, uid.ErrInvalidConfig)
	})
}

func TestEachBackfillHasAWorkerIDOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := leases(t, lease.Setup{Count: 3})
		live := startCached(t, a, uid.CachedConfig{})
		require.NoError(t, live.Close())
		workers := []int64{live.Stats().Worker}
		for range 2 {
			workers = append(workers, at(t, newBackfill(t, a, uid.Layout{}), tiny, epoch).Worker)
		}
		assert.ElementsMatch(t, []int64{0, 1, 2}, workers)
		_, err := uid.NewBackfill(t.Context(), a, tiny)
		require.ErrorIs(t, err, worker.ErrExhausted)
		assert.ErrorContains(t, err, "widen the")
	})
}

func TestBackfillRefusesAPastThatMayBeUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(leasetest.MemStore)
		used := setUp(t, store, lease.Setup{Count: 1})
		newBackfill(t, used, tiny)
		idle(time.Minute)
		older := worker.AssignerFunc(func(ctx context.Context, req worker.Request) (worker.Grant, error) {
			req.Unused = false
			return used.Assign(ctx, req)
		})
		for want, a := range map[string]worker.Assigner{
			"a static worker ID may have been used": assigner.Static(1),
			"worker ID 1 is fixed":                  grant(worker.Grant{ID: 1}),
			"would own no time":                     grant((&fakeLease{start: time.Now().Add(time.Second)}).grant(1)),
			"the assigner is nil":                   nil,
		} {
			_, err := uid.NewBackfill(t.Context(), a, tiny)
			assert.ErrorContains(t, err, want)
		}
		_, err := newBackfill(t, older, tiny).At(time.Now().Add(-time.Hour))
		require.ErrorIs(t, err, uid.ErrInvalidID, "an assigner that ignores Unused still says where its lease starts")
		records, err := store.List(t.Context(), 0, 0, 1)
		require.NoError(t, err)
		assert.False(t, records[0].Held())

		_, err = uid.NewBackfill(t.Context(), grant((&fakeLease{state: leaseState{fail: errDown}}).grant(1)), tiny)
		assert.ErrorIs(t, err, errDown, "nothing is owned without a reservation")
	})
}

func TestBackfillKeepsAboveTheFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		floor := time.Now().Add(-time.Hour)
		after, err := tiny.Compose(uid.Parts{Time: floor})
		require.NoError(t, err)
		b := newBackfill(t, leases(t, lease.Setup{After: after}), tiny)
		_, err = b.At(floor)
		require.ErrorIs(t, err, uid.ErrInvalidID, "the floor's own tick may have been used")
		assert.ErrorContains(t, err, "before the store's floor")
		_, err = b.At(floor.Add(time.Second))
		require.NoError(t, err)
	})
}

// Rows of many ticks share a second's counter until it runs out, and then each tick has its own.
func TestBackfillOnShortTicks(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, seqBits := range []int{2, 6, 13} {
		l := uid.Layout{TimeBits: 41, WorkerBits: 3, SeqBits: seqBits, Epoch: epoch, Tick: time.Millisecond}
		b, newest := newBackfill(t, disposable(0), l), map[time.Time]uid.ID{}
		for range min(300<<seqBits, 30_000) {
			when, shards := epoch.Add(time.Duration(rng.IntN(3000))*time.Millisecond), 1+rng.IntN(2)
			id, err := b.AtInShard(when, shards-1, shards)
			require.NoError(t, err)
			p := decompose(t, l, id)
			if id <= newest[p.Time] || p.Worker != 0 || int(id)%shards != shards-1 || p.Time.Before(when) || seqBits == 13 && !p.Time.Equal(when) {
				t.Fatalf("for %v and %d shards it gave %+v after %d", when, shards, p, newest[p.Time])
			}
			newest[p.Time] = id
		}
	}
}

func TestShortTicksCostABackfillNoMoreMemory(t *testing.T) {
	b := newBackfill(t, disposable(1), milli)
	var before, after runtime.MemStats
	var shards [16]int
	runtime.ReadMemStats(&before)
	for row := range time.Duration(160_000) {
		id, _ := b.At(epoch.Add(row * 5 * time.Millisecond))
		shards[id%16]++
	}
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(160_000), "a byte for each row")
	for _, n := range shards {
		assert.InDelta(t, 10_000, n, 500)
	}
}
