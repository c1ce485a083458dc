// Package lease lends worker IDs from any store that can list records, and replace one
// on the condition that it has not changed.
//
// A lease gives a worker ID to one holder at a time. The holder reserves time in the
// [Store] before it issues IDs of that time, and the next holder starts above that
// reservation. So neither a pause nor a wrong clock can repeat an ID.
//
// If the store loses data, as when a backup is restored, each holder whose record went back
// notices at its next renewal. It writes its record back, and raises a floor below which no
// later lease starts. If the store gives a [Record.Incarnation], a process that starts before then is
// safe too: for about two minutes after each change of that, the store is in quarantine, and starts take
// spare worker IDs, which no forgotten lease can have had.
//
// For MySQL, PostgreSQL, Kubernetes and folders, [github.com/uidgen/uidgen.Open] does all of
// this for you. To use a store of your own, implement [Store], check it with package leasetest,
// and give it to [New]. Then set it up, once, with [Assigner.Init].
package lease

// Why two holders of a worker ID never get the same time
//
// Every write is a Swap, which succeeds only on the record as it was last seen. So the
// writes of a record form one sequence, in which each has seen the one before. A write
// that is delayed or sent twice either fails or takes its place in that sequence.
//
//   - claim puts a new token in a record of the assigner's range, and does not lower the
//     reservation. The lease starts at that reservation, or later if the header
//     says so. Each Assign has one random token, and returns one lease at most.
//   - withdraw takes the token of a failed Assign out again, and keeps the reservation.
//   - Reserve writes only while the record has the lease's token, and does not lower the
//     reservation. It grants time only once the store has acknowledged the write.
//   - Release writes only while the record has the lease's token. It sets the
//     reservation to the end of the time that was used, and never below the lease's
//     start. The lease then reserves no more.
//   - Retire replaces the token, and keeps the reservation.
//   - Recover replaces a damaged record by a free one that is reserved up to the new floor.
//
// So on a store that keeps its commits, the stored reservation covers all time that any
// holder has used or may still use, and a new lease starts at or above it. No clock is part
// of this argument. Expiry only guides search.go, which chooses among the records that it
// has listed and the IDs that had none, and any choice would be safe.
//
// On such a store, catchUp in loss.go changes nothing. It reads the record after a conflict and
// before a release. If the record still has the lease's token, the next write is conditional on
// the version that was read. If a later holder has it, the lease ends.
//
// integration/leaseorders checks this argument and that of loss.go, in every order of a few faults.

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// maxWrites ends an update on a store whose List stays behind its Swap.
const maxWrites = 8

// errStuck means that the store answers reads of a record, but not writes.
var errStuck = errors.New("its record may be locked by an open transaction")

// A claimant makes the writes of one call of Assign.
type claimant struct {
	assigner *Assigner
	req      worker.Request
	header   header // as it was read before the claim
	record   Record // what to write, with a new token
	replaced Record // what its last claim found
	unsure   bool   // a write that failed may still have been applied
}

// claim puts the claimant's token in a record that a search has found. It gives [ErrConflict]
// if someone else was first.
func (c *claimant) claim(ctx context.Context, found Record) (Record, error) {
	c.replaced = found
	var failed error // the error of an earlier attempt, whose write may have been applied, or may be later
	return call.Retry(ctx, func(ctx context.Context) (Record, error) {
		if failed != nil {
			stored, err := c.assigner.read(ctx, found.ID)
			switch {
			case err != nil:
				return Record{}, err
			case stored.Version != found.Version && stored.Token != c.record.Token:
				return Record{}, Permanent(ErrConflict)
			case stored.Version == found.Version && errors.Is(failed, context.DeadlineExceeded):
				return Record{}, Permanent(fmt.Errorf("claiming worker ID %d: %w; %w", found.ID, failed, errStuck))
			}
			found = stored // a read does not prove that a write is durable, so write again
		}
		next := c.record
		next.ID, next.ReservedUntilMs = found.ID, max(found.ReservedUntilMs, c.header.startMs(found.ID, c.req))
		claimed, err := c.attempt(ctx, func(ctx context.Context) (Record, error) { return c.assigner.swap(ctx, found, next, c.assigner.ttl) })
		if errors.Is(err, ErrConflict) && failed == nil {
			return Record{}, Permanent(err)
		}
		failed = err
		return claimed, err
	})
}

// attempt lets a claim that is under way finish, for a moment, after ctx has ended. Cut off,
// it could arrive after withdraw has looked, and hold its worker ID for a TTL.
func (c *claimant) attempt(ctx context.Context, write func(context.Context) (Record, error)) (Record, error) {
	if err := ctx.Err(); err != nil {
		return Record{}, err
	}
	longer, cancel := retry.Linger(ctx, claimGrace)
	defer cancel()
	r, err := write(longer)
	c.unsure = c.unsure || !errors.Is(err, ErrConflict)
	if ended := ctx.Err(); ended != nil && !errors.Is(err, ended) {
		err = ended
	}
	return r, err
}

// withdraw frees the records that a failed Assign has claimed. If that fails, they expire.
func (c *claimant) withdraw(ctx context.Context) {
	for page, err := range c.assigner.pages(ctx, c.header.ids.first, c.header.ids.last()) {
		if err != nil {
			return
		}
		for _, r := range page {
			if free := r; r.Token == c.record.Token {
				free.Token = ""
				_, _ = c.assigner.swap(ctx, r, free, c.assigner.ttl)
			}
		}
	}
}

