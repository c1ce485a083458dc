package uid

// How callers wait for IDs, in both generators.
//
// A caller that gets no ID joins the queue. Whoever takes the generator's lock and finds IDs
// again hands them to the queue before taking any for itself. So a waiter does not race with
// callers that came later. One timer watches the clock for the whole queue, and a waiter wakes
// only when it is served or may have to give up.
//
// Why no two waiters get the same ID
//
// All their IDs come from source.draw, which takes a run out of the ring for good. A batch gets
// a whole run. For the waiters that want one ID, serve cuts a run into pieces that do not overlap:
// each waiter's piece is as long as its number of shards, and it gets the one ID in that piece
// that is of its shard. IDs that are left over are dropped, and never put back.

import (
	"context"
	"time"

	"github.com/uidgen/uidgen/internal/sharding"
	"github.com/uidgen/uidgen/uid/internal/tickgate"
)

const (
	// clockPoll is the timer's longest pause, so that the queue notices a clock that is set forward.
	clockPoll = 100 * time.Millisecond

	// A waiter whose onTimeout returned nil waits at least askEvery times the queue's length before
	// it calls that again. So the whole queue repeats such calls 1,000 times a second at most.
	askEvery = time.Millisecond
)

// A demand asks for at least one ID and at most count. If it names a shard, count is 1.
type demand struct {
	count int64
	shard sharding.Shard
}

func (c *core) takeOneOrWait(ctx context.Context, s sharding.Shard) (ID, error) {
	r, err := c.takeOrWait(ctx, demand{1, s})
	return ID(r.first), err
}

// takeOrWait returns the IDs that d asks for. If there are none now, it waits in the queue.
func (c *core) takeOrWait(ctx context.Context, d demand) (run, error) {
	r, w, seen := c.takeOrJoin(d)
	if w == nil {
		return r, nil
	}
	defer func() {
		c.lock()
		defer c.mu.Unlock()
		c.queue.leave(w)
	}()
	if err := c.await(ctx, w, seen); err != nil {
		return run{}, err
	}
	return w.got, nil
}

// takeOrJoin returns either IDs or a place in the queue.
func (c *core) takeOrJoin(d demand) (run, *waiter, waitState) {
	c.lock()
	defer c.mu.Unlock()
	if c.queue.busy() {
		c.serve()
	}
	if !c.queue.busy() {
		r, refusal := c.tryTake(d)
		if r.count > 0 {
			return r, nil, waitState{}
		}
		c.setWaitState(refusal)
	}
	return run{}, c.queue.join(d), c.queue.waitState
}

// tryTake takes what d asks for without waiting, or says why it cannot. The lock is held.
func (c *core) tryTake(d demand) (run, tickgate.Refusal) {
	if d.shard == sharding.All {
		return c.source.draw(d.count)
	}
	for { // a run at the end of a tick may be too short to have an ID of the shard
		r, refusal := c.source.draw(d.shard.Of)
		if r.count == 0 {
			return r, refusal
		}
		if skip := d.shard.Gap(r.first); skip < r.count {
			return run{r.first + skip, 1}, refusal
		}
	}
}

func (c *core) lockAndServe() {
	c.lock()
	defer c.mu.Unlock()
	c.serve()
}

// serve hands out IDs until the queue is empty, or the source refuses. The lock is held.
func (c *core) serve() {
	q := &c.queue
	for w := firstOf(&q.singles); w != nil; w = firstOf(&q.singles) {
		// Draw for all these waiters at once. Between several draws, the fast path could take IDs first.
		r, refusal := c.source.draw(max(q.forSingles, w.demand.shard.Of)) // forSingles may have overflowed
		if r.count == 0 {
			c.setWaitState(refusal)
			return
		}
		for ; w != nil && r.count > 0; w = firstOf(&q.singles) {
			s := w.demand.shard
			if skip := s.Gap(r.first); skip < r.count {
				q.give(w, run{r.first + skip, 1})
			}
			r = run{r.first + s.Of, r.count - s.Of}
		}
	}
	// Batches share a tick equally. One that needs more joins the queue again, at its end.
	share := max((c.packer.maxSeq+1)/int64(max(q.batches.Len(), 1)), 1)
	for w := firstOf(&q.batches); w != nil; w = firstOf(&q.batches) {
		r, refusal := c.source.draw(min(w.demand.count, share))
		if r.count == 0 {
			c.setWaitState(refusal)
			return
		}
		q.give(w, r)
	}
}

// setWaitState notes what the queue waits for, and sets the timer. The lock is held.
func (c *core) setWaitState(s tickgate.Refusal) {
	q := &c.queue
	if !s.Continues(q.waitState.refusal) {
		q.waitState.since = time.Now()
	}
	if was := q.waitState.refusal; s.Differs(was) || c.source.clockTimeout(s) < c.source.clockTimeout(was) {
		q.wakeAll()
	}
	q.waitState.refusal = s

	if q.timer == nil {
		q.timer = time.AfterFunc(pollDelay(s), c.lockAndServe)
	} else {
		q.timer.Reset(pollDelay(s))
	}
}

func pollDelay(s tickgate.Refusal) time.Duration {
	if s.Reason == tickgate.ForClock {
		return min(s.Wait, clockPoll)
	}
	return clockPoll
}

// await returns when w has been served, or has given up.
func (c *core) await(ctx context.Context, w *waiter, h waitState) error {
	joined, reason := time.Now(), h.refusal.Reason
	var askAgainAt time.Time // after onTimeout returned nil: when to ask it again
	for ; h.refusal.Reason != tickgate.None; h = c.recheck(w) {
		if err := ctx.Err(); err != nil {
			return h.refusal.Interrupted(err)
		}
		if h.refusal.Reason != reason {
			reason, askAgainAt = h.refusal.Reason, time.Time{}
		}
		var deadline time.Time
		var again time.Duration
		switch began := tickgate.Later(joined, h.since); reason { // each admitted tick restarts the timeout
		case tickgate.ForClock:
			// After a large step back, the wait for the tick is long, but the clock may be corrected
			// meanwhile. So onTimeout is asked again within a tick or MaxWait.
			deadline, again = began.Add(c.source.clockTimeout(h.refusal)), min(h.refusal.Wait, max(c.layout.tick(), c.maxWait))
		case tickgate.ForStore:
			deadline, again = c.manager.StoreDeadline(h.refusal, began), c.maxWait
		default:
			return c.manager.Err(h.refusal)
		}
		if deadline = tickgate.Later(deadline, askAgainAt); !time.Now().Before(deadline) {
			if err := c.source.onTimeout(h.refusal); err != nil {
				return err
			}
			askAgainAt = time.Now().Add(max(again, time.Duration(c.queue.length.Load())*askEvery))
			deadline = askAgainAt
		}
		select {
		case <-w.served:
			return nil
		case <-ctx.Done():
		case <-h.changed:
		case <-time.After(time.Until(deadline)):
		}
	}
	return nil
}

// recheck serves the queue, and returns what w still waits for, if anything.
func (c *core) recheck(w *waiter) waitState {
	c.lock()
	defer c.mu.Unlock()
	if c.serve(); w.place == nil {
		return waitState{}
	}
	return c.queue.waitState
}
