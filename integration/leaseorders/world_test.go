package leaseorders

// The steps of a scenario, and what must hold of their results.

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"testing"
	"time"

	"github.com/uidgen/uidgen/internal/holder"
	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

const ttl = 10 * time.Minute // the pauses of one run add up to far less

// A name is that of a process. A, B and C compete for worker ID 0, and D has worker ID 1.
type name int

const (
	A name = iota
	B
	C
	D
)

func (n name) String() string  { return string(rune('A' + n)) }
func (n name) workerID() int64 { return int64(n / D) }

// A world is a store and its processes. It lives in a synctest bubble.
type world struct {
	assigners [D + 1]*lease.Assigner // they keep nothing from run to run
	ctx       context.Context
	holder    holder.Holder // counts the rollbacks of all processes
	progress
}

// progress is what one run has come to.
type progress struct {
	schedule
	began     time.Time
	processes [D + 1]process

	states []state // the last is the present one
	writes int
	late   []write

	lost    bool
	excused bool // something has happened since the loss that may hide it
}

type process struct {
	name  name
	calls int // to the store, in its present step
	lease worker.Lease

	floorMs   int64 // a floor that its lease must obey, unless it has had a stale read
	staleRead bool

	until     time.Time // the end of the time that it may use
	renewedAt time.Time
	ended     bool // its lease is released or lost

	wentBack bool     // the loss took some of its reservation while its lease was live
	rival    *process // it shares time with this one, and both leases were live
}

func newWorld(t *testing.T) *world {
	w := &world{holder: holder.Holder{Now: time.Now, ReachMs: 1 << 62}}
	w.ctx = holder.With(context.Background(), &w.holder)
	w.holder.Log = slog.New(slog.DiscardHandler)
	for n := range D + 1 {
		a, err := lease.New(link{w, n}, lease.Config{TTL: ttl, FirstID: n.workerID(), Count: 1, Host: n.String(), Logger: w.holder.Log})
		if err != nil {
			t.Fatal(err)
		}
		w.assigners[n] = a
	}
	return w
}

func (w *world) process(n name) *process {
	w.processes[n].name = n
	return &w.processes[n]
}

func (p *process) live() bool { return !p.ended && time.Since(p.renewedAt) < ttl }

// run plays the scenario once. Only its threads meet faults.
func (w *world) run(s scenario, sched schedule) {
	alignClock()
	w.progress = progress{schedule: sched, began: time.Now(), states: append(w.states[:0], state{})}
	w.holder.Rollbacks.Store(0)
	w.bound = 0
	w.thread(s.before)(nil)

	var threads []iter.Seq[bool]
	for _, steps := range s.threads {
		threads = append(threads, w.thread(steps))
	}
	w.bound = sched.bound
	w.interleave(threads)

	w.logf("the faults end")
	w.bound = 0
	for range 2 {
		for n := range D + 1 {
			reserve(n, time.Second)(w)
		}
	}
	w.checkAlarm()
}

func (w *world) thread(steps []step) iter.Seq[bool] {
	return func(yield func(bool) bool) {
		w.yield = yield
		for i, step := range steps {
			if i > 0 {
				w.pause(true)
			}
			step(w)
		}
	}
}

func (w *world) checkAlarm() {
	alarm := w.holder.Rollbacks.Load() > 0
	if !w.lost && (alarm || w.floor() > 0) {
		w.failf("a false alarm")
	}
	for _, p := range w.processes {
		switch {
		case w.excused:
		case (p.rival != nil || p.wentBack && !p.staleRead) && !alarm:
			w.failf("a missed alarm")
		case p.rival != nil && p.live() && p.rival.live():
			w.failf("the overlap goes on: %s and %s both have their leases", p.name, p.rival.name)
		}
	}
}

type step func(*world)

