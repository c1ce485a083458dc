package uid

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/uidgen/uidgen/internal/sharding"
)

const (
	firstBlock = 2
	maxBlock   = 1 << 16
)

// A Local is one goroutine's handle on a [CachedGenerator]. It takes a block of IDs at a
// time and hands them out with no atomic write, so goroutines that each have a handle
// do not slow each other down.
//
// A handle's IDs rise, and differ from all other IDs of the generator. They are not ordered
// relative to those of other handles, or to those of the generator's Next and Fill.
//
// While the generator is quiet, a handle just calls its Next. Once it is busy, the first block
// has two IDs. When a block is used up, the next is twice as large. So a handle that is dropped
// wastes at most about as many IDs as it issued, and needs no Close. A block is discarded when
// its tick has passed.
//
// A Local is not safe for concurrent use, and must not be copied; go vet reports a copy.
// A copy discards its block. But a copy that is assigned back to the original repeats IDs.
type Local struct {
	_ [0]sync.Mutex // makes go vet report a copy

	// The block is kept in the handle itself. If it were behind a pointer, all copies would
	// share it and none could repeat an ID, but Next would take a third longer.
	id, last   ID     // the block holds the IDs after id, up to last
	owner      *Local // the handle that took the block, so that a copy can tell that it is one
	staleBelow *atomic.Int64
	size       int64 // the size that was asked for when the block was taken
	gen        *CachedGenerator
	_          [80]byte // two handles must not share a cache line
}

// Local returns a new handle for one goroutine. It takes no IDs until it is used.
func (g *CachedGenerator) Local() *Local { return &Local{staleBelow: &g.staleBelow, gen: g} }

// Next returns a new ID, larger than any that this handle returned before. It waits and
// fails as [CachedGenerator.Next] does.
func (l *Local) Next() (id ID, err error) {
	id, err = l.take((*Local).takeBlock)
	return
}

// take is Next, in the form that the compiler will inline; see core.take.
func (l *Local) take(slow func(*Local) (ID, error)) (id ID, err error) {
	if id = l.id; id < l.last && l.owner == l && int64(id) >= l.staleBelow.Load() {
		id++
		l.id = id
		return
	}
	id, err = slow(l)
	return
}

// takeBlock replaces the block, and returns its first ID.
func (l *Local) takeBlock() (ID, error) {
	g := l.gen
	if g == nil {
		return 0, invalidConfig("this Local has no generator; get one from CachedGenerator.Local")
	}
	busy := g.busy() && g.fresh() && g.busy()   // a new tick can make it quiet
	if !busy || l.id < l.last || l.owner != l { // start small again, also if the block is stale or this handle is a copy
		l.size, l.last, l.owner = 0, l.id, l
	}
	if !busy {
		return g.Next()
	}
	size := min(max(2*l.size, firstBlock), maxBlock, max((g.seqMask+1)/4, 1))

	var r run
	if !g.queue.busy() {
		r.first, r.count = g.ring.TakeRun(size)
	}
	if r.count == 0 {
		var err error
		if r, err = g.takeOrWait(context.Background(), demand{1, sharding.All}); err != nil {
			return 0, err
		}
	} else {
		l.size = size // blocks grow only after a take that did not wait or fail
		g.watch(g.packer.tickOf(r.first))
		if g.ring.Len() < g.lowWater {
			g.refill() // at this rate, waking the background filler would cost more
		}
	}
	l.id, l.last = ID(r.first), ID(r.first+r.count-1)
	return l.id, nil
}
