package tickgate

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/retry"
)

var errNoAnswer = errors.New("it has not answered")

// A Reason says why the gate did not admit a tick.
type Reason int

const (
	None     Reason = iota // the tick was admitted
	ForClock               // the tick would be too far ahead of the clock
	ForStore               // the tick is not reserved yet
	Ended                  // the layout has no more ticks
	Closed                 // the gate is closed
)

// A Refusal says which tick the gate did not admit, and why.
type Refusal struct {
	Reason Reason
	Tick   int64
	Wait   time.Duration // ForClock: until the clock allows the tick

	window   *window
	gateNext int64 // changes whenever a tick is admitted
}

// An outage is a run of failed calls to the store.
type outage struct {
	since time.Time // when the first of them began, in real time
	err   error     // of the last of them
}

// Continues reports whether r has the same reason as earlier, with no tick admitted between them.
func (r Refusal) Continues(earlier Refusal) bool {
	return r.Reason == earlier.Reason && r.gateNext == earlier.gateNext
}

// Differs reports whether r has another reason than earlier, or belongs to another outage.
func (r Refusal) Differs(earlier Refusal) bool {
	return r.Reason != earlier.Reason || r.Reason == ForStore && !r.window.outage.since.Equal(earlier.window.outage.since)
}

// StoreDeadline returns when a caller that began to wait for the store should give up.
// During an outage, MaxWait counts from the outage's start, so later callers fail at once.
func (m *Manager) StoreDeadline(r Refusal, began time.Time) time.Time {
	if o := r.window.outage; o.err != nil && o.since.Before(began) {
		began = o.since
	}
	return began.Add(m.cfg.MaxWait)
}

// Err returns the error for a refusal that is Ended, Closed or ForStore, and otherwise nil.
func (m *Manager) Err(r Refusal) error {
	switch r.Reason {
	case Ended:
		return m.cfg.errEnded()
	case Closed:
		return ErrClosed
	case ForStore:
		return fmt.Errorf("uid: %w reserved no more time within %v: %w", retry.ErrStore, m.cfg.MaxWait, r.storeErr())
	}
	return nil
}

func (r Refusal) storeErr() error { return cmp.Or(r.window.outage.err, errNoAnswer) }

// Interrupted returns the error for a caller whose context ended with err during the refusal.
func (r Refusal) Interrupted(err error) error {
	if r.Reason == ForStore {
		return fmt.Errorf("%w while waiting for %w: %w", err, retry.ErrStore, r.storeErr())
	}
	return err
}
