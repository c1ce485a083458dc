package tenure

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/internal/tenure/holder"
	"github.com/uidgen/uidgen/worker"
)

// Grace is how long to wait for work that is merely good to finish: the release after a
// start that was called off, and the last log messages.
const Grace = 500 * time.Millisecond

// A Tenure is what a generator and its keeper share. Its methods are safe for concurrent use.
type Tenure struct {
	// Fixed by Begin.
	cfg      Config
	clock    *clock
	log      *logger
	nudge    chan struct{}      // tells the keeper that a reservation is due
	closing  <-chan struct{}    // closed by stop
	stop     context.CancelFunc // ends the keeper
	released chan error         // the result of the keeper's release; nil without a lease

	// Written by the keeper.
	term                      atomic.Pointer[term]
	renewFailures, leasesLost atomic.Int64
	holder                    holder.Holder

	// Written by the generator.
	wanted   atomic.Int64 // the next tick that callers will need
	spent    atomic.Int64 // how many ticks' worth of IDs they have had
	lastUsed atomic.Int64 // set by Gate.Close
}

// Begin takes a worker ID and, under a lease, reserves its first ticks and starts the keeper.
// ctx bounds only this call. End the tenure with [Gate.Close] and then [Tenure.Wait].
func Begin(ctx context.Context, cfg Config) (*Tenure, *Gate, error) {
	k, life, err := newKeeper(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	t := k.tenure
	t.log.started(&cfg, k.held, t.clock.Now().UnixMilli())
	if k.held.grant.Lease != nil {
		t.released = make(chan error, 1)
		go func() { t.released <- k.keep(life) }()
	}
	t.log.Flush(Grace)
	return t, &Gate{tenure: t}, nil
}

// TakePast takes a worker ID that has never had a holder, and returns it with the present.
// The caller owns that ID's ticks up to and including the present one, for good.
func TakePast(ctx context.Context, cfg Config) (workerID int64, present time.Time, err error) {
	cfg.Request.Unused, cfg.MaxLeadMs = true, NoLeadCap
	present = time.Now() // before the reservation, which reaches past the tick in which it is made
	k, life, err := newKeeper(ctx, cfg)
	if err != nil {
		return 0, time.Time{}, err
	}
	defer k.tenure.log.Flush(Grace)
	defer k.tenure.stop()
	term, last := k.tenure.term.Load(), cfg.Ticks.At(present.UnixMilli())
	if last >= term.end {
		k.abandon(life)
		return 0, time.Time{}, errors.New("uid: the clock stepped back while a worker ID was taken; try again")
	}
	_ = k.release(life, last) // if it fails, the longer reservation stands
	return term.worker, present, nil
}

// newKeeper returns a keeper that has its first term, and the context that stop ends.
func newKeeper(ctx context.Context, cfg Config) (*keeper, context.Context, error) {
	if cfg.Assigner == nil {
		return nil, nil, fmt.Errorf("%w: the assigner is nil; package assigner has Disposable, Leased and File", ErrInvalidConfig)
	}
	t := &Tenure{cfg: cfg, nudge: make(chan struct{}, 1)}
	ctx = holder.With(ctx, &t.holder)
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	t.closing, t.stop, t.log = life.Done(), stop, newLogger(cfg.Logger, &t.holder)
	t.clock = newClock(cfg.Now, cfg.MaxClockJump, t.log, t.closing)
	t.holder.Now, t.holder.ReachMs, t.holder.Log = t.clock.Now, cfg.MaxLeadMs+cfg.MaxWait.Milliseconds(), t.log.Logger.Logger

	k := &keeper{tenure: t}
	if err := k.start(ctx); err != nil {
		stop()
		t.log.Flush(Grace)
		return nil, nil, err
	}
	return k, life, nil
}

// Wait waits, with that much patience, for the release that [Gate.Close] started.
func (t *Tenure) Wait(patience time.Duration) error {
	deadline := time.Now().Add(patience)
	var err error
	if t.released != nil {
		select {
		case err = <-t.released:
		case <-time.After(patience):
			err = fmt.Errorf("no answer within %v: %w", patience, context.DeadlineExceeded)
		}
	}
	t.log.Flush(min(time.Until(deadline), Grace))
	if err != nil && !errors.Is(err, worker.ErrLeaseLost) {
		return fmt.Errorf("uid: could not release the lease, which is safe and will lapse: %w", err)
	}
	return nil
}

// Now reads the clock. A jump that is not believed yet is left out.
func (t *Tenure) Now() time.Time { return t.clock.Now() }

// Closing is closed by [Gate.Close].
func (t *Tenure) Closing() <-chan struct{} { return t.closing }

// Want reports the next tick that callers will need, and how many ticks' worth of IDs
// they have had, so that the keeper can stay ahead of them. It does not block.
func (t *Tenure) Want(tick, spent, nowMs int64) {
	t.wanted.Store(tick)
	t.spent.Store(spent)
	term := t.term.Load()
	if t.positionMs(nowMs) >= term.renewAtMs {
		select {
		case t.nudge <- struct{}{}:
		default:
		}
	}
	t.log.checkTime(&t.cfg.Ticks, term.worker, tick-1, nowMs)
}

// positionMs is how far time has been used up, by the clock or by callers.
func (t *Tenure) positionMs(nowMs int64) int64 {
	return max(nowMs, t.cfg.Ticks.StartMs(t.wanted.Load()))
}

// Stats are a tenure's figures, as uid.Stats describes them.
type Stats struct {
	Worker                     int64
	Lead, Remaining            time.Duration
	ReservedUntil              time.Time
	RenewFailures, LeasesLost  int64
	ClockBackwards, ClockJumps int64
	StoreRollbacks             int64
}

// Stats returns the current figures. lastUsed is the newest tick issued from, or -1.
func (t *Tenure) Stats(lastUsed int64, now time.Time) Stats {
	term, end := t.term.Load(), t.cfg.Ticks.End()
	s := Stats{
		Worker:         term.worker,
		Remaining:      max(end.Sub(now), 0),
		ReservedUntil:  term.until,
		RenewFailures:  t.renewFailures.Load(),
		LeasesLost:     t.leasesLost.Load(),
		StoreRollbacks: t.holder.Rollbacks.Load(),
		ClockBackwards: t.clock.backwards.Load(),
		ClockJumps:     t.clock.jumps.Load(),
	}
	if newest := t.cfg.Ticks.Start(lastUsed); lastUsed >= 0 && newest.After(now) {
		s.Lead, s.Remaining = newest.Sub(now), end.Sub(newest)
	}
	return s
}
