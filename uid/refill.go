package uid

// The cached generator's filler: what goes into the ring, and when.

import (
	"context"
	"time"
)

// prime fills the ring before any taker can reach it. It waits, within MaxWait,
// for an inherited reservation to come under MaxLead.
func (g *CachedGenerator) prime(ctx context.Context) error {
	deadline := time.Now().Add(g.cfg.MaxWait)
	r := g.refill()
	for r.stall.term != nil && time.Now().Before(deadline) {
		if err := g.holder.sleep(ctx, r.stall, time.Until(deadline)); err != nil {
			return err
		}
		r = g.refill()
	}
	// ID 0 lies in tick 0. Either that is in the ring now, or it never will be.
	g.ring.DropBelow(1)
	g.nextTick = max(g.nextTick, 1)
	return r.err
}

// run is the background filler. t is a term under which the ring has been filled.
// It ignores stalls and errors: a taker that runs dry meets them too.
func (g *CachedGenerator) run(t *term) {
	defer close(g.done)
	schedule := time.Tick(g.cfg.ScheduleInterval) // nil, and so silent, if negative
	for {
		select {
		case <-g.holder.closing:
			return
		case <-t.superseded:
			t = g.holder.term.Load()
			g.refill()
			continue
		case <-g.wake:
		case <-schedule:
		}
		if g.refill().full {
			g.rejectPut()
		}
	}
}

// A refill is the outcome of one.
type refill struct {
	full     bool  // there was no room
	nextTick int64 // the generator's, afterwards; takers never see zero

	// Set only if the ring was left empty.
	stall stall
	err   error
}

// refill drops stale runs and publishes new ones.
func (g *CachedGenerator) refill() (r refill) {
	h := g.holder
	g.mu.Lock()
	if g.closed {
		g.mu.Unlock()
		return refill{err: ErrClosed}
	}
	now, nowMs := g.clock.read(g.cfg.Now)
	g.dropStale(h.tickAt(nowMs))

	before := g.nextTick
	r.full = g.ring.Full()
	if !r.full {
		r.stall, r.err = g.publish(now)
	}
	if r.nextTick = g.nextTick; r.nextTick > before {
		g.refills++
	}
	if g.nextTick > before || g.ring.Len() > 0 {
		r.stall, r.err = stall{}, nil
		if g.scatter {
			g.ring.Skip(h.scatter())
			g.scatter = false
		}
	}

	// Reserve by what callers have used, not by what the ring could hold.
	newest := h.tickOf(g.ring.Last())
	if r.stall.term != nil {
		h.want(r.stall.tick, nowMs)
	} else {
		h.want(newest+1, nowMs)
	}
	g.mu.Unlock()

	h.warnOfTime(newest, nowMs)
	return r
}

// dropStale discards the ticks before the present one.
func (g *CachedGenerator) dropStale(present int64) {
	h := g.holder
	if present >= h.ticks {
		g.ring.Skip(g.ring.Cap())
	} else if g.ring.DropBelow(h.id(present, 0, 0)) {
		g.scatter = true
	}
}

// publish puts ticks into the ring until it is full or the next one is not allowed.
// A tick is spent only when it is published, so a full ring costs no time.
func (g *CachedGenerator) publish(now time.Time) (stall, error) {
	h := g.holder
	t := h.term.Load()
	tick := max(g.nextTick, t.first, h.tickAt(now.UnixMilli()))
	// One lap at most: fast takers could keep freeing slots for ever.
	for lap := tick + 1<<g.cfg.BoostPower; tick < lap && !g.ring.Full(); tick++ {
		if s, err := h.check(t, tick, now); s.term != nil || err != nil {
			return s, err
		}
		if err := g.ring.Put(h.id(tick, t.worker, 0)); err != nil {
			return stall{}, err
		}
		g.nextTick = tick + 1
	}
	return stall{}, nil
}
