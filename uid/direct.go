package uid

// How a quiet cached generator enters a new tick with one clock read and one compare-and-swap.
//
// Dropping a tick from the ring and putting another takes a microsecond on cold caches, and a
// service that makes a call every few milliseconds would pay that each time. So such a generator
// leaves the ring empty, and issues IDs directly: it keeps the last one in a word, and a caller
// swaps in a larger one of the present tick.
//
// Why no ID comes twice
//
//   - The word is opened under the lock, once the ring has been emptied. It starts at the last ID
//     that was claimed from the ring, and only rises. It stays within the worker ID's window.
//   - Whoever takes the lock closes the word first, in one swap that also yields its last ID. The
//     gate and the ring then go on above that ID. So code that holds the lock never meets an open
//     word, and the arguments of the ring and of the gate hold as if there were none.
//   - Each opening follows a new claim from the ring, so the word never has one ID twice. A swap
//     therefore succeeds only in the opening whose ID, and whose limit, its caller has read.

import (
	"sync/atomic"
	"time"
)

const (
	// Callers read the monotonic clock, which is cheaper than the wall clock. They compare the two at
	// this interval, so a step of more than wallTolerance is noticed that much later at most.
	wallCheckInterval = 10 * time.Millisecond
	wallTolerance     = 100 * time.Microsecond

	// maxOpenMs makes a caller take the lock now and then, so that warnings are still logged.
	maxOpenMs = 60_000
)

type direct struct {
	last  atomic.Int64 // the word: the last ID that was issued, or zero while it is closed
	takes atomic.Int64 // about how many IDs of that ID's tick were issued from the word

	origin  time.Time    // monotonic readings count from here
	offset  atomic.Int64 // a monotonic reading plus this is the time, in Unix nanoseconds
	wallDue atomic.Int64 // the monotonic reading at which to check offset
	endTick atomic.Int64 // the first tick that may not be used
}

// takeDirect returns the next ID. It returns zero if the word is closed, or ought to be.
func (c *core) takeDirect() int64 {
	d, p := &c.direct, &c.packer
	for last := d.last.Load(); last != 0; last = d.last.Load() {
		elapsed := int64(time.Since(d.origin))
		nowNs := d.offset.Load() + elapsed
		if elapsed >= d.wallDue.Load() {
			if time.Duration(time.Now().UnixNano()-nowNs).Abs() > wallTolerance {
				return 0
			}
			d.wallDue.Store(elapsed + int64(wallCheckInterval))
		}
		id, takes := last+1, d.takes.Load()+1
		if tick := p.ticks.At(nowNs / int64(time.Millisecond)); tick > p.tickOf(last) {
			if tick >= d.endTick.Load() {
				return 0
			}
			id, takes = p.id(tick, p.workerOf(last), p.scatteredStart(nowNs)), 1
		} else if last&p.maxSeq == p.maxSeq || takes > quietTakes {
			return 0
		}
		if d.last.CompareAndSwap(last, id) {
			d.takes.Store(takes)
			return id
		}
	}
	return 0
}

// openDirect empties the ring, and opens the word. The caller holds the lock, has claimed an ID
// from the ring since it took it, and uses neither the ring nor the gate again before it unlocks.
func (c *core) openDirect(now time.Time) {
	d, p := &c.direct, &c.packer
	c.ring.Rewind() // after this step no take can claim an ID, so Last is final
	last := c.ring.Last()
	d.endTick.Store(min(c.gate.End(p.tickOf(last), p.workerOf(last)), p.ticks.At(now.UnixMilli()+maxOpenMs)))
	d.offset.Store(now.UnixNano() - int64(now.Sub(d.origin)))
	d.wallDue.Store(0) // offset is wrong if the thread lost its core between the two halves of now
	d.takes.Store(1)
	d.last.Store(last)
}

// lock takes the generator's lock, and closes the word. The rest of its tick goes into the ring.
func (c *core) lock() {
	c.mu.Lock()
	if c.direct.last.Load() != 0 {
		last := c.direct.last.Swap(0)
		c.gate.Forget(c.packer.tickOf(last))
		c.ring.Resume(last&^c.seqMask, last)
	}
}
