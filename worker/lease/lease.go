// Package lease lends worker IDs from any store that can list records, and replace one
// on the condition that it has not changed.
//
// A lease gives a worker ID to one holder at a time. The holder reserves time in the
// [Store] before it issues IDs of that time, and the next holder starts above that
// reservation. So neither a pause nor a wrong clock can repeat an ID.
//
// To use a store of your own, implement [Store], check it with package leasetest, and
// give it to [New].
package lease

// Why two holders of a worker ID never get the same time
//
// Every write is a Swap, which succeeds only on the record as it was last seen. So the
// writes of a record form one sequence, in which each has seen the one before. A write
// that is delayed either fails or takes its place in that sequence. There are four
// kinds, and all are in this file:
//
//   - claim puts a new token in the record, and does not lower the reservation. The
//     lease starts at that reservation. Each Assign has one random token, and returns
//     one lease at most.
//   - mint is a claim that creates the record, and fails if the worker ID has one.
//   - Reserve writes only while the record has the lease's token, and does not lower the
//     reservation. It grants time only once the store has acknowledged the write.
//   - Release writes only while the record has the lease's token. It sets the
//     reservation to the end of the time that was used, and never below the lease's
//     start. The lease then reserves no more.
//
// So the stored reservation covers all time that any holder has used or may still use,
// and a new lease starts at or above it, as long as no record is deleted or rolled back.
//
// No clock is part of this argument. Expiry only guides search.go, which chooses the
// record to claim, and any choice would be safe.

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker"
)

// maxWrites ends an update on a store whose List stays behind its Swap.
const maxWrites = 8

// claim takes the record found for the claimant, which has a new token and the earliest
// start that it accepts. It gives [ErrConflict] if someone else was first.
func (a *Assigner) claim(ctx context.Context, found, claimant Record) (Record, error) {
	unsure := false // an earlier attempt may have been written, or may yet be
	return storekit.Retry(ctx, func(ctx context.Context) (Record, error) {
		if unsure {
			stored, err := a.read(ctx, found.ID)
			if err != nil {
				return Record{}, err
			}
			if stored.Version != found.Version && stored.Token != claimant.Token {
				return Record{}, Permanent(ErrConflict)
			}
			found = stored // a read does not prove that a write is durable, so write again
		}
		next := claimant
		next.ID, next.ReservedUntilMs = found.ID, max(found.ReservedUntilMs, claimant.ReservedUntilMs)
		claimed, err := a.swap(ctx, found, next)
		if errors.Is(err, ErrConflict) && !unsure {
			return Record{}, Permanent(err)
		}
		unsure = true
		return claimed, err
	})
}

// mint gives the claimant a new ID from the store's counter, up to last. Nobody has held a
// new ID, so there is no reservation to keep.
func (a *Assigner) mint(ctx context.Context, claimant Record, last int64) (Record, error) {
	return call(ctx, func(ctx context.Context) (r Record, err error) {
		r = claimant
		r.ID, r.Version, err = a.minter.Mint(ctx, r, a.ttl, last)
		return r, err
	})
}

// A recordLease is the [worker.Lease] of a record that was claimed.
type recordLease struct {
	assigner *Assigner
	startMs  int64

	mu       sync.Mutex
	record   Record // as last seen; it always has this lease's token
	released bool
}

func (l *recordLease) Start() time.Time { return time.UnixMilli(l.startMs).UTC() }

func (l *recordLease) Reserve(ctx context.Context, need time.Time) (time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released {
		return time.Time{}, fmt.Errorf("%w: it was released", worker.ErrLeaseLost)
	}
	written, err := l.update(ctx, func(r *Record) {
		r.ReservedUntilMs = max(r.ReservedUntilMs, unixms.Ceil(need.Add(l.assigner.ttl)))
	})
	if err != nil {
		return time.Time{}, err
	}
	l.record = written
	return time.UnixMilli(written.ReservedUntilMs).UTC(), nil
}

func (l *recordLease) Release(ctx context.Context, used time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.released = true // even if the write fails, since it may yet arrive
	_, err := l.update(ctx, func(r *Record) {
		r.Token, r.ReservedUntilMs = "", max(l.startMs, unixms.Ceil(used))
	})
	if errors.Is(err, worker.ErrLeaseLost) {
		return nil // there is nothing left to give back
	}
	return err
}

// update changes the record, provided that it still has this lease's token. It does not
// retry after an error other than a conflict: a generator does so, on a schedule of its own.
func (l *recordLease) update(ctx context.Context, change func(*Record)) (Record, error) {
	write := func() (Record, error) {
		next := l.record
		change(&next)
		return l.assigner.swap(ctx, l.record, next)
	}
	written, err := write()
	for writes := 1; errors.Is(err, ErrConflict) && writes < maxWrites; writes++ {
		// That need not be another holder: a write of ours that seemed to fail may have
		// arrived, or a cluster's node may lag behind our last one.
		if err = l.reread(ctx); err == nil {
			written, err = write()
		}
	}
	if err != nil {
		return Record{}, fmt.Errorf("lease: updating worker ID %d in %s: %w", l.record.ID, l.assigner.name, err)
	}
	return written, nil
}

// reread adopts the stored record if it still has this lease's token.
func (l *recordLease) reread(ctx context.Context) error {
	stored, err := l.assigner.read(ctx, l.record.ID)
	switch {
	case err != nil:
		return err
	case stored.Version == "":
		return fmt.Errorf("%w: its record was deleted, and its reservation with it; "+
			"IDs can repeat until the store is recovered as the manual says", worker.ErrLeaseLost)
	case stored.Token != l.record.Token:
		return fmt.Errorf("%w: it has passed to another holder", worker.ErrLeaseLost)
	}
	l.record = stored
	return nil
}

// swap writes next in place of old, and returns it with its new version.
func (a *Assigner) swap(ctx context.Context, old, next Record) (_ Record, err error) {
	next.Version, next.Expires, next.Expired = "", time.Time{}, false
	next.Version, err = call(ctx, func(ctx context.Context) (string, error) { return a.store.Swap(ctx, old, next, a.ttl) })
	return next, err
}

// call makes one call to the store. An answer that comes after the context has ended does
// not count: PostgreSQL reports a commit as done when its wait for a standby is cancelled.
func call[T any](ctx context.Context, f func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, storekit.CallTimeout)
	defer cancel()
	v, err := f(ctx)
	if err == nil {
		err = ctx.Err()
	}
	return v, err
}
