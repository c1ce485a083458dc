package interleave

// What the threads of a scenario can do, and what must hold of the results.

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/integration/interleave/sched"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

type op string

const (
	next    op = "Next"
	inShard op = "NextInShard" // shard 0 of 2
	fill    op = "Fill"        // three IDs
	local   op = "Local.Next"  // on the thread's own handle
	shut    op = "Close"
	stats   op = "Stats" // it takes the lock
	refill  op = "a background refill"
	timer   op = "the timer fires, if it is set"

	tick    op = "the clock moves on"
	jump    op = "the clock jumps a minute ahead"
	jumpOut op = "the clock jumps past the layout's end"
	back    op = "the clock comes back"
)

type generator interface {
	uid.Generator
	NextInShard(ctx context.Context, shard, shards int) (uid.ID, error)
}

// A world is one generator and all that it has returned. It lives in a synctest bubble,
// where time passes only when a thread sleeps or waits.
type world struct {
	gen    generator
	layout uid.Layout
	skew   atomic.Int64 // of a cached generator's clock

	handles []*uid.Local
	onTime  bool // no ID may be of a past tick

	ids             []uid.ID
	newest          uid.ID // of those that were not a Local's
	closing, closed bool
	released        time.Time
}

// run is the program that sched explores.
func (s scenario) run() {
	// Worker 0 starts in tick 0, so that the first run holds the 0 that must not be issued.
	w := &world{layout: uid.Layout{TimeBits: 30, WorkerBits: 4, SeqBits: s.seqBits, Epoch: time.Now()}}
	if err := w.open(s); err != nil {
		panic(err)
	}
	w.thread(s.before)()
	w.onTime = !s.cached || s.timed && !sched.TimerSet && !slices.Contains(slices.Concat(s.threads...), tick)
	var threads []func()
	for _, ops := range s.threads {
		threads = append(threads, w.thread(ops))
	}
	sched.Go(threads...)

	if s.timed { // whatever was lent, a timer must take it back
		w.thread([]op{tick, tick, tick, timer})()
		w.onTime = true
		for _, handle := range w.handles {
			w.take(new(uid.ID), one(handle.Next))
		}
		w.thread([]op{next})()
	}
	w.thread([]op{shut, next})()
	for _, id := range w.ids {
		if !w.parts(id).Time.Before(w.released) {
			sched.Failf("the release does not cover ID %d", id)
		}
	}
}

func (w *world) open(s scenario) (err error) {
	quiet := slog.New(slog.DiscardHandler)
	if !s.cached { // with the system's clock, or it would have no fast path
		w.gen, err = uid.NewDefault(context.Background(), w, uid.Config{Layout: w.layout, Logger: quiet, MaxWait: time.Millisecond})
		return err
	}
	cfg := uid.CachedConfig{Layout: w.layout, Logger: quiet, BoostPower: 1, PaddingFactor: 25, MaxLead: 100 * 365 * 24 * time.Hour}
	if !s.timed {
		cfg.ScheduleInterval, cfg.Now = -1, func() time.Time { return time.Now().Add(time.Duration(w.skew.Load())) }
	}
	w.gen, err = uid.NewCached(context.Background(), w, cfg)
	return err
}

func (w *world) thread(ops []op) func() {
	return func() {
		var handle *uid.Local
		if cached, ok := w.gen.(*uid.CachedGenerator); ok {
			handle = cached.Local()
		}
		if slices.Contains(ops, local) {
			w.handles = append(w.handles, handle)
		}
		var own uid.ID // the thread's newest from its handle
		for i, o := range ops {
			if i > 0 {
				sched.Step() // so that a call can begin after any other has returned
			}
			sched.Logf("%s", o)
			switch o {
			case next:
				w.take(&w.newest, one(w.gen.Next))
			case local:
				w.take(&own, one(handle.Next))
			case inShard:
				w.take(&w.newest, one(w.nextInShard))
			case fill:
				w.take(&w.newest, w.fill)
			case shut:
				w.close()
			case refill:
				sched.Background()
			case stats:
				w.gen.Stats()
			case timer:
				if sched.TimerSet {
					sched.TimerSet = false
					sched.Timer()
				}
			case tick:
				time.Sleep(1250 * time.Millisecond)
			case jump:
				w.skew.Store(int64(time.Minute))
			case jumpOut:
				w.skew.Store(int64(time.Until(w.layout.End())))
			case back:
				w.skew.Store(0)
			}
		}
	}
}

// take makes a call and checks its IDs, which must lie above what newest held when it began.
func (w *world) take(newest *uid.ID, call func() ([]uid.ID, error)) {
	previous, closed, began := *newest, w.closed, time.Now()
	ids, err := call()
	if err != nil {
		if sched.Logf("returns %q", err); !w.closing || !errors.Is(err, uid.ErrClosed) {
			sched.Failf("a call failed: %v", err)
		}
		return
	}
	sched.Logf("returns %d", ids)
	_, neverLeads := w.gen.(*uid.DefaultGenerator)
	for _, id := range ids {
		switch p := w.parts(id); {
		case id <= 0 || p.Worker != 0:
			sched.Failf("ID %d is outside the worker's runs", id)
		case slices.Contains(w.ids, id):
			sched.Failf("ID %d came twice", id)
		case id < previous:
			sched.Failf("ID %d is out of order, after %d", id, previous)
		case closed:
			sched.Failf("ID %d came after Close", id)
		case neverLeads && p.Time.After(time.Now()):
			sched.Failf("ID %d is ahead of the clock", id)
		case w.onTime && began.Sub(p.Time) > 1100*time.Millisecond:
			sched.Failf("ID %d is of a past tick", id)
		}
		w.ids, previous, *newest = append(w.ids, id), id, max(*newest, id)
	}
}

func one(call func() (uid.ID, error)) func() ([]uid.ID, error) {
	return func() ([]uid.ID, error) {
		id, err := call()
		return []uid.ID{id}, err
	}
}

func (w *world) nextInShard() (uid.ID, error) {
	id, err := w.gen.NextInShard(context.Background(), 0, 2)
	if err == nil && id%2 != 0 {
		sched.Failf("ID %d is not in its shard", id)
	}
	return id, err
}

func (w *world) fill() ([]uid.ID, error) {
	ids := make([]uid.ID, 3)
	return ids, w.gen.Fill(context.Background(), ids)
}

func (w *world) close() {
	w.closing = true
	if err := w.gen.Close(); err != nil {
		sched.Failf("Close failed: %v", err)
	}
	w.closed = true
}

func (w *world) parts(id uid.ID) uid.Parts {
	p, _ := w.layout.Decompose(id) // it fails only below zero, which take reports
	return p
}

// The world is also the worker store. It reserves all of time at once, so that the generator's
// renewer, which is no thread of the schedule, has nothing to do but the release.

func (w *world) Assign(context.Context, worker.Request) (worker.Grant, error) {
	return worker.Grant{ID: 0, Lease: w, Host: "here"}, nil // looking the host up would take longer than a run
}

func (w *world) Start() time.Time { return w.layout.Epoch }

func (w *world) Reserve(context.Context, time.Time) (time.Time, error) { return w.layout.End(), nil }

func (w *world) Release(_ context.Context, used time.Time) error {
	w.released = used
	return nil
}
