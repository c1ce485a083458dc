package uid

// The fast path of both generators.

import (
	"context"
	"sync/atomic"

	"github.com/uidgen/uidgen/internal/sharding"
	"github.com/uidgen/uidgen/ringbuffer"
)

// A fastPath remembers the run that takers are in, so that a take need not read the
// ring's slot and is small enough to be inlined.
//
// A taker reads end, then bias, and only then claims a position. A run is noted only
// once the cursor is inside it, bias first, and end never falls. So the position
// cannot lie before the bias's run; and if the bias is newer than the end that was
// read, the position lies past that end. A position below end is thus in the bias's run.
type fastPath struct {
	// Plain words, always used atomically: the atomic types' methods would push Next
	// past the inlining budget. They come first for alignment on 32-bit platforms.
	end  uint64 // the first position that needs the slow path
	bias int64  // an ID minus its position

	ring    *ringbuffer.Ring
	seqMask int64
	lowSeq  int64       // the fast path also ends at this sequence, where the ring may need a refill
	noting  atomic.Bool // someone is writing end and bias; others pass by
}

// take returns the next ID. It is written so that Next can be inlined. The inliner's budget is 80,
// and it charges 17 for calling a parameter but 57 for a direct call, so the slow path is a
// parameter. The bare returns save a little more.
func (c *core) take(slow func(*core, uint64) (ID, error)) (id ID, err error) {
	end, bias, pos := atomic.LoadUint64(&c.end), atomic.LoadInt64(&c.bias), c.ring.Claim()
	if pos < end {
		return ID(pos) + ID(bias), nil
	}
	id, err = slow(c, pos)
	return
}

func (c *core) takeFromSlot(pos uint64) (ID, error) { return c.takeSlowly(context.Background(), pos) }

// takeContext is take for a caller that may give up.
func (c *core) takeContext(ctx context.Context) (ID, error) {
	return c.take(func(c *core, pos uint64) (ID, error) { return c.takeSlowly(ctx, pos) })
}

// takeSlowly is the slow path of take. It runs while a cached generator is quiet, at the start of
// a run, at the low-water mark, and when the ring is empty.
func (c *core) takeSlowly(ctx context.Context, pos uint64) (ID, error) {
	if id := c.takeDirect(); id != 0 {
		return ID(id), nil // pos is left unresolved, so the ring counts this ID as taken
	}
	pos, id, ok := c.source.resolve(pos)
	switch {
	case !ok:
		return c.takeOneOrWait(ctx, sharding.All)
	case c.queue.busy():
		c.lockAndServe() // this caller got ahead of the queue; serve the waiters before it can do so again
	default:
		c.note(pos, id, c.source.took(id, 1))
	}
	return ID(id), nil
}

// note opens the fast path for up to n IDs from id on, which the caller got by claiming pos.
func (f *fastPath) note(pos uint64, id, n int64) {
	seq := id & f.seqMask
	stop := min(seq+n, f.seqMask+1)
	if seq < f.lowSeq {
		stop = min(stop, f.lowSeq)
	}
	if n == 0 || !f.noting.CompareAndSwap(false, true) {
		return
	}
	if end := pos + uint64(stop-seq); end > atomic.LoadUint64(&f.end) {
		atomic.StoreInt64(&f.bias, id-int64(pos))
		atomic.StoreUint64(&f.end, end)
	}
	f.noting.Store(false)
}
