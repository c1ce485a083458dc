package mysqlstore

// Disposable worker IDs and leases can get in each other's way. Each kind of start looks
// at the other's table, if it may: it needs no right there, and the table need not exist.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

const (
	// A leased store with fewer than fewIDs new worker IDs left is short of them.
	fewIDs = 10_000

	// lookWait bounds a read that a start can do without.
	lookWait = 2 * time.Second
)

// A leaseView is what a disposable start sees of the lease table. Its layout is empty if it sees nothing.
type leaseView struct {
	layout, setup string
	floorMs       int64
	leased        bool  // the start's worker ID has a lease
	unread        error // why the table was not read, unless it is missing or the user has no right on it
}

// lookAtLeases fails only if the caller's time runs out, and then says what it was waiting for.
func (s *Store) lookAtLeases(ctx context.Context, id int64) (v leaseView, err error) {
	err = s.look(ctx, func(ctx context.Context, c *session) error {
		return c.QueryRowContext(ctx, "SELECT LAYOUT, COALESCE(TOKEN, ''), RESERVED_UNTIL_MS, EXISTS (SELECT 1 FROM "+s.leases.quoted()+
			" WHERE WORKER_ID = ?) FROM "+s.leases.quoted()+" WHERE WORKER_ID = ?", id, lease.LayoutID).Scan(&v.layout, &v.setup, &v.floorMs, &v.leased)
	})
	if err != nil && ctx.Err() != nil {
		return v, fmt.Errorf("reading %s: %w", s.leases, err)
	}
	v.unread = err
	return v, nil
}

// refusal says why the database cannot serve a disposable start.
func (v leaseView) refusal(req worker.Request) error {
	switch ids, err := storekit.ParseSetup(v.setup); {
	case err != nil:
		return err
	case ids != storekit.Range{}:
		return lease.Permanent(errors.New("`uidgen init` has set this database up for leases, whose IDs a disposable worker ID would repeat; " +
			"use uidgen.Open or --store, or another database"))
	case req.Unused && v.floorMs > 0:
		return fmt.Errorf("%w: no worker ID is known to be unused before the store's floor, %s, and a disposable backfill would own all of the past; "+
			"lease its worker ID instead (assigner.NewLeased)", worker.ErrExhausted, unixms.Time(v.floorMs).Format(time.RFC3339))
	}
	return nil
}

// fitsBeside reports false if a range has leased the counter's new value id. It warns
// of that, and of other harm that a disposable start does to the leases.
func (s *Store) fitsBeside(v leaseView, req worker.Request, id int64) bool {
	const instead = "use a lease (assigner.NewLeased, or --assigner leased)"
	switch left := req.MaxID - id; {
	case v.unread != nil:
		s.checker.warn("this disposable start could not read the lease table, so if `uidgen init` has set this database up, IDs can repeat; "+
			"check with `uidgen workers`", "table", string(s.leases), "error", v.unread)
	case v.layout == "":
	case v.layout != req.Layout:
		s.checker.warn("the lease table has another layout than this disposable start, so their IDs can collide; "+
			"use the table's layout, and if that has few worker IDs, "+instead,
			"table", string(s.leases), "tableLayout", v.layout, "layout", req.Layout)
	case v.leased:
		s.checker.warn("the counter is inside a leased range, so a later lease can repeat this start's IDs; "+instead+" over that range",
			"table", string(s.leases), "skipped", id)
		return false
	case left < fewIDs:
		s.checker.warn("each disposable start spends for good one of the few worker IDs that leases share; "+instead,
			"table", string(s.leases), "left", left)
	}
	return true
}

// warnIfDisposed warns if a worker ID that a range has just leased for the first time
// came from the counter too, and no NotBefore allows for that.
func (s *Store) warnIfDisposed(ctx context.Context, r lease.Record) {
	if r.ID == lease.LayoutID || r.Token == storekit.RetiredToken || !s.sharesCounter() {
		return
	}
	var disposed bool
	_ = s.look(ctx, func(ctx context.Context, c *session) error {
		return c.GetContext(ctx, &disposed, "SELECT TRUE FROM "+s.nodes.quoted()+
			" WHERE ID = ? AND UNIX_TIMESTAMP(CREATED) * 1000 >= ?", r.ID, r.ReservedUntilMs)
	})
	if disposed {
		s.checker.warn("a disposable or Java start has had this worker ID of the range, so IDs can repeat; "+
			"lease without a range, or stop those workers and run `uidgen init --after` with your highest ID",
			"table", string(s.nodes), "worker", r.ID)
	}
}

// HighestDisposable returns the highest worker ID that the counter is seen to have given out.
func (s *Store) HighestDisposable(ctx context.Context) (id int64) {
	if s.sharesCounter() {
		_ = s.look(ctx, func(ctx context.Context, c *session) (err error) {
			id, err = s.highestNode(ctx, c)
			return err
		})
	}
	return id
}

// sharesCounter reports whether the leases and the counter have the same worker IDs. A second
// lease table beside WORKER_NODE is how another layout shares the database.
func (s *Store) sharesCounter() bool { return s.leases == defaultLeases || s.nodes != defaultNodes }

// look runs a read that a start can do without.
func (s *Store) look(ctx context.Context, read func(context.Context, *session) error) error {
	ctx, cancel := context.WithTimeout(ctx, lookWait)
	defer cancel()
	return s.pool.withSession(ctx, func(c *session) error {
		if err := read(ctx, c); transient(err) {
			return err
		}
		return nil // a missing table, right or row is no reason to drop the connection
	})
}
