package tenure

// When the keeper takes its steps.

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/uidgen/uidgen/worker"
)

const (
	// startLimit is how long a start goes on trying for its first reservation.
	startLimit = 15 * time.Second

	// lastCall is how much of the reservation is left when the keeper stops heeding a store
	// that asks to be left alone.
	lastCall = 5 * time.Second

	never = math.MaxInt64
)

// start takes the first grant, and returns once it has a term.
func (k *keeper) start(ctx context.Context) error {
	var deadline time.Time
	for failures := 1; ; failures++ {
		if k.held == nil {
			// Assigners retry by themselves.
			if err := k.take(ctx); err != nil || k.held.grant.Lease == nil {
				return err
			}
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(startLimit)
		}
		_, err := k.renew(ctx)
		if err == nil {
			return nil
		}
		if errors.Is(err, worker.ErrLeaseLost) {
			k.held = nil
		}
		wait := max(retryPause(failures), retryAfter(err))
		if isPermanent(err) || time.Until(deadline) < wait {
			k.abandon(ctx)
			return err
		}
		if pause(ctx.Done(), nil, wait); ctx.Err() != nil {
			k.abandon(ctx)
			return withContext(ctx, err)
		}
	}
}

// keep renews and replaces leases until ctx ends, and then releases the last one.
func (k *keeper) keep(ctx context.Context) error {
	t := k.tenure
	for ctx.Err() == nil {
		if wait := k.untilDue(); wait > 0 {
			pause(ctx.Done(), t.nudge, wait)
		} else {
			k.step(ctx)
		}
	}
	return k.release(context.WithoutCancel(ctx), t.lastUsed.Load())
}

// step makes one attempt to renew or to replace the lease.
func (k *keeper) step(ctx context.Context) {
	t, began, before := k.tenure, time.Now(), k.patience
	outage := t.term.Load().outage
	var timedOut bool
	var err error
	if k.held == nil {
		err = k.take(ctx)
	} else {
		timedOut, err = k.renew(ctx)
	}
	switch {
	case ctx.Err() != nil:
	case err == nil:
		if t.term.Load().outage.err == nil {
			k.failures = 0
			t.log.recovered(outage)
		}
		t.cfg.Renewed()
	case errors.Is(err, worker.ErrLeaseLost) && k.lose(err):
	case timedOut && before == quick: // a dead connection, or a store that has become slow; neither is an outage
	default:
		// If the process was paused during the call, the outage is not as old as the call.
		k.fail(err, Later(began, time.Now().Add(-before.limit(t.cfg.MaxWait))))
		if !timedOut {
			k.backOff(ctx, err)
		}
	}
}

// renew is reserve within the keeper's patience, which it adapts.
func (k *keeper) renew(ctx context.Context) (timedOut bool, err error) {
	maxWait := k.tenure.cfg.MaxWait
	attempt, cancel := context.WithTimeout(ctx, k.patience.limit(maxWait))
	defer cancel()
	if err = k.reserve(attempt); err == nil {
		k.patience = patienceFor(k.held.pace.took, maxWait)
	} else if timedOut = attempt.Err() != nil; timedOut {
		k.patience = k.patience.afterTimeout()
	}
	return timedOut, err
}

// lose drops a lease that is lost, and reports whether it had been of use. Losing one
// lease after another at once is a failure.
func (k *keeper) lose(err error) bool {
	p := k.held
	k.held = nil
	if p == nil || p.until.IsZero() {
		return false
	}
	k.tenure.leasesLost.Add(1)
	k.tenure.log.lostLease(p, err)
	return true
}

// fail tells callers and the log of an attempt that failed.
func (k *keeper) fail(err error, began time.Time) {
	t := k.tenure
	k.failures++
	t.renewFailures.Add(1)
	same := *t.term.Load()
	if same.outage.err == nil {
		same.outage.since = began
	}
	same.outage.err = err
	t.term.Store(&same)
	t.cfg.Renewed()
	t.log.failedRenewal(same.until, err)
}

// backOff pauses after a failure. If the store asked for longer, it gets that while the
// reservation lasts.
func (k *keeper) backOff(ctx context.Context, err error) {
	t, asked := k.tenure, time.Now().Add(retryAfter(err))
	pause(ctx.Done(), nil, retryPause(k.failures))
	for ctx.Err() == nil {
		left := t.term.Load().until.Sub(time.UnixMilli(t.positionMs(t.clock.Now().UnixMilli())))
		wait := min(time.Until(asked), max(left, 0)-lastCall)
		if wait <= 0 {
			return
		}
		pause(ctx.Done(), t.nudge, wait)
	}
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

func pause(stop, wake <-chan struct{}, d time.Duration) {
	select {
	case <-stop:
	case <-wake:
	case <-time.After(d):
	}
}
