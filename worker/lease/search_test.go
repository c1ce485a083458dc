package lease_test

import (
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestOrderOfChoice(t *testing.T) {
	// drain returns the IDs that a gives, until it has no more.
	drain := func(t *testing.T, a *lease.Assigner, maxID int64) (ids []int64, err error) {
		for {
			g, err := a.Assign(t.Context(), worker.Request{MaxID: maxID, Layout: request.Layout})
			if err != nil {
				require.ErrorIs(t, err, worker.ErrExhausted)
				return ids, err
			}
			ids = append(ids, g.ID)
		}
	}
	stock := func(t *testing.T) *stage {
		s := new(stage)
		s.put(t, 6, "SILENT", 0)
		time.Sleep(ttl)
		s.put(t, 1, "", 2*time.Hour)
		s.put(t, 2, "", time.Hour)
		s.put(t, 3, "ALIVE", -time.Hour)
		s.put(t, 5, "", 0)
		s.put(t, 9, "", 0)
		return s
	}
	inBubble(t, "passed, new, earliest", func(t *testing.T) {
		ids, err := drain(t, newAssigner(t, mintingStage{stock(t)}, lease.Config{FirstID: 1, Count: 7}), 15)
		assert.Equal(t, []int64{5, 6, 4, 7, 2, 1}, ids)
		assert.ErrorContains(t, err, "all 7 leases are held")
	})
	inBubble(t, "new IDs from a counter, past those that have records", func(t *testing.T) {
		ids, err := drain(t, newAssigner(t, mintingStage{stock(t)}, lease.Config{}), 7)
		assert.Equal(t, []int64{5, 6, 4, 7, 2, 1}, ids)
		assert.ErrorContains(t, err, "the counter has passed")
	})
	inBubble(t, "a reservation before NotBefore has passed", func(t *testing.T) {
		ids, _ := drain(t, newAssigner(t, stock(t), lease.Config{NotBefore: in(time.Hour)}), 6)
		assert.Equal(t, []int64{2, 5, 6, 0, 4, 1}, ids)
	})
	inBubble(t, "a reservation has passed only by the generator's own clock", func(t *testing.T) {
		s := new(stage)
		time.Sleep(time.Hour)
		s.put(t, 0, "", -2*time.Second)
		slow := func() time.Time { return time.Now().Add(-9 * time.Second) }
		assert.EqualValues(t, 1, start(t, newAssigner(t, s, lease.Config{}), uid.CachedConfig{Now: slow, MaxLead: 2 * time.Second}).Stats().Worker)
	})
	inBubble(t, "only IDs that have had no holder, if the request says so", func(t *testing.T) {
		for _, store := range []lease.Store{stock(t), mintingStage{stock(t)}} {
			a, unused := newAssigner(t, store, lease.Config{}), worker.Request{MaxID: 7, Layout: request.Layout, Unused: true}
			g, err := a.Assign(t.Context(), unused)
			for ; err == nil; g, err = a.Assign(t.Context(), unused) {
				assert.Contains(t, []int64{0, 4, 7}, g.ID)
			}
			require.ErrorIs(t, err, worker.ErrExhausted)
			assert.ErrorContains(t, err, "have had a holder")
		}
	})
	inBubble(t, "the highest IDs", func(t *testing.T) {
		ids, _ := drain(t, newAssigner(t, new(stage), lease.Config{FirstID: math.MaxInt64 - 1}), math.MaxInt64)
		assert.Equal(t, []int64{math.MaxInt64 - 1, math.MaxInt64}, ids)
	})
	inBubble(t, "a mint whose reply was lost spends one ID", func(t *testing.T) {
		s := new(stage)
		s.then(loseReply)
		assert.EqualValues(t, 1, assign(t, newAssigner(t, mintingStage{s}, lease.Config{})).ID)
		assert.EqualValues(t, 1, s.counter.Load())
	})
}

// startAll starts n holders at once, and returns their IDs, which must all differ, in order.
func startAll(t *testing.T, store lease.Store, maxID int64, n int) []int64 {
	a := newAssigner(t, store, lease.Config{})
	ids := make([]int64, n)
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() {
			g, err := a.Assign(t.Context(), worker.Request{MaxID: maxID, Layout: request.Layout})
			assert.NoError(t, err)
			ids[i] = g.ID
		})
	}
	wg.Wait()
	slices.Sort(ids)
	require.Len(t, slices.Compact(slices.Clone(ids)), n)
	return ids
}

