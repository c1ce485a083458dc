package leaseorders

// The steps of a scenario, and what must hold of their results.

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"testing"
	"time"

	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

const ttl = 10 * time.Minute // the pauses of one run add up to far less

// A name is that of a process. On a server, all compete for worker ID 0 and the spare 1. On any other
// store, A, B and C compete for worker ID 0, and D has worker ID 1.
type name int

const (
	A name = iota
	B
	C
	D
)

func (n name) String() string { return string(rune('A' + n)) }

// A world is a store and its processes. It lives in a synctest bubble.
type world struct {
	assigners [D + 1]*lease.Assigner // they keep nothing from run to run
	ctx       context.Context
	request   worker.Request
	progress
}

// progress is what one run has come to.
type progress struct {
	schedule
	began     time.Time
	processes [D + 1]process

	states      []state // the last is the present one
	writes      int
	late        []write
	incarnation int // zero unless the store is a server
	rollbacks   int // of all processes

	lost    bool
	excused bool // something has happened since the loss that may hide it
}

type process struct {
	name  name
	calls int // to the store, in its present step
	worker.Grant

	floorMs   int64 // a floor that its lease must obey, unless it has had a stale read
	staleRead bool

	from, until time.Time // the time that it may use
	renewedAt   time.Time
	ended       bool // its lease is released or lost

	wentBack bool     // the loss took some of its reservation while its lease was live
	rival    *process // it shares time with this one, and both leases were live
}

func newWorld(t *testing.T) *world {
	w := &world{ctx: t.Context()}
	w.request = worker.Request{MaxID: 1, Layout: "any", Logger: slog.New(slog.DiscardHandler), OnRollback: func() { w.rollbacks++ }}
	for n := range D + 1 {
		a, err := lease.New(link{w, n}, lease.Config{TTL: ttl, Host: n.String()})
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
	w.bound = 0
	w.setUp(s.server)
	w.thread(s.before)(nil)

	var threads []iter.Seq[bool]
	for _, steps := range s.threads {
		threads = append(threads, w.thread(steps))
	}
	w.bound = sched.bound
	w.interleave(threads)

	w.logf("the faults end")
	w.bound = 0
	w.thread(s.after)(nil)
	for range 2 {
		for n := range D + 1 {
			reserve(n, time.Second)(w)
		}
	}
	w.checkAlarm()
}

// setUp makes the write of `uidgen init`.
func (w *world) setUp(server bool) {
	r := lease.Record{ID: lease.LayoutID, Layout: w.request.Layout, Token: "setup1from0to1"}
	if server {
		w.incarnation, r.Port = 1, "seen af63ac4c86019afc until 0" // the hash of "1"
	}
	w.apply(write{next: r})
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
	alarm := w.rollbacks > 0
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
		*p = process{name: n, floorMs: w.floor()}
		began := time.Now()
		grant, err := w.assigners[n].Assign(w.ctx, w.request)
		if w.logf("  %s gets worker ID %d and the error %v", n, grant.ID, err); err != nil {
			return
		}
		p.Grant, p.from, p.until = grant, grant.Lease.Start(), grant.Lease.Start()
		if p.until.UnixMilli() < p.floorMs && !p.staleRead && !p.Spare {
			w.failf("%s starts below the floor", n)
		}
		if w.incarnation > 0 { // a quarantine cannot protect the past, and a generator does not use that
			p.from = later(p.from, began)
		}
	}
}

// reserve asks for time, up to lead past the clock or the lease's start.
func reserve(n name, lead time.Duration) step {
	return func(w *world) {
		p := w.process(n)
		if p.Lease == nil || p.ended {
			return
		}
		w.logf("%s reserves with a lead of %v", n, lead)
		p.calls = 0
		r, began, rollbacks := w.record(p.ID), time.Now(), w.rollbacks
		displaced := p.rival != nil && r.Host == p.rival.name.String() && r.ReservedUntilMs >= p.until.UnixMilli()
		until, err := p.Lease.Reserve(w.ctx, later(began, p.Lease.Start()).Add(lead))
		w.logf("  %s gets the error %v", n, err)

		p.ended = errors.Is(err, worker.ErrLeaseLost)
		if displaced && !w.excused && !p.rival.ended && (err == nil || p.ended && !errors.Is(err, worker.ErrDisplaced)) {
			w.failf("the overlap goes on: %s was not told to stop", n)
		}
		if w.rollbacks > rollbacks && w.faults == 0 && w.floor() < p.until.UnixMilli() {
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
		if q == p || q.Lease == nil || q.ID != p.ID {
			continue
		}
		switch from := later(p.from, q.from); {
		case !from.Before(p.until) || !from.Before(q.until):
		case !w.lost || w.incarnation > 0:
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
		if p.Lease == nil || p.ended {
			return
		}
		w.logf("%s releases", n)
		if end := later(w.began, p.from).Add(used); end.Before(p.until) {
			p.until = end
		}
		p.calls, p.ended = 0, true
		w.logf("  %s gets the error %v", n, p.Lease.Release(w.ctx, p.until))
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
	r.Layout, r.Token = "any", lease.RetiredToken
	w.apply(write{next: r, ttl: 60 * 365 * 24 * time.Hour})
	w.excused = w.lost
}

// lose takes the store back to any of its earlier states, the empty one among them.
func lose(w *world) {
	keep := 1 + w.choose(len(w.states)-1)
	w.logf("the store loses its last %d writes", len(w.states)-keep)
	w.states, w.lost = w.states[:keep], true
	if w.incarnation > 0 {
		restart(w)
	}
	for n := range D + 1 {
		p := w.process(n)
		p.floorMs, p.wentBack = 0, p.live() && w.record(p.ID).ReservedUntilMs < p.until.UnixMilli()
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
