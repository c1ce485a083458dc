package uid

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/worker"
)

const (
	// horizon is how much real time a reservation should cover at the present rate.
	horizon = time.Second

	// maxGrowth bounds a span by what was just borrowed, so that a short burst does
	// not reserve hours that a crash would pass on to the next holder.
	maxGrowth = 4

	retryPause = 250 * time.Millisecond

	// grace is how long a start that was called off may take to release its lease.
	grace = 250 * time.Millisecond
)

// A keeper makes all of a holder's calls to the store: first on the constructor's
// goroutine, then on its own. Generators see only the terms that it publishes.
type keeper struct {
	*holder

	grant worker.Grant // zero between a lost lease and its replacement
	held  term         // what grant allows
	lost  bool

	// The last renewal.
	renewed      time.Time // by the real clock
	fromMs, lead int64     // the position then, and how far it led Config.Now
}

// acquire takes a new grant, checks it, and publishes its first term.
func (k *keeper) acquire(ctx context.Context) error {
	if err := errors.Join(ctx.Err(), k.checkClock()); err != nil {
		return err
	}
	layout := k.cfg.Layout
	layout.Epoch = layout.Epoch.UTC()
	g, err := k.assigner.Assign(ctx, worker.Request{MaxID: k.maxWorker, Layout: layout.String()})
	if err != nil {
		return fmt.Errorf("uid: taking a worker ID: %w", err)
	}
	k.grant = g
	if err := k.begin(ctx); err != nil {
		k.abandon(ctx)
		return err
	}
	k.lost = false
	k.warnOfWorker(g)
	return nil
}

func (k *keeper) begin(ctx context.Context) error {
	first, err := k.firstTick(k.grant)
	if err != nil {
		return err
	}
	k.held = term{worker: k.grant.ID, first: first, end: k.ticks, renewAt: never}
	if k.grant.Lease == nil {
		k.publish(k.held)
		return nil
	}
	k.renewed = time.Time{}
	return k.renew(ctx)
}

// run keeps the lease until ctx ends, and then releases it.
func (k *keeper) run(ctx context.Context) error {
	// The keeper must not wait for a log handler, which may be waiting for an ID.
	var logging sync.WaitGroup
	defer logging.Wait()
	warn := func(kind *atomic.Pointer[time.Time], msg string, args ...any) {
		logging.Go(func() { k.warn(kind, time.Minute, msg, args...) })
	}
	for ctx.Err() == nil {
		if wait := k.untilDue(); wait > 0 {
			pause(ctx.Done(), k.nudge, wait)
			continue
		}
		step := k.renew
		if k.lost {
			step = k.acquire
		}
		switch err := step(ctx); {
		case err == nil || ctx.Err() != nil:
		case !k.lost && errors.Is(err, worker.ErrLeaseLost):
			k.leasesLost.Add(1)
			warn(&k.warnings.lost, "uid: lease lost; taking a new worker ID", "worker", k.grant.ID)
			k.grant, k.lost = worker.Grant{}, true
		default:
			k.renewFailures.Add(1)
			t := *k.term.Load()
			t.failure = err
			k.publish(t)
			warn(&k.warnings.renewal, "uid: cannot renew the lease; serving what is reserved", "until", t.until, "error", err)
			pause(ctx.Done(), nil, retryPause)
		}
	}
	return k.release(context.WithoutCancel(ctx), k.lastTick.Load())
}

// untilDue returns how long the store can be left alone if callers stay quiet.
func (k *keeper) untilDue() time.Duration {
	now := k.cfg.Now().UnixMilli()
	if k.lost || k.position(now) >= k.held.renewAt {
		return 0
	}
	wait := time.Hour
	if k.held.renewAt < now+wait.Milliseconds() {
		wait = time.Duration(k.held.renewAt-now) * time.Millisecond
	}
	if k.grant.Lease != nil && k.grant.RenewEvery > 0 {
		wait = min(wait, k.grant.RenewEvery-time.Since(k.renewed))
	}
	return wait
}

// renew reserves time ahead of the position, and only then publishes it.
func (k *keeper) renew(ctx context.Context) error {
	began, now := time.Now(), k.cfg.Now().UnixMilli()
	from := max(k.position(now), k.startMs(k.held.first))
	lead := max(from-k.tickMs-now, 0)

	// Time beyond the permitted lead could not be used, so it is not asked for.
	reach := max(from, min(from+k.forecast(from, lead), now+k.leadMs))
	need := k.start(min(k.tickFrom(reach+max(horizon.Milliseconds(), k.tickMs)), k.ticks))

	// The bound gets the keeper off a dead connection. A short MaxWait is for
	// callers, and must not cut every write short.
	ctx, cancel := context.WithTimeout(ctx, max(k.cfg.MaxWait, defaultMaxWait))
	defer cancel()
	until, err := k.grant.Lease.Reserve(ctx, need)
	if err == nil && until.Before(need) {
		err = fmt.Errorf("the lease gave %s when asked for %s", stamp(until), stamp(need))
	}
	if err != nil {
		return fmt.Errorf("uid: reserving time for worker ID %d: %w", k.grant.ID, err)
	}

	t := &k.held
	if until.After(t.until) {
		t.until = until
	}
	t.end, t.renewAt = k.ticks, never
	if t.until.Before(k.end()) {
		t.end = k.tickAt(t.until.UnixMilli()) // whole ticks only
		t.renewAt = (from + k.startMs(t.end) + 1) / 2
	}
	k.renewed, k.fromMs, k.lead = began, from, lead
	k.publish(*t)
	return nil
}

// forecast returns how many milliseconds callers will borrow within the horizon,
// going by what they borrowed since the last renewal.
func (k *keeper) forecast(from, lead int64) int64 {
	// A clock step moves the position or the lead. Only borrowing moves both.
	borrowed := min(from-k.fromMs, lead-k.lead)
	if k.renewed.IsZero() || borrowed <= 0 {
		return 0
	}
	elapsed := max(time.Since(k.renewed), horizon/maxGrowth)
	return int64(float64(borrowed) * float64(horizon) / float64(elapsed))
}

// abandon releases a grant that was never used. If that fails, the lease lapses.
func (k *keeper) abandon(ctx context.Context) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	_ = k.release(longer, -1)
}

// release gives back the grant's lease, if it has one.
func (k *keeper) release(ctx context.Context, lastTick int64) error {
	lease := k.grant.Lease
	k.grant = worker.Grant{}
	if lease == nil {
		return nil
	}
	used := lease.Start()
	if lastTick >= 0 {
		used = k.start(lastTick + 1)
	}
	ctx, cancel := context.WithTimeout(ctx, k.cfg.MaxWait)
	defer cancel()
	return lease.Release(ctx, used)
}

func pause(stop, wake <-chan struct{}, d time.Duration) {
	select {
	case <-stop:
	case <-wake:
	case <-time.After(d):
	}
}
