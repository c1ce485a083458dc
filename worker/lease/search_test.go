package lease_test

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// drain returns the IDs that the store gives, until it has no more.
func drain(t *testing.T, s *stage, req worker.Request) (ids []int64, err error) {
	for a := s.assigner(t); ; {
		g, err := a.Assign(t.Context(), req)
		if err != nil {
			require.ErrorIs(t, err, worker.ErrExhausted)
			return ids, err
		}
		ids = append(ids, g.ID)
	}
}

func TestOrderOfChoice(t *testing.T) {
	stock := func(t *testing.T) *stage {
		s := newStage(t, 8)
		s.put(t, 6, "SILENT", 0)
		time.Sleep(ttl)
		s.put(t, 1, "", 2*time.Hour)
		s.put(t, 2, "", time.Hour)
		s.put(t, 3, "ALIVE", -time.Hour)
		s.put(t, 5, "", 0)
		s.put(t, 9, "", 0)
		return s
	}
	inBubble(t, "those that cost nothing, and then the earliest", func(t *testing.T) {
		ids, err := drain(t, stock(t), request)
		assert.ElementsMatch(t, []int64{0, 4, 5, 6, 7}, ids[:5])
		assert.Equal(t, []int64{2, 1}, ids[5:])
		assert.ErrorContains(t, err, "all 8 leases are held")
	})
	inBubble(t, "a reservation below the floor costs nothing", func(t *testing.T) {
		s := newStage(t, 2)
		s.put(t, 0, "", time.Hour)
		s.put(t, lease.LayoutID, s.get(lease.LayoutID).Token, time.Hour)
		assert.Zero(t, assign(t, s.assigner(t)).ID)
	})
	inBubble(t, "a reservation has passed only by the generator's own clock", func(t *testing.T) {
		s := newStage(t, 2)
		time.Sleep(time.Hour)
		s.put(t, 0, "", -2*time.Second)
		slow := func() time.Time { return time.Now().Add(-9 * time.Second) }
		assert.EqualValues(t, 1, start(t, s.assigner(t), uid.CachedConfig{Now: slow}).Stats().Worker)

		_, err := uid.NewCached(t.Context(), s.assigner(t), uid.CachedConfig{Now: slow})
		assert.ErrorContains(t, err, "if that clock is behind, correct it")
		assert.False(t, s.get(0).Held())
	})
	inBubble(t, "only IDs that have had no holder, if the request says so", func(t *testing.T) {
		ids, err := drain(t, stock(t), unused)
		assert.Equal(t, []int64{7, 0, 4}, ids)
		assert.ErrorContains(t, err, "have had a holder")
	})
	inBubble(t, "the highest IDs", func(t *testing.T) {
		s := new(stage)
		s.setUp(t, math.MaxInt64-1, 2)
		ids, _ := drain(t, s, worker.Request{MaxID: math.MaxInt64, Layout: request.Layout})
		assert.Equal(t, []int64{math.MaxInt64 - 1, math.MaxInt64}, ids)
	})
}

func TestAStartWaits(t *testing.T) {
	inBubble(t, "for a floor that is up to two minutes away, and claims nothing meanwhile", func(t *testing.T) {
		s := newStage(t, 4)
		s.put(t, lease.LayoutID, s.get(lease.LayoutID).Token, 2*time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), ttl)
		defer cancel()
		_, err := uid.NewCached(ctx, s.assigner(t), uid.CachedConfig{})
		require.ErrorIs(t, err, uid.ErrStore)
		require.ErrorContains(t, err, "allows no lease before 2000-01-01T00:02:00Z")
		assert.Zero(t, s.swaps.Load())

		assert.Equal(t, s.floor(), next(t, s.start(t)).Time.UTC())
	})
	inBubble(t, "but not for one that is further off", func(t *testing.T) {
		s, began := newStage(t, 4), time.Now()
		s.put(t, lease.LayoutID, s.get(lease.LayoutID).Token, 3*time.Minute)
		_, err := uid.NewCached(t.Context(), s.assigner(t), uid.CachedConfig{})
		require.ErrorIs(t, err, worker.ErrExhausted)
		assert.Regexp(t, "if that clock is behind.*recover --lower", err)
		assert.Zero(t, time.Since(began))
	})
	inBubble(t, "for a short lease to expire, but not for one that is renewed", func(t *testing.T) {
		a, began := newAssigner(t, newStage(t, 1), lease.Config{TTL: 2 * time.Second}), time.Now()
		assign(t, a) // its holder is killed
		start(t, a, uid.CachedConfig{})
		assert.InDelta(t, 2, time.Since(began).Seconds(), 0.1)

		_, err := a.Assign(t.Context(), request)
		require.ErrorContains(t, err, "all 1 leases are held")
		assert.InDelta(t, 4, time.Since(began).Seconds(), 0.2)
	})
	inBubble(t, "nor for a long one", func(t *testing.T) {
		s, began := newStage(t, 1), time.Now()
		s.take(t)
		_, err := s.assigner(t).Assign(t.Context(), request)
		require.ErrorIs(t, err, worker.ErrExhausted)
		assert.Zero(t, time.Since(began))
	})
}

