package tickgate

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/internal/holder"
	"github.com/uidgen/uidgen/worker"
)

// Grace is how long to wait for optional cleanup: the release after a cancelled start, and the
// last log messages.
const Grace = 500 * time.Millisecond

// A Manager holds the state that a generator shares with its renewer, the goroutine that calls
// the worker store. Its methods are safe for concurrent use.
type Manager struct {
	// Fixed by Begin.
	cfg      Config
	clock    *clock
	log      *logger
	wake     chan struct{}      // tells the renewer that a reservation is due
	closing  <-chan struct{}    // closed by stop
	stop     context.CancelFunc // ends the renewer
	released chan error         // the result of the renewer's release; nil without a lease

	// Written by the renewer.
	window                    atomic.Pointer[window]
	renewFailures, leasesLost atomic.Int64
	holder                    holder.Holder

	// Written by the generator.
	wanted    atomic.Int64 // the next tick that callers will need
	usedTicks atomic.Int64 // the IDs that they have taken, divided by the IDs in a tick
	lastUsed  atomic.Int64 // set by Gate.Close
}

// Begin takes a worker ID and, under a lease, reserves its first ticks and starts the renewer.
// ctx bounds only this call. Stop the manager with [Gate.Close] and then [Manager.Wait].
func Begin(ctx context.Context, cfg Config) (*Manager, *Gate, error) {
	r, lifetime, err := newRenewer(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	m := r.manager
	m.log.started(&cfg, r.held, m.clock.Now().UnixMilli())
	if r.held.grant.Lease != nil {
		m.released = make(chan error, 1)
		go func() { m.released <- r.run(lifetime) }()
	}
	m.log.Flush(Grace)
	return m, &Gate{manager: m}, nil
}

// A Past is the ticks of a worker ID that a backfill owns, for good: those from First up to and
// including the tick of Present.
type Past struct {
	Worker, First int64
	Present       time.Time
}

// TakePast takes a worker ID that has never had a holder, from the store's floor to the present.
func TakePast(ctx context.Context, cfg Config) (Past, error) {
	cfg.Request.Unused, cfg.MaxLeadMs = true, NoLeadCap
	present := time.Now() // before the reservation, which reaches past the tick in which it is made
	r, lifetime, err := newRenewer(ctx, cfg)
	if err != nil {
		return Past{}, err
	}
	defer r.manager.log.Flush(Grace)
	defer r.manager.stop()
	window, last := r.manager.window.Load(), cfg.Ticks.At(present.UnixMilli())
	if last >= window.end {
		r.abandon(lifetime)
		return Past{}, errors.New("uid: the clock stepped back while a worker ID was taken; try again")
	}
	_ = r.release(lifetime, last) // if it fails, the longer reservation stands
	return Past{window.worker, window.first, present}, nil
}

// newRenewer returns a renewer that has its first window, and a context that Manager.stop cancels.
func newRenewer(ctx context.Context, cfg Config) (*renewer, context.Context, error) {
	if cfg.Assigner == nil {
		return nil, nil, fmt.Errorf("%w: the assigner is nil; package assigner has Disposable, Leased and File", ErrInvalidConfig)
	}
	m := &Manager{cfg: cfg, wake: make(chan struct{}, 1)}
	ctx = holder.With(ctx, &m.holder)
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.closing, m.stop, m.log = lifetime.Done(), stop, newLogger(cfg.Logger, &m.holder)
	m.clock = newClock(cfg.Now, cfg.MaxClockJump, m.log, m.closing)
	m.holder.Now, m.holder.ReachMs, m.holder.Log = m.clock.Now, cfg.MaxLeadMs+cfg.MaxWait.Milliseconds(), m.log.Logger.Logger

	r := &renewer{manager: m}
	if err := r.start(ctx); err != nil {
		stop()
		m.log.Flush(Grace)
		return nil, nil, err
	}
	return r, lifetime, nil
}

// Wait waits up to timeout for the release that [Gate.Close] started.
func (m *Manager) Wait(timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	var err error
	if m.released != nil {
		select {
		case err = <-m.released:
		case <-time.After(timeout):
			err = fmt.Errorf("no answer within %v: %w", timeout, context.DeadlineExceeded)
		}
	}
	m.log.Flush(min(time.Until(deadline), Grace))
	if err != nil && !errors.Is(err, worker.ErrLeaseLost) {
		return fmt.Errorf("uid: could not release the lease, which is safe and will lapse: %w", err)
	}
	return nil
}

// Now reads the clock. It ignores a recent jump forward; see [Config].MaxClockJump.
func (m *Manager) Now() time.Time { return m.clock.Now() }

// Closing is closed by [Gate.Close].
func (m *Manager) Closing() <-chan struct{} { return m.closing }

// ReportDemand lets the renewer stay ahead of callers. tick is the next one that they will need,
// and usedTicks is the IDs that they have taken, divided by the IDs in a tick. It does not block.
func (m *Manager) ReportDemand(tick, usedTicks, nowMs int64) {
	m.wanted.Store(tick)
	m.usedTicks.Store(usedTicks)
	window := m.window.Load()
	if m.positionMs(nowMs) >= window.renewAtMs {
		select {
		case m.wake <- struct{}{}:
		default:
		}
	}
	m.log.checkTime(&m.cfg.Ticks, window.worker, tick-1, nowMs)
}

// positionMs returns the time that the next ID will have: the clock's, or later if callers have
// run ahead of it.
func (m *Manager) positionMs(nowMs int64) int64 {
	return max(nowMs, m.cfg.Ticks.StartMs(m.wanted.Load()))
}

// Stats are a manager's figures, as uid.Stats describes them.
type Stats struct {
	Worker                     int64
	Lead, Remaining            time.Duration
	ReservedUntil              time.Time
	RenewFailures, LeasesLost  int64
	ClockBackwards, ClockJumps int64
	StoreRollbacks             int64
}

// Stats returns the current figures. lastUsed is the newest tick issued from, or -1.
func (m *Manager) Stats(lastUsed int64, now time.Time) Stats {
	window, end := m.window.Load(), m.cfg.Ticks.End()
	s := Stats{
		Worker:         window.worker,
		Remaining:      max(end.Sub(now), 0),
		ReservedUntil:  window.until,
		RenewFailures:  m.renewFailures.Load(),
		LeasesLost:     m.leasesLost.Load(),
		StoreRollbacks: m.holder.Rollbacks.Load(),
		ClockBackwards: m.clock.backwards.Load(),
		ClockJumps:     m.clock.jumps.Load(),
	}
	if newest := m.cfg.Ticks.Start(lastUsed); lastUsed >= 0 && newest.After(now) {
		s.Lead, s.Remaining = newest.Sub(now), end.Sub(newest)
	}
	return s
}
