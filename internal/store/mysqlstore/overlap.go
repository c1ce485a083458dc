package mysqlstore

// Disposable worker IDs and leases can get in each other's way. Each kind of start looks
// at the other's table, if it may: it needs no right there, and the table need not exist.

import (
	"context"
	"time"

	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

const (
	// A leased store with fewer than fewIDs new worker IDs left is short of them.
	fewIDs = 10_000

	// lookWait bounds a read that a start can do without.
	lookWait = 2 * time.Second
)

// fitsBesideLeases reports false if a range has leased the counter's new value id. It warns
// of that, and of other harm that a disposable start does to the leases.
func (s *Store) fitsBesideLeases(ctx context.Context, req worker.Request, id int64) bool {
	var layout string
	var leased bool
	s.look(ctx, func(ctx context.Context, c *session) error {
		return c.QueryRowContext(ctx, "SELECT LAYOUT, EXISTS (SELECT 1 FROM "+s.leases.quoted()+" WHERE WORKER_ID = ?)"+
			" FROM "+s.leases.quoted()+" WHERE WORKER_ID = ?", id, lease.LayoutID).Scan(&layout, &leased)
	})
	const instead = "use a lease (assigner.NewLeased, or --assigner leased)"
	switch left := req.MaxID - id; {
	case layout == "":
	case layout != req.Layout:
		s.checker.warn("the lease table has another layout than this disposable start, so their IDs can collide; "+
			"use the table's layout, and if that has few worker IDs, "+instead,
			"table", string(s.leases), "tableLayout", layout, "layout", req.Layout)
	case leased:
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
	// A second lease table is how another layout, whose worker IDs are not the counter's, shares the database.
	if r.ID == lease.LayoutID || s.leases != defaultLeases {
		return
	}
	var disposed bool
	s.look(ctx, func(ctx context.Context, c *session) error {
		return c.GetContext(ctx, &disposed, "SELECT TRUE FROM "+s.nodes.quoted()+
			" WHERE ID = ? AND UNIX_TIMESTAMP(CREATED) * 1000 >= ?", r.ID, r.ReservedUntilMs)
	})
	if disposed {
		s.checker.warn("a disposable or Java start has had this worker ID of the range, so IDs can repeat; "+
			"lease without a range, or stop those workers and set NotBefore as docs/operations.md says for a used-up counter",
			"table", string(s.nodes), "worker", r.ID)
	}
}

// look runs a read, and ignores its failure.
func (s *Store) look(ctx context.Context, read func(context.Context, *session) error) {
	ctx, cancel := context.WithTimeout(ctx, lookWait)
	defer cancel()
	_ = s.pool.withSession(ctx, func(c *session) error {
		if err := read(ctx, c); transient(err) {
			return err
		}
		return nil // a missing table, right or row is no reason to drop the connection
	})
}
