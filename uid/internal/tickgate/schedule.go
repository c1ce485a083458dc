package tickgate

// When the renewer calls the store, and what it does after a failure.

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/worker"
)

const (
	// When only retryAfterMargin of the reservation is left, the renewer calls the store even if
	// that has asked for a longer pause.
	retryAfterMargin = 5 * time.Second

	never = math.MaxInt64
)

// start takes the first grant, and returns once it has a window.
func (r *renewer) start(ctx context.Context) error {
	_, err := retry.Await(ctx, r.manager.cfg.Request.Logger, func(ctx context.Context) (none struct{}, _ error) {
		if r.held == nil {
			if err := r.take(ctx); err != nil || r.held.grant.Lease == nil {
				return none, err
			}
		}
		_, err := r.renew(ctx)
		if errors.Is(err, worker.ErrLeaseLost) {
			r.held = nil
		}
		if err == nil || retry.IsPermanent(err) || errors.Is(err, errShortReservation) {
			return none, err
		}
		return none, retry.Unavailable(err)
	})
	if err != nil {
		r.abandon(ctx)
	}
	return err
}

// run renews, checks and replaces grants until ctx ends, and then releases the last one.
func (r *renewer) run(ctx context.Context) error {
	m := r.manager
	for ctx.Err() == nil {
		switch step, check := r.untilDue(), r.untilCheck(); {
		case step <= 0:
			r.step(ctx)
		case check <= 0:
			r.check(ctx)
		default:
			pause(ctx.Done(), m.wake, min(step, check))
		}
	}
	return r.release(context.WithoutCancel(ctx), m.lastUsed.Load())
}

// check calls Grant.Check, and does what that asks for.
func (r *renewer) check(ctx context.Context) {
	h := r.held
	bounded, cancel := context.WithTimeout(ctx, minTimeouts[longTimeout])
	defer cancel()
	switch err := h.grant.Check(bounded); {
	case errors.Is(err, worker.ErrDisplaced):
		r.closeWindow()
		r.manager.log.event("lost", h, r.manager.cfg.Ticks.Start(r.manager.cfg.Admitted()+1))
		r.held = nil
	case errors.Is(err, worker.ErrMove):
		r.move(ctx)
	}
	h.checkedAt = time.Now()
}

// untilCheck returns how long it is until Grant.Check is due.
func (r *renewer) untilCheck() time.Duration {
	if h := r.held; h != nil && h.grant.Check != nil && h.grant.RenewEvery > 0 {
		return h.grant.RenewEvery - time.Since(h.checkedAt)
	}
	return never
}

// step makes one attempt to renew or to replace the lease.
func (r *renewer) step(ctx context.Context) {
	m, began, before := r.manager, time.Now(), r.timeoutLevel
	outage := m.window.Load().outage
	var timedOut bool
	var err error
	if r.held == nil {
		err = r.take(ctx)
	} else {
		timedOut, err = r.renew(ctx)
	}
	if errors.Is(err, worker.ErrDisplaced) {
		r.closeWindow()
	}
	switch {
	case ctx.Err() != nil:
	case err == nil:
		if m.window.Load().outage.err == nil {
			r.failures = 0
			m.log.recovered(outage)
		}
		m.cfg.Renewed()
	case errors.Is(err, worker.ErrLeaseLost) && r.dropLost(err):
	case timedOut && before == shortTimeout: // not an outage yet: try again at once, with a longer timeout
	default:
		// The outage began at most one timeout ago. If the call is older, the process was paused.
		r.recordFailure(err, Later(began, time.Now().Add(-before.duration(m.cfg.MaxWait))))
		if !timedOut {
			r.backOff(ctx, err)
		}
	}
}

// renew calls reserve with a timeout, and picks the next timeout by how the call went.
func (r *renewer) renew(ctx context.Context) (timedOut bool, err error) {
	maxWait := r.manager.cfg.MaxWait
	attempt, cancel := context.WithTimeout(ctx, r.timeoutLevel.duration(maxWait))
	defer cancel()
	if err = r.reserve(attempt); err == nil {
		r.timeoutLevel = timeoutLevelFor(r.held.sample.took, maxWait)
	} else if timedOut = attempt.Err() != nil; timedOut {
		r.timeoutLevel = r.timeoutLevel.afterTimeout()
	}
	return timedOut, err
}

// closeWindow stops the generator from using the time that it had reserved.
func (r *renewer) closeWindow() {
	closed := *r.manager.window.Load()
	closed.end, closed.renewAtMs = closed.first, 0
	r.manager.window.Store(&closed)
	r.manager.cfg.Displaced()
}

// dropLost drops a lease that is lost, and reports whether it had been of use. Losing one
// lease after another at once is a failure.
func (r *renewer) dropLost(err error) bool {
	h := r.held
	r.held = nil
	if h == nil || h.until.IsZero() {
		return false
	}
	r.manager.leasesLost.Add(1)
	r.manager.log.lostLease(h, err)
	return true
}

// recordFailure counts and logs a failed attempt, and publishes it for the callers that wait.
func (r *renewer) recordFailure(err error, began time.Time) {
	m := r.manager
	r.failures++
	m.renewFailures.Add(1)
	same := *m.window.Load()
	if same.outage.err == nil {
		same.outage.since = began
	}
	same.outage.err = err
	m.window.Store(&same)
	m.cfg.Renewed()
	m.log.failedRenewal(same.until, err)
}

// backOff pauses after a failure. If the store asked for a longer pause, backOff waits for that
// too, unless the reservation is about to run out.
func (r *renewer) backOff(ctx context.Context, err error) {
	m, asked := r.manager, time.Now().Add(retry.After(err))
	pause(ctx.Done(), nil, retry.Backoff(r.failures))
	for ctx.Err() == nil {
		left := m.window.Load().until.Sub(time.UnixMilli(m.positionMs(m.clock.Now().UnixMilli())))
		wait := min(time.Until(asked), max(left, 0)-retryAfterMargin)
		if wait <= 0 {
			return
		}
		pause(ctx.Done(), m.wake, wait)
	}
}

// untilDue returns how long it is until the next call to the store. Demand can make that sooner.
func (r *renewer) untilDue() time.Duration {
	m, h := r.manager, r.held
	if h == nil || h.grant.Lease != nil && h.until.IsZero() {
		return 0
	}
	window, nowMs := m.window.Load(), m.clock.Now().UnixMilli()
	if window.outage.err != nil || m.positionMs(nowMs) >= window.renewAtMs {
		return 0
	}
	wait := time.Hour
	if window.renewAtMs < nowMs+wait.Milliseconds() {
		wait = time.Duration(window.renewAtMs-nowMs) * time.Millisecond
	}
	if h.grant.Lease != nil && h.grant.RenewEvery > 0 {
		wait = min(wait, h.grant.RenewEvery-time.Since(h.sample.at))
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
