package uid

import (
	"container/list"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/uid/internal/tickgate"
)

// A queue holds the callers that wait, in order of arrival. It is guarded by the
// generator's lock.
type queue struct {
	singles, batches list.List    // of *waiter: those that want one ID, and the others
	forSingles       int64        // how many IDs the singles need, counting those dropped for a shard
	length           atomic.Int64 // may be read without the lock
	waitState        waitState
	timer            *time.Timer // serves the queue; nil until a caller first waits
}

// A waitState is what the queue waits for.
type waitState struct {
	refusal tickgate.Refusal
	since   time.Time     // when a tick was last admitted, or the refusal's reason changed
	changed chan struct{} // closed when waiters may have to give up sooner than they thought
}

type waiter struct {
	demand demand
	list   *list.List
	place  *list.Element // nil once it has left the queue
	got    run
	served chan struct{} // closed when got is set
}

func (q *queue) busy() bool { return q.length.Load() > 0 }

func (q *queue) join(d demand) *waiter {
	w := &waiter{demand: d, list: &q.batches, served: make(chan struct{})}
	if d.count == 1 {
		w.list = &q.singles
		q.forSingles += d.shard.Of
	}
	w.place = w.list.PushBack(w)
	q.length.Add(1)
	return w
}

func firstOf(l *list.List) *waiter {
	if l.Len() == 0 {
		return nil
	}
	return l.Front().Value.(*waiter)
}

func (q *queue) give(w *waiter, r run) {
	w.got = r
	close(w.served)
	q.leave(w)
}

func (q *queue) leave(w *waiter) {
	if w.place == nil {
		return
	}
	w.list.Remove(w.place)
	w.place = nil
	if w.list == &q.singles {
		q.forSingles -= w.demand.shard.Of
	}
	if q.length.Add(-1) == 0 {
		q.timer.Stop()
	}
}

// wakeAll makes every waiter read the waitState again.
func (q *queue) wakeAll() {
	if q.waitState.changed != nil {
		close(q.waitState.changed)
	}
	q.waitState.changed = make(chan struct{})
}
