package leaseorders

// The steps of scenarios whose store gives an incarnation.

import (
	"errors"
	"time"

	"github.com/uidgen/uidgen/worker"
)

// restart gives the server a new incarnation.
func restart(w *world) {
	w.logf("the server restarts")
	w.incarnation++
}

// outlast lets a quarantine and a TTL pass, while every holder renews.
func outlast(w *world) {
	for range 3 {
		time.Sleep(ttl / 2)
		for n := range D + 1 {
			reserve(n, near)(w)
		}
	}
}

// move calls a holder's Check. If that asks for a move, the holder goes on under the name next, as a generator would.
func move(n, next name) step {
	return func(w *world) {
		p, q := w.process(n), w.process(next)
		if p.Check == nil || p.ended {
			return
		}
		w.logf("%s checks", n)
		if p.calls = 0; !errors.Is(p.Check(w.ctx), worker.ErrMove) {
			return
		}
		claim(next)(w)
		if reserve(next, near)(w); q.live() && !q.Spare {
			release(n, time.Since(p.from))(w)
		} else {
			release(next, 0)(w)
		}
	}
}

// atOnce checks that a process which met no fault can use its lease now.
func atOnce(n name) step {
	return func(w *world) {
		if p := w.process(n); w.faults == 0 && p.from.After(time.Now()) {
			w.failf("%s must wait", n)
		}
	}
}

// ordinary checks that a process has a lease, and not of the spare.
func ordinary(n name) step {
	return func(w *world) {
		if p := w.process(n); p.Lease == nil || p.Spare {
			w.failf("%s took a spare, or nothing", n)
		}
	}
}
