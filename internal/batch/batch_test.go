package batch

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/sharding"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidtest"
)

// A gappy generator skips IDs now and then, as one with other callers does.
type gappy struct {
	uid.Generator
	rng    *rand.Rand
	last   uid.ID
	issued []uid.ID
}

func (g *gappy) Fill(_ context.Context, dst []uid.ID) error {
	for i := range dst {
		if g.last++; g.rng.IntN(20) == 0 {
			g.last += uid.ID(g.rng.IntN(100))
		}
		dst[i] = g.last
	}
	g.issued = append(g.issued, dst...)
	return nil
}

func TestABatchHasTheFirstIDsOfItsShard(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		shards, count := 1+rng.Int64N(20), 1+rng.Int64N(50)
		g, b := &gappy{rng: rng}, Batch{Shard: sharding.Shard{Index: rng.Int64N(shards), Of: shards}, Left: count}
		for b.Left > 0 {
			require.NoError(t, b.Draw(t.Context(), g, make([]uid.ID, 1+rng.IntN(64))))
		}
		var want, got []int64
		for _, id := range g.issued {
			if int64(id)%shards == b.Shard.Index {
				want = append(want, int64(id))
			}
		}
		for run := range b.Runs() {
			for i := range run.Count {
				got = append(got, run.First+i)
			}
		}
		require.Equal(t, want[:count], got, b.Shard)
	}
}

func TestAShardedBatchCostsWhatItSaysAndStaysSmall(t *testing.T) {
	g, b, buf := uidtest.New(), Batch{Shard: sharding.Shard{Index: 3, Of: 16}, Left: 2000}, make([]uid.ID, 100)
	for b.Left > 0 {
		require.NoError(t, b.Draw(t.Context(), g, buf))
	}
	assert.InDelta(t, 2000*16, g.Stats().Issued, 15)
	assert.Len(t, b.runs, 4, "one for each tick")

	endless := Batch{Shard: sharding.Shard{Index: 3, Of: 16}, Left: math.MaxInt64}
	require.NoError(t, endless.Draw(t.Context(), g, buf))
}

func TestNewShardAgreesWithNextInShard(t *testing.T) {
	l := uid.Standard()
	g, err := uidtest.NewAt(l, l.Epoch)
	require.NoError(t, err)
	values := []int64{-1, 0, 1, 2, 4095, 4096, 4097}
	for _, shard := range values {
		for _, shards := range values {
			_, want := g.NextInShard(t.Context(), int(shard), int(shards))
			_, got := NewShard(&shard, &shards, l)
			assert.Equal(t, want == nil, got == nil, "%d of %d", shard, shards)
		}
	}
}