// claim asks for a lease. If that fails, the process's later steps do nothing.
func claim(n name) step {
	return func(w *world) {
		w.logf("%s claims", n)
		p := w.process(n)
		p.calls, p.floorMs = 0, w.floor()
		grant, err := w.assigners[n].Assign(w.ctx, worker.Request{MaxID: 1, Layout: "any"})
		if w.logf("  %s gets the error %v", n, err); err != nil {
			return
		}
		p.lease, p.until = grant.Lease, grant.Lease.Start()
		if p.until.UnixMilli() < p.floorMs && !p.staleRead {
			w.failf("%s starts below the floor", n)
		}
	}
}

// reserve asks for time, up to lead past the clock or the lease's start.
func reserve(n name, lead time.Duration) step {
	return func(w *world) {
		p := w.process(n)
		if p.lease == nil || p.ended {
			return
		}
		w.logf("%s reserves with a lead of %v", n, lead)
		p.calls = 0
		r, began, rollbacks := w.record(n.workerID()), time.Now(), w.holder.Rollbacks.Load()
		displaced := p.rival != nil && r.Host == p.rival.name.String() && r.ReservedUntilMs >= p.until.UnixMilli()
		until, err := p.lease.Reserve(w.ctx, later(began, p.lease.Start()).Add(lead))
		w.logf("  %s gets the error %v", n, err)

		p.ended = errors.Is(err, worker.ErrLeaseLost)
		if displaced && !w.excused && !p.rival.ended && (err == nil || p.ended && !errors.Is(err, worker.ErrDisplaced)) {
			w.failf("the overlap goes on: %s was not told to stop", n)
		}
		if w.holder.Rollbacks.Load() > rollbacks && w.faults == 0 && w.floor() < p.until.UnixMilli() {
			w.failf("the floor does not cover %s's time", n)
		}
		if err == nil {
			p.until, p.renewedAt = later(p.until, until), began
			w.checkOverlap(p)
		}
	}
}

func (w *world) checkOverlap(p *process) {
	for n := range D + 1 {
		q := w.process(n)
		if q == p || q.lease == nil || n.workerID() != p.name.workerID() {
			continue
		}
		switch from := later(p.lease.Start(), q.lease.Start()); {
		case !from.Before(p.until) || !from.Before(q.until):
		case !w.lost:
			w.failf("%s and %s share time", p.name, q.name)
		case q.live():
			p.rival, q.rival = q, p
		}
	}
}

// release gives the lease back, after it has used so much of its time.
func release(n name, used time.Duration) step {
	return func(w *world) {
		p := w.process(n)
		if p.lease == nil || p.ended {
			return
		}
		w.logf("%s releases", n)
		if end := later(w.began, p.lease.Start()).Add(used); end.Before(p.until) {
			p.until = end
		}
		p.calls, p.ended = 0, true
		w.logf("  %s gets the error %v", n, p.lease.Release(w.ctx, p.until))
		w.excused = w.excused || w.lost && w.faults > 0 // a release looks for a loss only once
	}
}

// expire lets a TTL pass, so that a silent holder's worker ID can be taken over.
func expire(w *world) {
	w.logf("a TTL passes")
	time.Sleep(ttl + 2*time.Second)
	w.excused = w.lost
}

// retire makes the write of `uidgen retire 0`.
func retire(w *world) {
	w.logf("worker ID 0 is retired")
	r := w.record(0)
	r.Layout, r.Token = "any", storekit.RetiredToken
	w.apply(write{next: r, ttl: 60 * 365 * 24 * time.Hour})
	w.excused = w.lost
}

// lose takes the store back to any of its earlier states, the empty one among them.
func lose(w *world) {
	keep := 1 + w.choose(len(w.states)-1)
	w.logf("the store loses its last %d writes", len(w.states)-keep)
	w.states, w.lost = w.states[:keep], true
	for n := range D + 1 {
		p := w.process(n)
		p.floorMs, p.wentBack = 0, p.live() && w.record(n.workerID()).ReservedUntilMs < p.until.UnixMilli()
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
