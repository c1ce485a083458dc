package uid

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/worker"
)

// A holder holds a worker ID for either generator. It takes the grant, says which
// ticks may be used under it, keeps a lease alive and gives it back.
type holder struct {
	scale
	cfg      Config
	assigner worker.Assigner
	leadMs   int64 // how far a tick's start may lead the clock; zero: no borrowing
	warnings warnings

	term   atomic.Pointer[term] // replaced by the keeper
	wanted atomic.Int64         // the next tick that callers will need; the generator's to write
	nudge  chan struct{}        // tells the keeper that a renewal is due

	closing  <-chan struct{}    // closed by stop
	stop     context.CancelFunc // ends the keeper and wakes waiting callers
	lastTick atomic.Int64       // the last tick issued from, or -1; set before stop
	released chan error         // the keeper's last word; nil without a lease

	renewFailures, leasesLost atomic.Int64
}

// A term says which ticks may be used. It is immutable, and what it allowed stays
// allowed after it is superseded, even if the lease is lost.
type term struct {
	worker     int64
	first, end int64 // the ticks from first to before end

	until      time.Time     // the reservation; zero without a lease
	renewAt    int64         // the position, in Unix ms, at which to reserve more
	failure    error         // why the last renewal failed
	superseded chan struct{} // closed when a newer term is out
}

const (
	noLeadCap = math.MaxInt64 / 2 // leaves room to add instants
	never     = math.MaxInt64
)

// hold takes a worker ID and, under a lease, reserves its first ticks.
func hold(ctx context.Context, a worker.Assigner, cfg Config, leadMs int64) (*holder, error) {
	if a == nil {
		return nil, invalidConfig("the assigner is nil; package assigner has Disposable, Leased and File")
	}
	s, err := cfg.Layout.scale()
	if err != nil {
		return nil, err
	}
	h := &holder{scale: s, cfg: cfg, assigner: a, leadMs: leadMs, nudge: make(chan struct{}, 1)}
	k := &keeper{holder: h}
	if err := k.acquire(ctx); err != nil {
		return nil, err
	}
	ctx, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	h.closing = ctx.Done()
	if k.grant.Lease != nil {
		h.released = make(chan error, 1)
		go func() { h.released <- k.run(ctx) }()
	}
	return h, nil
}

// checkClock refuses a clock outside the layout.
func (h *holder) checkClock() error {
	switch now := h.cfg.Now(); {
	case now.Before(h.cfg.Layout.Epoch):
		return invalidConfig("Layout.Epoch is %s, but the clock reads %s; want an epoch in the past",
			stamp(h.cfg.Layout.Epoch), stamp(now))
	case !now.Before(h.end()):
		return h.errEnded()
	}
	return nil
}

// firstTick checks a grant and returns the first tick that may be used under it.
func (h *holder) firstTick(g worker.Grant) (int64, error) {
	now := h.cfg.Now().UnixMilli()
	first := max(h.tickAt(now), 0)
	switch {
	case g.Disposable && g.Lease != nil:
		return 0, invalidConfig("the grant of worker ID %d is both disposable and leased; want one or the other", g.ID)
	case g.Disposable && g.ID > h.maxWorker:
		return 0, fmt.Errorf("%w: disposable ID %d is past the layout's largest, %d; reuse IDs through leases (assigner.NewLeased)",
			worker.ErrExhausted, g.ID, h.maxWorker)
	case g.ID < 0 || g.ID > h.maxWorker:
		return 0, invalidConfig("the worker ID is %d; want 0 to %d", g.ID, h.maxWorker)
	case g.RenewEvery < 0:
		return 0, invalidConfig("Grant.RenewEvery is %v; want zero or more", g.RenewEvery)
	case g.Lease != nil:
		// Rounded up: a tick that began even a nanosecond before Start is not ours.
		first = max(first, h.tickFrom(g.Lease.Start().Add(time.Millisecond-1).UnixMilli()))
	case !g.Disposable && h.leadMs > 0:
		return 0, invalidConfig("worker ID %d is fixed, so a restart would repeat borrowed time; "+
			"use a Disposable, Leased or File assigner, or NewDefault", g.ID)
	case !g.Disposable:
		first++ // an earlier process may have used the current tick
	}

	if first >= h.ticks {
		return 0, h.errEnded()
	}
	if usable := h.startMs(first) - h.leadMs; g.Lease != nil && usable-now > h.cfg.MaxWait.Milliseconds() {
		return 0, fmt.Errorf("%w: ID %d becomes usable at %s, in %v; start then, or allow more MaxWait or lead",
			worker.ErrExhausted, g.ID, stamp(time.UnixMilli(usable).UTC()), time.UnixMilli(usable).Sub(time.UnixMilli(now)))
	}
	return first, nil
}

// publish makes t the current term, and wakes those who wait for one.
func (h *holder) publish(t term) {
	t.superseded = make(chan struct{})
	if old := h.term.Swap(&t); old != nil {
		close(old.superseded)
	}
}

// want reports the next tick that callers will need, so that the keeper can stay
// ahead of them. Generators call it under their lock.
func (h *holder) want(tick, nowMs int64) {
	if tick > h.wanted.Load() {
		h.wanted.Store(tick)
	}
	if h.position(nowMs) >= h.term.Load().renewAt {
		signal(h.nudge)
	}
}

// position is how far time has been used up, by the clock or by callers.
func (h *holder) position(nowMs int64) int64 { return max(nowMs, h.startMs(h.wanted.Load())) }

// close ends the hold, and waits for the store with that much patience. No ID was
// or will be issued after lastTick.
func (h *holder) close(lastTick int64, patience time.Duration) error {
	h.lastTick.Store(lastTick)
	h.stop()
	if h.released == nil {
		return nil
	}
	var err error
	select {
	case err = <-h.released:
	case <-time.After(patience):
		err = fmt.Errorf("no answer within %v: %w", patience, context.DeadlineExceeded)
	}
	if err != nil && !errors.Is(err, worker.ErrLeaseLost) {
		return fmt.Errorf("uid: could not release the lease, which is safe and will lapse: %w", err)
	}
	return nil
}

// stats returns the figures that both generators have. lastTick is the newest
// tick issued from, or -1.
func (h *holder) stats(lastTick int64) Stats {
	t, now := h.term.Load(), h.cfg.Now()
	s := Stats{
		Worker:        t.worker,
		MaxWorker:     h.maxWorker,
		Remaining:     max(h.end().Sub(now), 0),
		ReservedUntil: t.until,
		RenewFailures: h.renewFailures.Load(),
		LeasesLost:    h.leasesLost.Load(),
	}
	if newest := h.start(lastTick); lastTick >= 0 && newest.After(now) {
		s.Lead, s.Remaining = newest.Sub(now), h.end().Sub(newest)
	}
	return s
}

// signal wakes the goroutine that reads c, unless a wake-up is pending already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