// In virtual time all starters list the store in the same instant, which is the worst case.
func TestMassRestart(t *testing.T) {
	starters := testsize.Pick[int64](200, 1000)
	for name, c := range map[string]struct {
		records int64
		lead    func(id int64) time.Duration
		minting bool
	}{
		"all released":         {starters, func(int64) time.Duration { return 0 }, true},
		"half seconds ahead":   {starters, func(id int64) time.Duration { return time.Duration(id%2*id) * 30 * time.Millisecond }, false},
		"all up to hours away": {starters, func(id int64) time.Duration { return time.Duration(id) * 10 * time.Second }, true},
		"the pool must grow":   {starters * 6 / 10, func(int64) time.Duration { return 0 }, true},
		"the store is new":     {0, nil, false},
	} {
		inBubble(t, name, func(t *testing.T) {
			s := &stage{latency: time.Millisecond}
			for id := int64(1); id <= c.records; id++ {
				s.put(t, id, "", c.lead(id))
			}
			var store lease.Store = s
			if s.counter.Store(c.records); c.minting {
				store = mintingStage{s}
			}
			startAll(t, store, request.MaxID, int(starters))
			listed, swaps := s.listed.Load()/starters, s.swaps.Load()/starters
			t.Logf("each read %d records and tried %d writes", listed, swaps)
			assert.Less(t, listed, starters*3/2)
			assert.Less(t, swaps, int64(30))
		})
	}
}

func TestRacersStayNearTheBest(t *testing.T) {
	inBubble(t, "a reservation that is years ahead comes last", func(t *testing.T) {
		for range 20 {
			s := &stage{latency: time.Millisecond}
			s.put(t, 0, "", 10*365*24*time.Hour)
			for id := int64(1); id <= 50; id++ {
				s.put(t, id, "", time.Duration(id)*time.Second)
			}
			require.NotContains(t, startAll(t, s, 50, 50), int64(0))
		}
	})
	inBubble(t, "restarts make no new records", func(t *testing.T) {
		s := &stage{latency: time.Millisecond}
		first := startAll(t, s, request.MaxID, 10)
		time.Sleep(ttl)
		assert.Equal(t, first, startAll(t, s, request.MaxID, 10))
	})
}

func TestLargeStore(t *testing.T) {
	const maxID, first = 1<<22 - 1, 3_000_000 // as after many disposable IDs
	records := testsize.Pick[int64](5000, 100_000)
	fill := func(t *testing.T, token string) *stage {
		s := &stage{latency: time.Millisecond}
		for id := range records {
			s.put(t, first+id, token, 0)
		}
		s.counter.Store(first + records)
		return s
	}
	inBubble(t, "a start reads one page", func(t *testing.T) {
		s := fill(t, "")
		startAll(t, mintingStage{s}, maxID, 50)
		assert.Less(t, s.listed.Load()/50, int64(1100))
		assert.LessOrEqual(t, s.lists.Load()/50, int64(4))
	})
	inBubble(t, "the only free record is found at its end", func(t *testing.T) {
		s := fill(t, "ALIVE")
		s.put(t, first+records-1, "", 0)
		assert.Equal(t, []int64{first + records - 1, first + records + 1}, startAll(t, mintingStage{s}, maxID, 2))
	})
}

func TestStaleLists(t *testing.T) {
	// lagging returns a store that lists its first two IDs as free, until an instant.
	lagging := func(t *testing.T, until time.Time) (*stage, *lease.Assigner) {
		s := new(stage)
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
		return s, newAssigner(t, s, lease.Config{Count: 2})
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
