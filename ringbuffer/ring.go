// Package ringbuffer hands out rising integers from a padded, lock-free ring.
//
// A slot holds a run of consecutive values, not one value, so the ring's memory
// does not depend on the length of a run and a take is one atomic add. The
// package knows nothing of clocks or workers: a filler puts rising runs in, and
// no value comes out twice.
package ringbuffer

// The protocol
//
// The cursor counts positions and never falls. A position's high bits are its
// turn, which picks a slot; its low bits are an offset into that slot's run.
//
//	position:  | turn                   | offset  |
//	                       | slot index | runBits |
//
// A taker adds to the cursor, which makes the positions that it passed its
// alone. The filler publishes each turn at most once, with a run above every
// value that a taker has claimed or still can. So a position stands for one value
// at most, and of two claimed positions the later has the larger value.
//
// The filler reuses a slot once the cursor has left it, and does not wait for
// slow takers. It voids the slot's turn, writes the run, then stores the new
// turn. A taker checks the turn on both sides of reading the run:
//
//   - Before, because a taker that overshot an empty ring could otherwise read
//     the old run and then see its own turn published.
//   - After, because a taker that stalled could otherwise read the run of a
//     later turn.
//
// A position that fails a check is abandoned. That may lose a value, but it
// cannot repeat one.

import (
	"fmt"
	"math"
	"sync/atomic"
)

const (
	// lineSize covers a pair of 64-byte cache lines, which x86 prefetches
	// together, and the one 128-byte line of Apple's processors.
	lineSize = 128

	maxSlotBits = 16
	maxCapBits  = 62

	// void is the turn of a slot that holds no run. No position reaches it.
	void = math.MaxUint64

	// maxClaim bounds what a batch loses by stalling or overshooting.
	maxClaim = 4096
)

// A Ring holds runs of consecutive values. Create one with [New].
//
// Any number of goroutines may call [Ring.Take], [Ring.TakeRun], their halves,
// [TakeInto], [Ring.Len] and [Ring.Cap] at any time. The other methods are the filler's:
// they may run beside those, but only one at a time.
type Ring struct {
	_      [lineSize]byte
	cursor atomic.Uint64 // the next position to claim; takers and the filler raise it
	_      [lineSize - 8]byte

	// Fixed by New, so that every core keeps a copy of this line.
	slots    []slot
	slotMask uint64
	runBits  uint8
	_        [lineSize]byte

	tail   atomic.Uint64 // the end of the published positions; the filler's to write
	missed atomic.Uint64 // positions that the cursor passed without yielding a value

	// The filler's alone.
	highest int64  // no taker has claimed a larger value, or can; -1 at first
	last    int64  // the value of the last position claimed below settled, or -1
	settled uint64 // the cursor as the filler last saw or set it
	_       [lineSize]byte
}

// A slot is written by the filler and read by takers.
type slot struct {
	turn atomic.Uint64
	bias atomic.Int64 // the run's first value minus its first position
	_    [lineSize - 16]byte
}

// New returns an empty ring of 2^slotBits runs, each of 2^runBits values.
// slotBits is 1 to 16, and the two add up to 62 at most.
func New(slotBits, runBits int) (*Ring, error) {
	if slotBits < 1 || slotBits > maxSlotBits {
		return nil, fmt.Errorf("ringbuffer: slotBits is %d; want 1 to %d", slotBits, maxSlotBits)
	}
	if runBits < 0 || runBits > maxCapBits-slotBits {
		return nil, fmt.Errorf("ringbuffer: runBits is %d; want 0 to %d beside %d slot bits",
			runBits, maxCapBits-slotBits, slotBits)
	}
	r := &Ring{
		slots:    make([]slot, 1<<slotBits),
		slotMask: 1<<slotBits - 1,
		runBits:  uint8(runBits),
		highest:  -1,
		last:     -1,
	}
	for i := range r.slots {
		r.slots[i].turn.Store(void)
	}
	return r, nil
}

// Take returns the next value. A call that starts after another returned gets
// a larger one. If the ring was empty or, rarely, the filler lapped this call,
// ok is false and v must not be used; the caller may try again.
func (r *Ring) Take() (v int64, ok bool) { return r.Resolve(r.Claim()) }

