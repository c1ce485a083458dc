package uid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// clockPoll bounds one sleep, so that a waiting caller notices a clock that is set forward.
const clockPoll = 100 * time.Millisecond

var errNoAnswer = errors.New("it has not answered")

// A stall is why a generator cannot enter its next tick yet.
type stall struct {
	term  *term // the term that was consulted; nil if there is no stall
	tick  int64
	clock time.Duration // until the clock allows the tick, or zero
}

func (s stall) forStore() bool { return s.clock == 0 }

// check is the gate that every tick passes before an ID of it is issued. It returns
// the zero stall and no error only if tick may be used under t.
func (h *holder) check(t *term, tick int64, now time.Time) (stall, error) {
	if tick >= h.ticks {
		return stall{}, h.errEnded()
	}
	if allowed := h.startMs(tick) - h.leadMs; allowed > now.UnixMilli() {
		return stall{t, tick, time.UnixMilli(allowed).Sub(now)}, nil
	}
	if tick >= t.end {
		return stall{t, tick, 0}, nil
	}
	return stall{}, nil
}

// sleep waits for at most d, and returns early when s may be over.
func (h *holder) sleep(ctx context.Context, s stall, d time.Duration) error {
	if !s.forStore() {
		d = min(d, s.clock, clockPoll)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-h.closing:
		return ErrClosed
	case <-s.term.superseded:
	case <-time.After(d):
	}
	return nil
}

func (h *holder) errUnreserved(t *term) error {
	return fmt.Errorf("uid: the worker store reserved no more time within %v: %w",
		h.cfg.MaxWait, cmp.Or(t.failure, errNoAnswer))
}

// A clock counts backward steps. Its generator's lock guards it, so that a reading
// that was merely slow is not taken for one.
type clock struct {
	lastMs    int64
	backwards int64
}

func (c *clock) read(now func() time.Time) (time.Time, int64) {
	t := now()
	ms := t.UnixMilli()
	if ms < c.lastMs {
		c.backwards++
	}
	c.lastMs = ms
	return t, ms
}