// A recordLease is the [worker.Lease] of a record that was claimed.
type recordLease struct {
	assigner *Assigner
	req      worker.Request
	header   header // as it was read after the claim
	id       int64
	startMs  int64

	mu       sync.Mutex
	record   Record // as last seen; it always has this lease's token
	outdated bool   // record may not be the stored one, so a read should come first
	lost     error
	released bool

	// These serve loss.go.
	history
	ackedAt  time.Time // no later than the last acknowledged write, so the lease lasts a TTL from here
	reach    time.Time // the end of the reservation that the last Reserve asked for
	reachAt  time.Time // when that Reserve was called
	floorDue bool      // a loss is proven, and the floor is not raised yet

	grantedMs int64 // the end of the time that the holder was last told it may use
	lapsed    bool  // the lease had expired before a later write, and resume has not passed since
}

// lease returns the lease of the claimed record r. began is a time before the claim was sent.
func (c *claimant) lease(ctx context.Context, r Record, began time.Time) (*recordLease, error) {
	a := c.assigner
	// The store may have lost data since its header was read, and have a new floor or a new incarnation.
	h, err := a.headerFor(ctx, c.req, nil)
	if err != nil {
		return nil, err
	}
	startMs := h.startMs(r.ID, c.req)
	if startMs > max(r.ReservedUntilMs, latestStartMs(c.req)) || !h.ids.has(r.ID) {
		return nil, fmt.Errorf("%w has changed its floor, its range or its server during this start", uid.ErrStore)
	}
	l := &recordLease{assigner: a, req: c.req, header: h, id: r.ID, startMs: max(r.ReservedUntilMs, startMs), history: history{earlier: c.replaced.Expires}, reachAt: began}
	l.reach = unixms.Time(max(l.startMs, began.UnixMilli())).Add(a.ttl)
	l.grantedMs = l.startMs
	l.acknowledge(r, began)
	return l, nil
}

func (l *recordLease) Start() time.Time { return unixms.Time(l.startMs) }

func (l *recordLease) Reserve(ctx context.Context, need time.Time) (time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released {
		return time.Time{}, fmt.Errorf("%w: it was released", worker.ErrLeaseLost)
	}
	l.reach, l.reachAt = need.Add(l.assigner.ttl), time.Now()
	// An earlier call may have run out of time there. A store that was emptied since must still be mended.
	if err := l.resume(ctx); err != nil && !errors.Is(err, ErrNotSetUp) {
		return time.Time{}, err
	}
	err := l.update(ctx, func(r *Record) {
		r.ReservedUntilMs = max(r.ReservedUntilMs, l.startMs, unixms.Ceil(l.reach))
		if l.backMs > 0 && r.ReservedUntilMs == l.backMs {
			r.ReservedUntilMs++ // or judge would take this write for a write-back, and so for a loss
		}
	})
	if err == nil {
		err = l.resume(ctx)
	}
	if err != nil {
		return time.Time{}, err
	}
	l.grantedMs = l.ackedMs
	return unixms.Time(l.grantedMs), nil
}

func (l *recordLease) Release(ctx context.Context, used time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released {
		return nil
	}
	return l.release(ctx, unixms.Ceil(used))
}

func (l *recordLease) release(ctx context.Context, usedMs int64) error {
	l.released = true // even if the write fails, since it may yet arrive
	l.outdated = true // look for a loss now: once the release is sent, a lower record proves nothing
	err := l.update(ctx, func(r *Record) {
		r.Token, r.ReservedUntilMs, l.releaseSent = "", max(l.startMs, usedMs), true
	})
	if errors.Is(err, worker.ErrLeaseLost) {
		return nil // there is nothing left to give back
	}
	return err
}

// update changes the record, as long as it has this lease's token. If ctx ends halfway, as on a
// slow store, the next call goes on from there.
func (l *recordLease) update(ctx context.Context, change func(*Record)) error {
	for writes := 1; ; writes++ {
		err := l.catchUp(ctx)
		if err == nil {
			next, sent := l.record, time.Now()
			change(&next)
			if next, err = l.write(ctx, l.record, next); err == nil {
				l.lapsed = l.lapsed || !l.live()
				l.acknowledge(next, sent)
				return nil
			}
			// A conflict need not mean another holder: a write of ours that seemed to fail may
			// have arrived, or a cluster's node may lag. A write that took long to fail has
			// likely arrived, and reading first then saves a slow call.
			l.outdated = errors.Is(err, ErrConflict) || time.Since(sent) > time.Second
		}
		if !errors.Is(err, ErrConflict) || writes == maxWrites {
			return fmt.Errorf("lease: updating worker ID %d in %s: %w", l.record.ID, l.assigner.name, err)
		}
	}
}

func (l *recordLease) write(ctx context.Context, old, next Record) (Record, error) {
	l.sentMs = max(l.sentMs, next.ReservedUntilMs)
	written, err := l.assigner.swap(ctx, old, next, l.assigner.ttl)
	if !errors.Is(err, ErrConflict) {
		l.askedMs = max(l.askedMs, next.ReservedUntilMs)
	}
	return written, err
}

func (l *recordLease) acknowledge(r Record, sent time.Time) {
	l.record, l.ackedMs, l.ackedAt, l.backMs = r, r.ReservedUntilMs, sent, 0
	l.askedMs = max(l.askedMs, l.ackedMs)
}

// swap writes next in place of old, and returns it with its new version.
func (a *Assigner) swap(ctx context.Context, old, next Record, ttl time.Duration) (_ Record, err error) {
	next = Record{ID: next.ID, Layout: next.Layout, Token: next.Token, ReservedUntilMs: next.ReservedUntilMs, Host: next.Host, Port: next.Port}
	next.Version, err = call.Once(ctx, func(ctx context.Context) (string, error) { return a.store.Swap(ctx, old, next, ttl) })
	return next, err
}
