package uid

// What the cached generator does when its ring is empty, or full.

import (
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/ringbuffer"
	"github.com/uidgen/uidgen/uid/internal/tickgate"
)

// A Rejection tells a handler of [CachedConfig] what happened.
type Rejection struct {
	// Cause is ringbuffer.ErrFull for a put. For a take it is [ErrMaxLead], or
	// else wraps the worker store's last error.
	Cause error
	Stats Stats
}

// WaitAtMaxLead is a RejectedTake handler that makes MaxLead a speed limit: at the cap,
// callers wait for the next tick. If the clock steps back, they wait that much longer.
// If the worker store is down they still fail, with an [ErrBufferEmpty] that wraps the cause.
func WaitAtMaxLead(r Rejection) error {
	if errors.Is(r.Cause, ErrMaxLead) {
		return nil
	}
	return r.err()
}

// err puts the cause first, since that is what a reader must act on.
func (r Rejection) err() error { return fmt.Errorf("%w (%w)", r.Cause, ErrBufferEmpty) }

// clockTimeout is zero, so that at MaxLead the handler is called at once.
func (*CachedGenerator) clockTimeout(tickgate.Refusal) time.Duration { return 0 }

func (g *CachedGenerator) onTimeout(s tickgate.Refusal) error {
	g.rejectedTakes.Add(1)
	r := Rejection{Cause: g.manager.Err(s)}
	if s.Reason == tickgate.ForClock {
		r.Cause = fmt.Errorf("%w (%v): the next tick is allowed in %v", ErrMaxLead, g.cfg.MaxLead, s.Wait)
		if behind := s.Wait - g.layout.tick(); behind > g.maxWait { // load alone never causes a wait of more than a tick
			g.manager.LogClockBehind(behind)
		}
	}
	switch {
	case g.cfg.RejectedTake != nil:
		r.Stats = g.Stats()
		return g.cfg.RejectedTake(r)
	case s.Reason == tickgate.ForClock && g.manager.Leased():
		return nil
	}
	g.manager.LogRejection(r.Cause)
	return r.err()
}

// rejectPut calls RejectedPut, on the background filler. It sets inHandler meanwhile, so that
// Close does not wait for the filler.
func (g *CachedGenerator) rejectPut() {
	g.lock()
	g.rejectedPuts++
	call := g.cfg.RejectedPut != nil && !g.gate.Closed()
	g.inHandler = call
	g.mu.Unlock()
	if call {
		g.cfg.RejectedPut(Rejection{ringbuffer.ErrFull, g.Stats()})
		g.lock()
		g.inHandler = false
		g.mu.Unlock()
	}
}
