package uid

// For an ID of one of n shards, a generator takes n, returns the one that fits, and drops the rest.

import (
	"context"
	"sync/atomic"

	"github.com/uidgen/uidgen/internal/sharding"
)

// maxUncheckedClaim is the most positions that a take claims without checking that the ring has
// IDs. A claim on an empty ring still uses positions up, and the ring has only 2^63 of them.
const maxUncheckedClaim = 4096

// NextInShard is [CachedGenerator.NextContext] for an ID with id % shards == shard.
// It is an ordinary ID of the layout, in order with those of Next and Fill, but each call
// takes up to shards IDs of a tick.
//
// shards is 1 to half of a tick's IDs, and shard is 0 to shards-1. Other values give an
// [ErrInvalidConfig].
func (g *CachedGenerator) NextInShard(ctx context.Context, shard, shards int) (ID, error) {
	return g.takeInShard(ctx, shard, shards)
}

// NextInShard is [DefaultGenerator.NextContext] for an ID with id % shards == shard; see
// [CachedGenerator.NextInShard].
func (g *DefaultGenerator) NextInShard(ctx context.Context, shard, shards int) (ID, error) {
	return g.takeInShard(ctx, shard, shards)
}

// takeInShard takes the plain arguments, so that the cached NextInShard is small enough to be
// inlined.
func (c *core) takeInShard(ctx context.Context, shard, shards int) (ID, error) {
	s := sharding.New(shard, shards)
	if err := s.Check(c.seqMask + 1); err != nil {
		return 0, invalidConfig("%v", err)
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if c.source.fresh() && s.Of <= maxUncheckedClaim && !c.queue.busy() {
		// The loads and the claim must come in this order, as in take.
		end, bias, pos := atomic.LoadUint64(&c.end), atomic.LoadInt64(&c.bias), c.ring.ClaimRun(s.Of)
		if first := int64(pos) + bias; pos+uint64(s.Of) <= end {
			return ID(first + s.Gap(first)), nil
		}
		if first, count := c.ring.ResolveRun(pos, s.Of); s.Gap(first) < count {
			c.note(pos, first, c.source.took(first, s.Of))
			return ID(first + s.Gap(first)), nil
		}
	}
	return c.takeOneOrWait(ctx, s)
}
