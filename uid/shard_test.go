package uid_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

func TestShardedAndPlainIDsRiseTogether(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		l := uid.Layout{TimeBits: 34, WorkerBits: 3, SeqBits: 6, Epoch: epoch}
		g, rng := k.start(t, disposable(5), uid.CachedConfig{Layout: l}), rand.New(rand.NewPCG(1, 2))
		var last uid.Parts
		for range 2000 {
			shards := 1 + rng.IntN(32)
			shard := rng.IntN(shards)
			id, err := g.NextInShard(t.Context(), shard, shards)
			require.NoError(t, err)
			require.EqualValues(t, shard, id%uid.ID(shards))
			require.Greater(t, id, last.ID)
			last = decompose(t, l, id)
			require.EqualValues(t, 5, last.Worker)

			last = take(t, g, rng.IntN(2), last)
			time.Sleep(time.Duration(rng.IntN(300)) * time.Millisecond)
		}
	})
}

func TestShardsCostTheirShareOfATick(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g, began := k.start(t, disposable(1), paced(tiny)), time.Now()
		for i := range 2 * 10 {
			_, err := g.NextInShard(t.Context(), i%4, 4)
			require.NoError(t, err)
		}
		assert.WithinDuration(t, began.Add(9*time.Second), time.Now(), time.Millisecond)
	})
}

func TestShardOutOfRange(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, disposable(1), uid.CachedConfig{Layout: tiny})
		for c, want := range map[[2]int]string{
			{0, 0}: "shards is 0; want 1 to 4", {0, -4}: "shards is -4", {0, 5}: "shards is 5; want 1 to 4",
			{-1, 4}: "shard is -1; want 0 to 3", {4, 4}: "shard is 4; want 0 to 3",
		} {
			_, err := g.NextInShard(t.Context(), c[0], c[1])
			require.ErrorIs(t, err, uid.ErrInvalidConfig)
			require.ErrorContains(t, err, want)
		}
		assert.Zero(t, g.Stats().Issued)
	})
}

func TestShardedCallersWaitInTheirPlace(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, disposable(1), paced(tiny))
		take(t, g, 8, uid.Parts{})

		var wg sync.WaitGroup
		batch, singles := make([]uid.ID, 2), make([]uid.ID, 12)
		wg.Go(func() { assert.NoError(t, g.Fill(t.Context(), batch)) })
		for i := range singles {
			synctest.Wait()
			wg.Go(func() {
				shards := 1 + i%3
				id, err := g.NextInShard(t.Context(), shards-1, shards)
				assert.NoError(t, err)
				assert.EqualValues(t, shards-1, id%uid.ID(shards))
				singles[i] = id
			})
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		_, err := g.NextInShard(ctx, 0, 4)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		wg.Wait()
		assert.IsIncreasing(t, append(singles, batch...))

		_, err = g.NextInShard(ctx, 0, 2)
		require.ErrorIs(t, err, context.DeadlineExceeded, "also with IDs at hand")
		require.NoError(t, g.Close())
		_, err = g.NextInShard(t.Context(), 0, 2)
		require.ErrorIs(t, err, uid.ErrClosed)
	})
}

func TestShardedCallersStartARefill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startCached(t, disposable(1), uid.CachedConfig{Layout: tiny})
		for range 9 { // of 4 IDs each, from a ring of 64
			_, err := g.NextInShard(t.Context(), 0, 4)
			require.NoError(t, err)
		}
		synctest.Wait()
		assert.EqualValues(t, 2, g.Stats().Refills)
	})
}
