package tenure

// When the keeper takes its steps, and how much it reserves.

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/uidgen/uidgen/worker"
)

const (
	// horizon is how much real time a reservation should cover at the present rate.
	horizon = time.Second

	// maxGrowth bounds a reservation by what was just borrowed, so that a short burst
	// does not reserve hours that a crash would pass on to the next holder.
	maxGrowth = 4

	retryPause = 250 * time.Millisecond

	// startLimit is how long a start goes on trying for its first reservation.
	startLimit = 15 * time.Second

	never = math.MaxInt64
)

// start takes the first grant, and returns once it has a term.
func (k *keeper) start(ctx context.Context) error {
	for deadline := time.Now().Add(startLimit); ; {
		if k.held == nil {
			// Assigners retry by themselves.
			if err := k.take(ctx); err != nil || k.held.grant.Lease == nil {
				return err
			}
		}
		err := k.reserve(ctx)
		if err == nil {
			return nil
		}
		if errors.Is(err, worker.ErrLeaseLost) {
			k.held = nil
		}
		if isPermanent(err) || !time.Now().Before(deadline) {
			k.abandon(ctx)
			return err
		}
		if pause(ctx.Done(), nil, retryPause); ctx.Err() != nil {
			k.abandon(ctx)
			return withContext(ctx, err)
		}
	}
}

// isPermanent reports whether another attempt would fail in the same way. This module's
// stores mark such errors.
func isPermanent(err error) bool {
	var marked interface{ Permanent() bool }
	return errors.Is(err, errShortReservation) || errors.As(err, &marked) && marked.Permanent()
}

// keep renews and replaces leases until ctx ends, and then releases the last one.
func (k *keeper) keep(ctx context.Context) error {
	t := k.tenure
	for ctx.Err() == nil {
		if wait := k.untilDue(); wait > 0 {
			pause(ctx.Done(), t.nudge, wait)
			continue
		}
		step := k.reserve
		if k.held == nil {
			step = k.take
		}
		began := time.Now()
		if err := step(ctx); err != nil && ctx.Err() == nil {
			k.recover(ctx, err, began)
		} else {
			t.cfg.Renewed()
		}
	}
	return k.release(context.WithoutCancel(ctx), t.lastUsed.Load())
}

// recover deals with a step that failed.
func (k *keeper) recover(ctx context.Context, err error, began time.Time) {
	t := k.tenure
	if h := k.held; h != nil && errors.Is(err, worker.ErrLeaseLost) {
		k.held = nil
		if !h.until.IsZero() { // losing one lease after another at once is a failure
			t.leasesLost.Add(1)
			t.log.lostLease(h.grant.ID, err)
			return
		}
	}
	t.renewFailures.Add(1)
	same := *t.term.Load()
	if same.outage.err == nil {
		same.outage.since = began
	}
	same.outage.err = err
	t.term.Store(&same)
	t.cfg.Renewed()
	t.log.failedRenewal(same.until, err)
	pause(ctx.Done(), nil, retryPause)
}

// untilDue returns how long the store can be left alone if callers stay quiet.
func (k *keeper) untilDue() time.Duration {
	t, h := k.tenure, k.held
	if h == nil || h.grant.Lease != nil && h.until.IsZero() {
		return 0
	}
	term, nowMs := t.term.Load(), t.clock.Now().UnixMilli()
	if term.outage.err != nil || t.positionMs(nowMs) >= term.renewAtMs {
		return 0
	}
	wait := time.Hour
	if term.renewAtMs < nowMs+wait.Milliseconds() {
		wait = time.Duration(term.renewAtMs-nowMs) * time.Millisecond
	}
	if h.grant.Lease != nil && h.grant.RenewEvery > 0 {
		wait = min(wait, h.grant.RenewEvery-time.Since(h.pace.at))
	}
	return wait
}

// A pace is how many ticks callers had used up at a moment of real time.
type pace struct {
	at    time.Time
	spent int64
}

// A plan is one request for time.
type plan struct {
	fromMs int64 // how far time has been used
	need   time.Time
	pace   pace
}

// plan returns what to ask for next, given the pace at the last reservation.
func (last pace) plan(t *Tenure, first int64) plan {
	ticks, nowMs := &t.cfg.Ticks, t.clock.Now().UnixMilli()
	p := plan{fromMs: max(t.positionMs(nowMs), ticks.StartMs(first)), pace: pace{time.Now(), t.spent.Load()}}

	// Borrowing is measured in IDs issued against real time, so no clock step can pass for it.
	var forecastMs int64
	if !last.at.IsZero() {
		elapsed := p.pace.at.Sub(last.at)
		borrowedMs := max((p.pace.spent-last.spent)*ticks.TickMs-elapsed.Milliseconds(), 0)
		forecastMs = int64(float64(borrowedMs) * float64(horizon) / float64(max(elapsed, horizon/maxGrowth)))
	}
	// Time beyond the permitted lead could not be used, so it is not asked for.
	reachMs := max(p.fromMs, min(p.fromMs+forecastMs, nowMs+t.cfg.MaxLeadMs))
	p.need = ticks.Start(min(ticks.From(reachMs+max(horizon.Milliseconds(), ticks.TickMs)), ticks.Count))
	return p
}

func pause(stop, wake <-chan struct{}, d time.Duration) {
	select {
	case <-stop:
	case <-wake:
	case <-time.After(d):
	}
}
