package ringbuffer

// The filler's side of the protocol in ring.go.

import (
	"errors"
	"fmt"
	"math"
)

// ErrFull is returned by [Ring.Put] when no slot is free.
var ErrFull = errors.New("ringbuffer: ring is full")

var errWornOut = errors.New("ringbuffer: the ring has passed 2^63 positions; make a new one")

// Put publishes the run that begins with first. It refuses a run that is
// negative, overflows, or does not lie above every run put before; but see [Ring.Rewind].
func (r *Ring) Put(first int64) error {
	size := uint64(1) << r.runBits
	if first <= r.highest || first > math.MaxInt64-int64(size-1) {
		return fmt.Errorf("ringbuffer: a run of %d from %d must lie above %d and below 2^63", size, first, r.highest)
	}
	if r.Full() {
		return ErrFull
	}
	pos := r.tail.Load()
	if cursor := r.cursor.Load(); cursor > pos {
		// Takers overshot. Start on a fresh turn, so that the run loses nothing to them.
		pos = r.nextRun(cursor - 1)
		r.settle(cursor)
		r.settled = pos // advance leaves it alone if takers have passed pos
		r.advance(pos)
	}
	if pos > math.MaxInt64 {
		return errWornOut // the upper half is headroom: overshooting can never wrap the cursor
	}
	r.settle(r.cursor.Load())
	r.publish(pos, first)
	return nil
}

// Resume is [Ring.Put] for a run whose values up to last have been handed out by other means.
// Those count for [Ring.Last], and takers get only the rest. Call it after [Ring.Rewind], with
// no Put in between, and with a last that is not below Last.
func (r *Ring) Resume(first, last int64) {
	for {
		// The cursor passes the used values in one step from outside their turn. Otherwise a taker
		// could claim one of their positions now, and read it once the turn is published.
		cursor := r.cursor.Load()
		pos := r.nextRun(cursor - 1)
		if rest := pos + uint64(last-first) + 1; r.cursor.CompareAndSwap(cursor, rest) {
			r.missed.Add(rest - cursor)
			r.last, r.settled = last, rest
			r.publish(pos, first)
			return
		}
	}
}

// publish gives takers the run that begins with first, in the turn that begins at pos.
func (r *Ring) publish(pos uint64, first int64) {
	size, turn := uint64(1)<<r.runBits, pos>>r.runBits
	s := &r.slots[turn&r.slotMask]
	s.turn.Store(void)
	s.bias.Store(first - int64(pos))
	s.turn.Store(turn) // from here on the run is the takers'
	r.tail.Store(pos + size)
	r.highest = first + int64(size-1)
}

// Full reports whether no slot is free. A run holds its slot until its last
// value is gone.
func (r *Ring) Full() bool { return r.Len() > r.Cap()-(1<<r.runBits) }

// Skip discards the next n values, or all that are left if there are fewer.
// After Skip(r.Cap()) the ring is empty and [Ring.Last] is final until the next Put.
func (r *Ring) Skip(n int64) {
	if n > 0 {
		r.advance(min(r.cursor.Load()+uint64(min(n, r.Cap())), r.tail.Load()))
	}
}

// Rewind discards all values, and lets the next run begin anywhere above [Ring.Last].
// So values that no taker claimed can be put again.
func (r *Ring) Rewind() {
	r.Skip(r.Cap())
	r.highest = r.Last()
}

// DropBelow discards the values below v, and reports whether there were any.
func (r *Ring) DropBelow(v int64) bool {
	pos, tail := r.cursor.Load(), r.tail.Load()
	for pos < tail {
		oldest, _ := r.read(pos) // only the filler could make this fail
		if oldest >= v {
			break
		}
		pos += min(uint64(v-oldest), r.nextRun(pos)-pos)
	}
	return r.advance(pos)
}

// Abandon gives up the value at pos, which the caller has claimed and resolved, and will never
// use. It does not count as taken. Nor does it count for [Ring.Last], unless the filler has
// looked since the claim, or has yet to see an earlier one.
func (r *Ring) Abandon(pos uint64) {
	if r.missed.Add(1); pos == r.settled {
		r.settled++
	}
}

// Last returns the highest value that a taker has claimed, or -1 before the
// first. No take has returned more, and none that is under way will.
func (r *Ring) Last() int64 {
	r.settle(r.cursor.Load())
	return r.last
}

// Taken returns how many values have been handed out. A take that is under way
// counts until it fails.
func (r *Ring) Taken() int64 {
	missed := r.missed.Load()
	return int64(r.cursor.Load() - missed)
}

// advance raises the cursor to pos, and reports false if it was there already.
func (r *Ring) advance(pos uint64) bool {
	for {
		cursor := r.cursor.Load()
		if cursor >= pos {
			return false
		}
		if r.cursor.CompareAndSwap(cursor, pos) {
			r.settle(cursor)
			r.settled = pos
			r.missed.Add(pos - cursor)
			return true
		}
	}
}

// settle notes what takers have claimed below cursor, before the filler reuses
// a slot or moves the cursor and so hides it.
func (r *Ring) settle(cursor uint64) {
	if end := min(cursor, r.tail.Load()); end > r.settled {
		r.last, _ = r.read(end - 1)
		r.settled = end
	}
}