// Claim is the first half of [Ring.Take]: the atomic add that makes a position the
// caller's. Positions rise. A run covers 2^runBits of them, and its values rise in
// step, so a caller that knows the run already can skip the second half.
func (r *Ring) Claim() (pos uint64) { return r.cursor.Add(1) - 1 }

// Resolve is the second half of [Ring.Take]. Call it at most once for a position,
// and only for one that [Ring.Claim] returned.
func (r *Ring) Resolve(pos uint64) (v int64, ok bool) {
	if v, ok = r.read(pos); !ok {
		r.missed.Add(1)
	}
	return v, ok
}

// TakeRun takes 1 to n consecutive values of one run, and returns the first and their
// count. The count is 0 where [Ring.Take] would fail, and if n is below 1.
func (r *Ring) TakeRun(n int64) (first, count int64) {
	cursor := r.cursor.Load()
	if n = min(n, r.Len(), int64(r.nextRun(cursor)-cursor)); n < 1 {
		return 0, 0
	}
	return r.ResolveRun(r.ClaimRun(n), n)
}

// ClaimRun is [Ring.Claim] for n positions, and returns the first. n is positive. It does
// not look at the ring, so keep n small: what lies past the run or the ring's end is lost.
func (r *Ring) ClaimRun(n int64) (pos uint64) { return r.cursor.Add(uint64(n)) - uint64(n) }

// ResolveRun is [Ring.Resolve] for the positions of one ClaimRun. It returns their values as
// [Ring.TakeRun] does, as far as they lie in one run.
func (r *Ring) ResolveRun(pos uint64, n int64) (first, count int64) {
	first, ok := r.read(pos)
	if ok {
		count = min(n, int64(r.nextRun(pos)-pos))
	} else {
		first = 0
	}
	if count < n {
		r.missed.Add(uint64(n - count))
	}
	return first, count
}

// TakeInto writes rising values to the start of dst until it is full or the
// ring is empty, and returns how many it wrote.
func TakeInto[T ~int64](r *Ring, dst []T) int {
	n := 0
	for n < len(dst) {
		claim := uint64(min(int64(len(dst)-n), r.Len(), maxClaim))
		if claim == 0 {
			break
		}
		end := r.cursor.Add(claim)
		for pos := end - claim; pos < end; {
			count := min(end, r.nextRun(pos)) - pos
			if first, ok := r.read(pos); ok {
				countUp(dst[n:n+int(count)], T(first))
				n += int(count)
			} else {
				r.missed.Add(count)
			}
			pos += count
		}
	}
	return n
}

// Len returns how many values are left to take.
func (r *Ring) Len() int64 {
	// The tail is read first so that the result never exceeds Cap.
	tail := r.tail.Load()
	return int64(tail - min(tail, r.cursor.Load()))
}

// Cap returns how many values a full ring holds.
func (r *Ring) Cap() int64 { return int64(len(r.slots)) << r.runBits }

// read returns the value at pos, if its turn is published.
func (r *Ring) read(pos uint64) (v int64, ok bool) {
	turn := pos >> (r.runBits & 63) // the mask spares a check for oversized shifts
	s := &r.slots[turn&r.slotMask]
	if s.turn.Load() != turn {
		return 0, false
	}
	v = s.bias.Load() + int64(pos)
	return v, s.turn.Load() == turn
}

// nextRun returns the first position of the turn after that of pos.
func (r *Ring) nextRun(pos uint64) uint64 { return (pos>>r.runBits + 1) << r.runBits }

// countUp writes v, v+1, … to dst, unrolled because the compiler does not.
func countUp[T ~int64](dst []T, v T) {
	for ; len(dst) >= 8; dst, v = dst[8:], v+8 {
		dst[0], dst[1], dst[2], dst[3] = v, v+1, v+2, v+3
		dst[4], dst[5], dst[6], dst[7] = v+4, v+5, v+6, v+7
	}
	for i := range dst {
		dst[i] = v + T(i)
	}
}
