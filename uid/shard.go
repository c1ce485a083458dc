package uid

// IDs for a shard. Any n consecutive IDs hold exactly one of each of n shards, so a
// generator takes that many, returns the one that fits, and drops the rest.

import "context"

// A shard is the IDs for which id % of == index.
type shard struct{ index, of int64 }

var anyShard = shard{0, 1}

func newShard(index, of int) shard { return shard{int64(index), int64(of)} }

// NextInShard is [CachedGenerator.NextContext] for an ID with id % shards == shard.
// It is an ordinary ID of the layout, in order with those of Next and Fill, and it uses up
// as much of a tick as shards of those.
//
// shards is 1 to half of a tick's IDs, and shard is 0 to shards-1. Other values give an
// [ErrInvalidConfig].
func (g *CachedGenerator) NextInShard(ctx context.Context, shard, shards int) (ID, error) {
	return g.takeInShard(ctx, newShard(shard, shards), true)
}

// NextInShard is [DefaultGenerator.NextContext] for an ID with id % shards == shard; see
// [CachedGenerator.NextInShard].
func (g *DefaultGenerator) NextInShard(ctx context.Context, shard, shards int) (ID, error) {
	return g.takeInShard(ctx, newShard(shard, shards), g.fresh())
}

// takeInShard tries the ring without the lock if fresh says that its ticks suit the clock.
func (c *core) takeInShard(ctx context.Context, s shard, fresh bool) (ID, error) {
	if !s.fits(c.seqMask) {
		return 0, s.errRange(c.seqMask)
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if fresh && !c.queue.busy() {
		first, count := c.ring.TakeRun(s.of)
		if skip := s.after(first); skip < count {
			if (first+c.lowWater)&c.seqMask < count { // the take has passed the low-water mark of its run
				c.wakeIfLow()
			}
			return ID(first + skip), nil
		}
	}
	return c.obtainOne(ctx, s)
}

// after returns how many IDs from id on come before the first that is in the shard.
func (s shard) after(id int64) int64 {
	if s.of&(s.of-1) == 0 { // a division would cost more than the rest of the call
		return (s.index - id) & (s.of - 1)
	}
	return (s.index + s.of - id%s.of) % s.of
}

// fits reports whether s is valid where ticks have the sequences 0 to maxSeq. Half a tick
// is the limit so that what scatter leaves of a tick still has every shard.
func (s shard) fits(maxSeq int64) bool {
	return s.index >= 0 && s.index < s.of && s.of <= (maxSeq+1)/2
}

func (s shard) errRange(maxSeq int64) error {
	if most := (maxSeq + 1) / 2; s.of < 1 || s.of > most {
		return invalidConfig("shards is %d; want 1 to %d, which is half of the IDs in a tick of this layout", s.of, most)
	}
	return invalidConfig("shard is %d; want 0 to %d, since shards is %d", s.index, s.of-1, s.of)
}
