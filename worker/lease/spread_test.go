package lease_test

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/worker"
)

func TestStartsSpread(t *testing.T) {
	span := func(first, last int64) (ids []int64) {
		for id := first; id <= last; id++ {
			ids = append(ids, id)
		}
		return ids
	}
	// Worker IDs 0 and 1 cost nothing, 2 is held, and 3 has a lead.
	stock := func(t *testing.T, s *stage) {
		s.put(t, 0, "SILENT", 0)
		time.Sleep(15 * time.Minute)
		s.put(t, 1, "", 0)
		s.put(t, 2, "ALIVE", 0)
		s.put(t, 3, "", time.Millisecond)
	}
	for name, c := range map[string]struct {
		first, count int64
		quarantine   bool
		req          worker.Request
		want         []int64
	}{
		"over the lowest that cost nothing":     {0, 1000, false, request, append(span(0, 1), span(4, 257)...)},
		"over no more than half of the range":   {10, 9, false, request, span(10, 13)},
		"over a range of one":                   {7, 1, false, request, []int64{7}},
		"over the third quarter, in quarantine": {0, 16, true, request, span(8, 11)},
		"over the top quarter, for a backfill":  {0, 16, false, unused, span(12, 15)},
	} {
		inBubble(t, name, func(t *testing.T) {
			s, picked := new(stage), map[int64]bool{}
			s.setUp(t, c.first, c.count)
			if stock(t, s); c.quarantine {
				s.restart()
			}
			a := s.assigner(t)
			for range 250 + 5*len(c.want) {
				grant, err := a.Assign(t.Context(), c.req)
				require.NoError(t, err)
				picked[grant.ID] = true
				if grant.ID <= 1 {
					s.put(t, grant.ID, "", 0)
				} else {
					require.NoError(t, s.Delete(t.Context(), grant.ID))
				}
			}
			assert.Subset(t, c.want, slices.Sorted(maps.Keys(picked)))
			assert.InDelta(t, len(c.want), len(picked), float64(len(c.want)/20), "chance misses only a few of many")
		})
	}
}

func TestStartsPassOverHoldersThatJustFellSilent(t *testing.T) {
	for _, silent := range []int64{2, 3, 4} { // of a choice of four
		synctest.Test(t, func(t *testing.T) {
			s, picked := newStage(t, 8), map[int64]bool{}
			for range 64 {
				for id := range int64(4) {
					s.put(t, id, map[bool]string{true: "SILENT"}[id < silent], 0)
				}
				time.Sleep(ttl)
				picked[assign(t, s.assigner(t)).ID] = true
			}
			assert.Len(t, picked, 2, "half of the choice remains")
			for id := silent; id < 4; id++ {
				assert.True(t, picked[id], "with %d silent", silent)
			}
		})
	}
}
