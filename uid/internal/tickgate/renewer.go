package tickgate

// The renewer's steps. All calls to the store, and all windows, are made here.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker"
)

var errShortReservation = errors.New("the lease gave less than was asked")

// A renewer takes, renews and releases a generator's worker ID. One goroutine uses it at a time:
// first the caller of [Begin], and then the one that Begin starts.
type renewer struct {
	manager *Manager
	held    *heldGrant // nil between a lost lease and the next grant

	// These play no part in uniqueness.
	timeoutLevel timeoutLevel
	failures     int // in a row
}

// A heldGrant is what the renewer knows of one grant.
type heldGrant struct {
	grant  worker.Grant
	first  int64     // the first tick that may be used
	need   time.Time // the most that was asked for
	until  time.Time // the most that was granted; zero before the first reservation
	sample sample
	from   time.Time // for the log: when its IDs begin

	checkedAt time.Time // when Grant.Check last returned; at first, when the grant was made
}

// take asks for a worker ID. If that is leased, take publishes no window; reserve does.
func (r *renewer) take(ctx context.Context) error {
	m, cfg := r.manager, &r.manager.cfg
	if err := errors.Join(ctx.Err(), cfg.checkTime(m.clock.Now())); err != nil {
		return err
	}
	grant, err := cfg.Assigner.Assign(ctx, cfg.Request)
	if err != nil {
		return fmt.Errorf("uid: taking a worker ID: %w", err)
	}

	if m.window.Load() == nil && grant.Lease != nil { // the generator has not started, so nothing reads these yet
		m.leased, cfg.maxLeadMs = true, cfg.Lead.LeasedMs
	}
	now, first := m.clock.Now(), cfg.FirstTick
	switch {
	case grant.Lease != nil && cfg.Request.Unused && grant.Lease.Start().Equal(time.Unix(0, 0)):
		// Nothing is reserved, and the store has no floor. That holds before 1970 too.
	case grant.Lease != nil:
		// Rounded up: a tick that began even a nanosecond before Start is not ours.
		first = max(first, cfg.Ticks.From(unixms.Ceil(grant.Lease.Start())))
	case !grant.Disposable:
		first = max(first, cfg.Ticks.At(now.UnixMilli())+1) // an earlier process may have used the present tick
	}
	r.held = &heldGrant{grant: grant, first: first, checkedAt: time.Now(), from: cfg.Ticks.Start(max(first, cfg.Ticks.At(now.UnixMilli())))}
	if cfg.Request.Unused {
		r.held.from = cfg.Ticks.Start(first)
	}
	r.timeoutLevel = max(r.timeoutLevel, longTimeout) // the connection has just worked, so it is not dead
	if err := cfg.checkGrant(grant, first, now); err != nil {
		r.abandon(ctx)
		return err
	}
	if grant.Lease == nil {
		m.window.Store(&window{worker: grant.ID, first: first, end: cfg.Ticks.Count, renewAtMs: never})
		m.log.event("taken", r.held, time.Time{})
	}
	return nil
}

// reserve asks the store for more time, and publishes it only once it has been granted.
func (r *renewer) reserve(ctx context.Context) error {
	m, ticks, h := r.manager, &r.manager.cfg.Ticks, r.held
	plan := h.sample.plan(m, h.first)
	h.need = Later(h.need, plan.need) // never ask for less than before: a store may save need as it is

	until, err := h.grant.Lease.Reserve(ctx, h.need)
	if err == nil && until.Before(h.need) {
		err = fmt.Errorf("%w: %s when asked for %s", errShortReservation, stamp(until), stamp(h.need))
	}
	if err != nil {
		return fmt.Errorf("uid: reserving time for worker ID %d: %w", h.grant.ID, err)
	}

	if h.until.IsZero() {
		defer m.log.event("taken", h, until)
	}
	h.until, h.sample = Later(h.until, until), plan.granted(until)
	next := window{worker: h.grant.ID, first: h.first, end: ticks.Count, spare: h.grant.Spare, until: h.until, renewAtMs: never}
	if h.until.Before(ticks.End()) {
		next.end = ticks.At(h.until.UnixMilli()) // rounded down, to whole ticks
		next.renewAtMs = (plan.fromMs + ticks.StartMs(next.end) + 1) / 2
	}
	m.window.Store(&next)
	return nil
}

// move replaces a spare worker ID by an ordinary one. The spare serves until the new one has a
// window, so callers never wait. If anything fails, the holder keeps the spare.
func (r *renewer) move(ctx context.Context) {
	m, spare := r.manager, r.held
	bounded, cancel := context.WithTimeout(ctx, minTimeouts[longTimeout])
	defer cancel()
	r.held = nil
	err := r.take(bounded)
	usable := err == nil && r.held.grant.Lease != nil && !r.held.grant.Spare && r.held.first <= m.cfg.Ticks.At(m.clock.Now().UnixMilli())+1
	if !usable || r.reserve(bounded) != nil {
		r.abandon(ctx)
		r.held = spare
		return
	}
	next := r.held
	r.held = spare
	_ = r.release(context.WithoutCancel(ctx), m.cfg.Admitted()) // if it fails, the longer reservation stands
	r.held = next
	m.cfg.Renewed()
}

// release gives the lease back, if there is one. lastUsed is the last tick that was or will be
// used, or -1 for none.
func (r *renewer) release(ctx context.Context, lastUsed int64) error {
	h := r.held
	r.held = nil
	if h == nil || h.grant.Lease == nil {
		return nil
	}
	// Never give back time before Start, which earlier holders may have used. lastUsed can be
	// that early, if it dates from this generator's previous lease.
	used := h.grant.Lease.Start()
	if lastUsed >= 0 {
		used = Later(used, r.manager.cfg.Ticks.Start(lastUsed+1))
	}
	ctx, cancel := context.WithTimeout(ctx, r.manager.cfg.MaxWait)
	defer cancel()
	err := h.grant.Lease.Release(ctx, used)
	switch {
	case h.until.IsZero(): // it was never in use
	case err == nil:
		r.manager.log.event("given back", h, Later(used, h.from))
	default:
		r.manager.log.event("left to expire", h, Later(used, h.from))
	}
	return err
}

// abandon releases a grant under which no ID was issued. If that fails, the lease will expire.
func (r *renewer) abandon(ctx context.Context) {
	longer, cancel := retry.Linger(ctx, Grace)
	defer cancel()
	_ = r.release(longer, -1)
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
