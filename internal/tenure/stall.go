package tenure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrStore is wrapped by every error that a caller gets because of the worker store.
var ErrStore = errors.New("the worker store")

var errNoAnswer = errors.New("it has not answered")

// A Reason says why the gate did not admit a tick.
type Reason int

const (
	None     Reason = iota // it did
	ForClock               // the tick would be too far ahead of the clock
	ForStore               // the tick is not reserved yet
	Ended                  // the layout has no more ticks
	Closed                 // the gate is closed
)

// A Stall is the gate's refusal of a tick.
type Stall struct {
	Reason Reason
	Tick   int64
	Wait   time.Duration // ForClock: until the clock allows the tick

	term     *term
	progress int64 // changes whenever a tick is admitted
}

// An outage is a run of failed calls to the store.
type outage struct {
	since time.Time // when the first of them began, in real time
	err   error     // the last one's
}

// Continues reports whether s has the same reason as earlier, with no tick admitted between them.
func (s Stall) Continues(earlier Stall) bool {
	return s.Reason == earlier.Reason && s.progress == earlier.progress
}

// Differs reports whether s has another reason than earlier, or lies in another outage.
func (s Stall) Differs(earlier Stall) bool {
	return s.Reason != earlier.Reason || s.Reason == ForStore && !s.term.outage.since.Equal(earlier.term.outage.since)
}

// StoreDeadline returns when a caller that began to wait for the store should give up.
// In an outage that is MaxWait after the outage began, so later callers do not wait at all.
func (t *Tenure) StoreDeadline(s Stall, began time.Time) time.Time {
	if o := s.term.outage; o.err != nil && o.since.Before(began) {
		began = o.since
	}
	return began.Add(t.cfg.MaxWait)
}

// Err returns the error for a stall that is Ended, Closed or ForStore, and otherwise nil.
func (t *Tenure) Err(s Stall) error {
	switch s.Reason {
	case Ended:
		return t.cfg.errEnded()
	case Closed:
		return ErrClosed
	case ForStore:
		return fmt.Errorf("uid: %w reserved no more time within %v: %w", ErrStore, t.cfg.MaxWait, s.storeErr())
	}
	return nil
}

func (s Stall) storeErr() error { return cmp.Or(s.term.outage.err, errNoAnswer) }

// Interrupted returns the error for a caller whose context ended with err during the stall.
func (s Stall) Interrupted(err error) error {
	if s.Reason == ForStore {
		return fmt.Errorf("%w while waiting for %w: %w", err, ErrStore, s.storeErr())
	}
	return err
}

// withContext returns an error that wraps both err and the reason why ctx ended.
func withContext(ctx context.Context, err error) error {
	if errors.Is(err, ctx.Err()) {
		return err
	}
	return fmt.Errorf("%w, after: %w", ctx.Err(), err)
}
