package tickgate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/internal/unixms"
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
	released chan error         // the result of the renewer's release; nil if no renewer runs
	leased   bool               // the first grant was a lease

	// Written by the renewer.
	window                    atomic.Pointer[window]
	renewFailures, leasesLost atomic.Int64
	rollbacks                 atomic.Int64
	quarantineEndMs           atomic.Int64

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
	m.log.started(&m.cfg, r.held, m.clock.Now().UnixMilli())
	if m.leased || r.held.grant.Check != nil {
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
	cfg.Request.Unused, cfg.Lead = true, Lead{NoLeadCap, NoLeadCap}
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
		return nil, nil, fmt.Errorf("%w: the assigner is nil; use uidgen.Open, or one of package assigner", ErrInvalidConfig)
	}
	m := &Manager{cfg: cfg, wake: make(chan struct{}, 1)}
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.closing, m.stop, m.log = lifetime.Done(), stop, newLogger(cfg.Logger)
	m.clock = newClock(cfg.Now, cfg.MaxClockJump, m.log, m.closing)
	m.cfg.maxLeadMs = cfg.Lead.OtherMs // never less than a lease allows, so no start is refused too soon

	req := &m.cfg.Request
	req.Now, req.Logger = m.clock.Now, m.log.Logger.Logger
	req.OnRollback = func() { m.rollbacks.Add(1) }
	req.OnQuarantine = func(end time.Time) { m.quarantineEndMs.Store(end.UnixMilli()) }
	if reachMs := cfg.Lead.LeasedMs + cfg.MaxWait.Milliseconds(); reachMs < math.MaxInt64/int64(time.Millisecond) {
		req.Reach = time.Duration(reachMs) * time.Millisecond
	}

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

// Leased reports whether the generator started on a lease.
func (m *Manager) Leased() bool { return m.leased }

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
	QuarantineUntil            time.Time
	Spare                      bool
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
		StoreRollbacks: m.rollbacks.Load(),
		Spare:          window.spare,
		ClockBackwards: m.clock.backwards.Load(),
		ClockJumps:     m.clock.jumps.Load(),
	}
	if endMs := m.quarantineEndMs.Load(); endMs > max(now.UnixMilli(), 0) {
		s.QuarantineUntil = unixms.Time(endMs)
	}
	if newest := m.cfg.Ticks.Start(lastUsed); lastUsed >= 0 && newest.After(now) {
		s.Lead, s.Remaining = newest.Sub(now), end.Sub(newest)
	}
	return s
}
