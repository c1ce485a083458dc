package uid

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/uidgen/uidgen/worker"
)

// oversleep is how far a caller that slept may trail the clock. Timers overshoot
// a millisecond, and skipping to the present would waste the ticks slept through.
const oversleep = 10 * time.Millisecond

// A DefaultGenerator is a classic Snowflake generator. It never runs ahead of the
// clock, so it issues 2^SeqBits IDs a tick at most and then sleeps. Sleeping callers
// are not served in order, so under lasting overload one can wait many ticks.
//
// When the clock steps back it goes on in the last tick that it used. Once that is
// spent it waits, or gives [ErrClockBackwards] if the clock is more than MaxWait
// behind or stands still.
//
// It is safe for concurrent use.
type DefaultGenerator struct {
	holder *holder
	close  func() error

	mu       sync.Mutex
	clock    clock
	tick     int64 // the last tick entered, or -1
	next     int64 // the next ID of that tick
	left     int64 // how many of its IDs remain
	trailing bool  // a caller slept, and demand has kept within oversleep of the clock since
	issued   int64
	closed   bool
}

var _ Generator = (*DefaultGenerator)(nil)

// NewDefault checks cfg and the clock, and then takes a worker ID from a.
// ctx bounds the start-up and nothing after it.
func NewDefault(ctx context.Context, a worker.Assigner, cfg Config) (*DefaultGenerator, error) {
	cfg, err := cfg.resolve()
	if err != nil {
		return nil, err
	}
	h, err := hold(ctx, a, cfg, 0)
	if err != nil {
		return nil, err
	}
	g := &DefaultGenerator{holder: h, tick: -1}
	g.close = sync.OnceValue(g.shutDown)
	_, now := g.clock.read(cfg.Now)
	h.warnOfTime(g.tick, now)
	return g, nil
}

// Next returns a new ID, larger than any returned before.
func (g *DefaultGenerator) Next() (ID, error) {
	r, err := g.draw(context.Background(), 1)
	return ID(r.first), err
}

// Fill writes new IDs to all of dst, in ascending order. On error, use none of dst.
func (g *DefaultGenerator) Fill(ctx context.Context, dst []ID) error {
	for len(dst) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		r, err := g.draw(ctx, int64(len(dst)))
		if err != nil {
			return err
		}
		for i := range dst[:r.count] {
			dst[i] = ID(r.first) + ID(i)
		}
		dst = dst[r.count:]
	}
	return nil
}

// A draw is one attempt's result: consecutive IDs, or why there are none.
type draw struct {
	first, count int64
	stall        stall
	tick, nowMs  int64 // the generator's tick and the clock, after the attempt
	entered      bool  // the attempt entered that tick
}

// draw returns 1 to n IDs, and waits for the clock or the store if it must.
func (g *DefaultGenerator) draw(ctx context.Context, n int64) (draw, error) {
	h := g.holder
	var waiting draw
	var deadline time.Time
	for {
		d, err := g.try(n)
		if d.entered {
			h.warnOfTime(d.tick, d.nowMs)
		}
		if err != nil || d.count > 0 {
			return d, err
		}

		forClock := !d.stall.forStore()
		if deadline.IsZero() || d.tick != waiting.tick || d.stall.forStore() != waiting.stall.forStore() {
			// This is a new wait. The rest of a spent tick does not count against MaxWait.
			waiting, deadline = d, time.Now().Add(h.cfg.MaxWait)
			if forClock {
				deadline = deadline.Add(h.cfg.Layout.tick())
			}
		} else if !time.Now().Before(deadline) {
			if forClock {
				return d, fmt.Errorf("%w: it has not reached the next tick within MaxWait (%v); check that it runs",
					ErrClockBackwards, h.cfg.MaxWait)
			}
			return d, h.errUnreserved(d.stall.term)
		}
		if err := h.sleep(ctx, d.stall, time.Until(deadline)); err != nil {
			return d, err
		}
	}
}

// try takes up to n IDs without waiting. A failure changes nothing that could repeat an ID.
func (g *DefaultGenerator) try(n int64) (d draw, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return d, ErrClosed
	}
	h := g.holder
	now, nowMs := g.clock.read(h.cfg.Now)
	present := h.tickAt(nowMs)
	if present >= h.ticks {
		return d, h.errEnded()
	}

	target := g.tick
	if g.left == 0 {
		target++
	}
	if g.trailing = g.trailing && nowMs-h.startMs(target+1) <= oversleep.Milliseconds(); !g.trailing {
		target = max(target, present)
	}
	if target > g.tick {
		d.stall, err = g.enter(target, now)
		d.entered = err == nil && d.stall.term == nil
		d.tick, d.nowMs = g.tick, nowMs
		if !d.entered {
			return d, err
		}
	}

	d.first, d.count = g.next, min(n, g.left)
	g.next += d.count
	g.left -= d.count
	g.issued += d.count
	return d, nil
}

// enter moves to tick, or to the term's first if that is later.
func (g *DefaultGenerator) enter(tick int64, now time.Time) (stall, error) {
	h := g.holder
	t := h.term.Load()
	tick = max(tick, t.first)
	s, err := h.check(t, tick, now)
	if err != nil {
		return stall{}, err
	}
	if s.term != nil {
		if behind := s.clock - h.cfg.Layout.tick(); behind > h.cfg.MaxWait {
			return stall{}, fmt.Errorf("%w by %v, which is more than MaxWait (%v); set it right, or wait",
				ErrClockBackwards, behind, h.cfg.MaxWait)
		}
		g.trailing = !s.forStore()
		h.want(tick, now.UnixMilli())
		return s, nil
	}

	var seq int64
	if g.left > 0 || g.tick < 0 || tick > g.tick+1 {
		seq = h.scatter()
	}
	if h.id(tick, t.worker, seq) == 0 {
		seq++
	}
	g.tick, g.next, g.left = tick, h.id(tick, t.worker, seq), h.maxSeq+1-seq
	h.want(tick+1, now.UnixMilli())
	return stall{}, nil
}

// Layout returns the layout of the IDs.
func (g *DefaultGenerator) Layout() Layout { return g.holder.cfg.Layout }

// Stats returns the generator's current figures.
func (g *DefaultGenerator) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.holder.stats(g.tick)
	s.Issued, s.ClockBackwards = g.issued, g.clock.backwards
	return s
}

// Close wakes waiting callers and releases the lease, waiting at most MaxWait for
// the store. Later calls return the first one's result.
func (g *DefaultGenerator) Close() error { return g.close() }

func (g *DefaultGenerator) shutDown() error {
	g.mu.Lock()
	g.closed = true
	last := g.tick
	g.mu.Unlock()
	return g.holder.close(last, g.holder.cfg.MaxWait)
}