// startAll starts n holders at once, and returns their IDs, which must all differ, in order.
func startAll(t *testing.T, store lease.Store, n int) []int64 {
	a := newAssigner(t, store, lease.Config{})
	ids := make([]int64, n)
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() {
			g, err := a.Assign(t.Context(), worker.Request{MaxID: math.MaxInt64, Layout: request.Layout})
			assert.NoError(t, err)
			ids[i] = g.ID
		})
	}
	wg.Wait()
	slices.Sort(ids)
	require.Len(t, slices.Compact(slices.Clone(ids)), n)
	return ids
}

// In virtual time all starters list the store in the same instant, which is the worst case. Each call
// takes a millisecond. In a quarantine they all also race to open it, which costs each two calls.
func TestMassRestart(t *testing.T) {
	starters := testsize.Pick[int64](250, 1000)
	for name, c := range map[string]struct {
		ids        int64
		quarantine bool
		calls      float64 // the most for each start
	}{
		"on a range that they fill":     {starters * 1024 / 1000, false, 8.5},
		"on a large range":              {1 << 20, false, 6},
		"on half a range in quarantine": {starters * 2048 / 1000, true, 8},
	} {
		inBubble(t, name, func(t *testing.T) {
			s := newServer(t, 1)
			header := s.get(lease.LayoutID)
			header.Token = setupRecord(testLayout, 0, c.ids).Token
			replace(&s.MemStore, []lease.Record{header})
			for id := range starters {
				s.put(t, id, "", 0)
			}
			if c.quarantine {
				s.restart()
			}
			s.latency = time.Millisecond
			began := time.Now()
			startAll(t, s, int(starters))
			took, calls := time.Since(began), s.lists.Load()+s.swaps.Load()
			t.Logf("%d starts took %v and %d calls, and each read %d records", starters, took, calls, s.listed.Load()/starters)
			assert.Less(t, float64(calls)/float64(starters), c.calls)
			assert.Less(t, took, 60*time.Millisecond)
		})
	}
}

func TestMassRestartWithLeads(t *testing.T) {
	const starters int64 = 200
	for name, lead := range map[string]func(id int64) time.Duration{
		"half are seconds ahead":   func(id int64) time.Duration { return time.Duration(id%2*id) * 30 * time.Millisecond },
		"all are up to hours away": func(id int64) time.Duration { return time.Duration(id) * 10 * time.Second },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStage(t, starters)
			for id := range starters {
				s.put(t, id, "", lead(id))
			}
			s.latency = time.Millisecond
			startAll(t, s, int(starters))
			assert.Less(t, s.swaps.Load()/starters, int64(10), name)
		})
	}
}

func TestRacersStayNearTheBest(t *testing.T) {
	inBubble(t, "a reservation that is years ahead comes last", func(t *testing.T) {
		for range 20 {
			s := &stage{latency: time.Millisecond}
			s.setUp(t, 0, 51)
			s.put(t, 0, "", 10*365*24*time.Hour)
			for id := int64(1); id <= 50; id++ {
				s.put(t, id, "", time.Duration(id)*time.Second)
			}
			require.NotContains(t, startAll(t, s, 50), int64(0))
		}
	})
}

func TestLargeStore(t *testing.T) {
	const first = 3_000_000 // as after many disposable IDs
	records := testsize.Pick[int64](5000, 100_000)
	fill := func(t *testing.T, token string) *stage {
		s := &stage{latency: time.Millisecond}
		for id := range records {
			s.put(t, first+id, token, 0)
		}
		s.setUp(t, first, records)
		return s
	}
	inBubble(t, "a start reads one page", func(t *testing.T) {
		s := fill(t, "")
		startAll(t, s, 50)
		assert.Less(t, s.listed.Load()/50, int64(1300))
		assert.LessOrEqual(t, s.lists.Load()/50, int64(4))
	})
	inBubble(t, "the only free record is found at its end", func(t *testing.T) {
		s := fill(t, "ALIVE")
		s.put(t, first+records-1, "", 0)
		assert.Equal(t, []int64{first + records - 1}, startAll(t, s, 1))
	})
}

func TestStaleLists(t *testing.T) {
	// lagging returns a store that lists its first two IDs as free, until an instant.
	lagging := func(t *testing.T, until time.Time) (*stage, *lease.Assigner) {
		s := newStage(t, 2)
		s.put(t, 0, "", 0)
		s.put(t, 1, "", 0)
		stale := []lease.Record{s.get(0), s.get(1)}
		s.put(t, 0, "ALIVE", 0)
		s.put(t, 1, "", time.Second)
		s.onList = func(first int64, fresh []lease.Record) ([]lease.Record, error) {
			if first == 0 && time.Now().Before(until) {
				return slices.Clone(stale), nil
			}
			return fresh, nil
		}
		return s, s.assigner(t)
	}
	inBubble(t, "a short lag is waited out", func(t *testing.T) {
		_, a := lagging(t, in(time.Second))
		assert.EqualValues(t, 1, assign(t, a).ID)
	})
	inBubble(t, "a lasting one is named, after few calls", func(t *testing.T) {
		s, a := lagging(t, in(time.Hour))
		_, err := a.Assign(t.Context(), request)
		assert.ErrorContains(t, err, "stale")
		assert.NotErrorIs(t, err, worker.ErrExhausted)
		assert.Less(t, s.lists.Load()+s.swaps.Load(), int64(100))
	})
}
