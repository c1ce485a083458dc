package uid

// What the cached generator does when its ring is empty, or full.

import (
	"context"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/ringbuffer"
)

// replenish refills the ring for a taker that found it empty. If it cannot yet,
// it waits for as long as MaxWait and the RejectedTake handler say.
func (g *CachedGenerator) replenish(ctx context.Context) error {
	var deadline time.Time // when to turn to the handler
	var waiting refill
	for g.ring.Len() == 0 {
		r := g.refill()
		if r.stall.term == nil {
			return r.err
		}
		patience := r.stall.clock
		if r.stall.forStore() {
			patience = g.cfg.MaxWait
		}
		if r.nextTick != waiting.nextTick || r.stall.forStore() != waiting.stall.forStore() {
			// This is a new wait, also when others have used up what came meanwhile.
			// The store gets MaxWait before the handler hears of it; MaxLead gets nothing.
			waiting, deadline = r, time.Time{}
			if r.stall.forStore() {
				deadline = time.Now().Add(patience)
			}
		}
		if !time.Now().Before(deadline) {
			if err := g.rejectTake(r.stall); err != nil {
				return err
			}
			deadline = time.Now().Add(patience)
		}
		if err := g.holder.sleep(ctx, r.stall, time.Until(deadline)); err != nil {
			return err
		}
	}
	return nil
}

func (g *CachedGenerator) rejectTake(s stall) error {
	g.rejectedTakes.Add(1)
	h := g.holder
	var cause error
	if s.forStore() {
		cause = h.errUnreserved(s.term)
	} else {
		cause = fmt.Errorf("%w (%v): the next tick is allowed in %v", ErrMaxLead, g.cfg.MaxLead, s.clock)
	}
	if g.cfg.RejectedTake != nil {
		return g.cfg.RejectedTake(Rejection{cause, g.Stats()})
	}
	h.warn(&h.warnings.rejection, time.Minute, "uid: no ID to give", "cause", cause)
	return fmt.Errorf("%w: %w", ErrBufferEmpty, cause)
}

// rejectPut runs on the background filler, which Close joins unless it is in the handler.
func (g *CachedGenerator) rejectPut() {
	g.mu.Lock()
	g.rejectedPuts++
	call := g.cfg.RejectedPut != nil && !g.closed
	g.inHandler = call
	g.mu.Unlock()
	if call {
		g.cfg.RejectedPut(Rejection{ringbuffer.ErrFull, g.Stats()})
		g.mu.Lock()
		g.inHandler = false
		g.mu.Unlock()
	}
}
