package tickgate

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// believeJumpAfter is how long a forward jump must last before it is taken as the true time.
	believeJumpAfter = 10 * time.Minute

	// recheckEvery is how often the clock is read while a jump is ignored. An idle generator
	// could otherwise miss that the clock was corrected, and take two brief jumps for a long one.
	recheckEvery = time.Second
)

// A clock reads the wall clock and counts its steps back. It ignores a jump, which is a step
// forward by more than maxJump, until that has lasted for believeJumpAfter. It finds jumps by
// comparing the wall clock with the monotonic one.
type clock struct {
	wall    func() time.Time // nil: the system's
	maxJump time.Duration
	log     *logger
	origin  time.Time       // monotonic readings count from here
	closing <-chan struct{} // ends the rechecks

	backwards, jumps atomic.Int64

	mu       sync.Mutex    // held while reading, so that readings are compared in the order they were made
	lastMs   int64         // the last result
	believed reading       // the last reading that was taken as true
	highMs   int64         // the largest offsetMs ever believed; a clock that was set back may return to it
	doubted  bool          // the last reading was not believed
	since    time.Duration // if so, when the jump was first seen
	recheck  *time.Timer   // nil before the first jump
}

// A reading is both clocks at one moment.
type reading struct {
	wall time.Time
	mono time.Duration
}

// offsetMs changes only when the wall clock is stepped, or drifts.
func (r reading) offsetMs() int64 { return r.wall.UnixMilli() - r.mono.Milliseconds() }

func newClock(wall func() time.Time, maxJump time.Duration, log *logger, closing <-chan struct{}) *clock {
	c := &clock{wall: wall, maxJump: maxJump, log: log, origin: time.Now(), closing: closing, lastMs: math.MinInt64}
	if maxJump > 0 {
		c.believed = c.read()
		c.highMs = c.believed.offsetMs()
	}
	return c
}

// Now returns the time that generators go by.
func (c *clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.read()
	now := r.wall
	if c.maxJump > 0 {
		now = c.filterJump(r)
	}
	ms := now.UnixMilli()
	if ms < c.lastMs {
		c.backwards.Add(1)
	}
	c.lastMs = ms
	return now
}

func (c *clock) read() reading {
	if c.wall == nil {
		now := time.Now()
		return reading{now, now.Sub(c.origin)}
	}
	r := reading{wall: c.wall()}
	if c.maxJump > 0 {
		r.mono = time.Since(c.origin)
	}
	return r
}

// filterJump returns r's wall time. During a jump that is still ignored, it returns the time
// that the clock would show if it had not jumped.
func (c *clock) filterJump(r reading) time.Time {
	offsetMs := r.offsetMs()
	if offsetMs-c.highMs > c.maxJump.Milliseconds() {
		steady := c.believed.wall.Add(r.mono - c.believed.mono)
		if !c.doubted {
			c.doubted, c.since = true, r.mono
			c.jumps.Add(1)
			c.log.jumped(steady, r.wall)
		}
		if r.mono-c.since < believeJumpAfter {
			c.recheckSoon()
			return steady
		}
	}
	c.believed, c.highMs, c.doubted = r, max(c.highMs, offsetMs), false
	return r.wall
}

func (c *clock) recheckSoon() {
	if c.recheck != nil {
		c.recheck.Reset(recheckEvery)
		return
	}
	c.recheck = time.AfterFunc(recheckEvery, func() {
		select {
		case <-c.closing:
		default:
			c.Now()
		}
	})
}
