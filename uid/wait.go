package uid

// How callers wait for IDs, in both generators.
//
// A caller that gets no ID joins the queue. Whoever next finds a tick open, under the
// generator's lock, hands its IDs to the queue before taking any. So a waiter does not
// race with those who came later.

import (
	"container/list"
	"context"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/internal/tenure"
)

// A source is the part of waiting in which the generators differ.
type source interface {
	// draw takes 1 to n IDs without waiting, or says why it cannot. The lock is held.
	draw(n int64) (run, tenure.Stall)

	// clockPatience is how long a caller waits for the clock before it is overdue.
	clockPatience(tenure.Stall) time.Duration

	// overdue returns the error for a caller whose patience has ended, or nil if it
	// should wait on. No lock is held.
	overdue(tenure.Stall) error
}

// A queue holds *waiter values, in order of arrival.
type queue struct {
	singles, batches list.List
	length           atomic.Int64 // may be read without the lock
}

type waiter struct {
	want   int64
	cause  tenure.Stall // what the queue waited for when it joined
	list   *list.List
	place  *list.Element // nil once it has left the queue
	got    run
	served chan struct{} // closed when got is set
}

func (q *queue) busy() bool { return q.length.Load() > 0 }

func (q *queue) join(want int64, cause tenure.Stall) *waiter {
	w := &waiter{want: want, cause: cause, list: &q.batches, served: make(chan struct{})}
	if want == 1 {
		w.list = &q.singles
	}
	w.place = w.list.PushBack(w)
	q.length.Add(1)
	return w
}

func (q *queue) leave(w *waiter) {
	if w.place != nil {
		w.list.Remove(w.place)
		w.place = nil
		q.length.Add(-1)
	}
}

// give hands a run to the first waiter of a list.
func (q *queue) give(l *list.List, r run) {
	w := l.Front().Value.(*waiter)
	w.got = r
	close(w.served)
	q.leave(w)
}

// serve hands out IDs until the queue is empty, or the source stalls. The lock is held.
func (c *core) serve() tenure.Stall {
	q := &c.queue
	for q.singles.Len() > 0 {
		r, stall := c.source.draw(int64(q.singles.Len()))
		if r.count == 0 {
			return stall
		}
		for i := range r.count {
			q.give(&q.singles, run{r.first + i, 1})
		}
	}
	// A batch that wants more than its share comes back, behind those that got nothing.
	share := max((c.scale.maxSeq+1)/int64(max(q.batches.Len(), 1)), 1)
	for q.batches.Len() > 0 {
		r, stall := c.source.draw(min(q.batches.Front().Value.(*waiter).want, share))
		if r.count == 0 {
			return stall
		}
		q.give(&q.batches, r)
	}
	return tenure.Stall{}
}

// obtain returns 1 to n IDs, and waits for its turn if it must.
func (c *core) obtain(ctx context.Context, n int64) (run, error) {
	r, w := c.drawOrJoin(n)
	if w == nil {
		return r, nil
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.queue.leave(w)
	}()
	if err := c.await(ctx, w); err != nil {
		return run{}, err
	}
	return w.got, nil
}

// drawOrJoin returns either IDs or a place in the queue.
func (c *core) drawOrJoin(n int64) (run, *waiter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queue.busy() {
		if stall := c.serve(); stall.Reason != tenure.None {
			return run{}, c.queue.join(n, stall)
		}
	}
	r, stall := c.source.draw(n)
	if r.count == 0 {
		return r, c.queue.join(n, stall)
	}
	return r, nil
}

// await returns when w has been served, or has given up.
func (c *core) await(ctx context.Context, w *waiter) error {
	var (
		current tenure.Stall // the wait begins anew whenever the queue moves, or its reason changes
		began   time.Time
		excused time.Time // after overdue returned nil: when to ask it again
	)
	for stall := w.cause; stall.Reason != tenure.None; stall = c.retry(w) {
		if !stall.Continues(current) {
			current, began, excused = stall, time.Now(), time.Time{}
		}
		var deadline time.Time
		var again time.Duration
		switch stall.Reason {
		case tenure.ForClock:
			deadline, again = began.Add(c.source.clockPatience(stall)), stall.Wait
		case tenure.ForStore:
			deadline, again = c.tenure.StoreDeadline(stall, began), c.maxWait
		default:
			return c.tenure.Err(stall)
		}
		if !excused.IsZero() {
			deadline = excused
		}
		if !time.Now().Before(deadline) {
			if err := c.source.overdue(stall); err != nil {
				return err
			}
			excused = time.Now().Add(again)
			deadline = excused
		}
		if err := c.tenure.Sleep(ctx, stall, deadline, w.served); err != nil {
			return err
		}
	}
	return nil
}

// retry serves the queue, and returns what w still waits for, if anything.
func (c *core) retry(w *waiter) tenure.Stall {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.place != nil {
		if stall := c.serve(); w.place != nil {
			return stall
		}
	}
	return tenure.Stall{}
}
