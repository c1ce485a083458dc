package mysqlstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/mysqlconn"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

const (
	nodeColumns = "HOST_NAME, PORT, TYPE, LAUNCH_DATE, MODIFIED, CREATED"

	// The values of WORKER_NODE.TYPE.
	typeContainer = 1
	typeActual    = 2
)

// closedID is the ID of the row that closes the counter. No layout holds a larger worker ID.
const closedID = 1 << 62

var errSetUp = errors.New("`uidgen init` has set this database up for leases, whose IDs a disposable worker ID would repeat; " +
	"use uidgen.Open or --store, or another database")

// TakeDisposable returns a worker ID that nobody has had or will have. It retries
// transient errors.
func (s *Store) TakeDisposable(ctx context.Context, req worker.Request) (id int64, err error) {
	if s.seemsSetUp(ctx) {
		return 0, errSetUp
	}
	err = s.pool.RetrySession(ctx, func(ctx context.Context, c *mysqlconn.Session) (err error) {
		if err = s.beginOnWriter(ctx, c); err == nil {
			id, err = s.insertNode(ctx, c)
		}
		return err
	})
	switch {
	case err != nil:
		return 0, fmt.Errorf("inserting into %s: %w", s.nodes, err)
	case id > closedID:
		return 0, errSetUp
	case id > req.MaxID:
		return 0, fmt.Errorf("%w: the counter of %s is at %d, past the layout's largest worker ID, %d; do not reset it, "+
			"but reuse worker IDs through leases (`uidgen init --after`)", worker.ErrExhausted, s.nodes, id, req.MaxID)
	}
	return id, nil
}

// seemsSetUp looks for a setup whose counter is still open. The user needs no right to the lease
// table, which need not exist.
func (s *Store) seemsSetUp(ctx context.Context) (setUp bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = s.pool.WithSession(ctx, func(c *mysqlconn.Session) error {
		err := c.GetContext(ctx, &setUp, "SELECT TRUE FROM "+s.leases.Quoted()+" WHERE WORKER_ID = ? AND TOKEN LIKE 'setup%'", lease.LayoutID)
		if mysqlconn.Transient(err) {
			return err
		}
		return nil // a missing table, right or row is no reason to drop the connection
	})
	return setUp
}

// HighestDisposable returns the highest worker ID that the counter has given out without a lease.
func (s *Store) HighestDisposable(ctx context.Context) (int64, error) {
	found, err := s.Survey(ctx, 1)
	if len(found.Disposable) == 0 {
		return 0, err
	}
	return found.Disposable[0].ID, err
}

// CloseCounter makes every later disposable start get a worker ID that fits no layout.
func (s *Store) CloseCounter(ctx context.Context) error { return s.RaiseCounter(ctx, closedID-1) }

// Create implements [lease.Creator].
func (s *Store) Create(ctx context.Context) error {
	if err := schema.ApplyNamed(ctx, s.pool.DB, string(s.nodes), string(s.leases)); err != nil {
		return err
	}
	return s.awaitNextSecond(ctx)
}

// RaiseCounter makes the counter give only worker IDs above id from now on.
func (s *Store) RaiseCounter(ctx context.Context, id int64) error {
	return s.pool.RetrySession(ctx, func(ctx context.Context, c *mysqlconn.Session) error {
		if err := s.beginOnWriter(ctx, c); err != nil {
			return err
		}
		if highest, err := s.highestNode(ctx, c); highest > id || err != nil {
			return err
		}
		err := c.Exec(ctx, "INSERT INTO "+s.nodes.Quoted()+" (ID, "+nodeColumns+") VALUES (?, 'uidgen recover', '', ?, CURDATE(), NOW(), NOW())", id+1, typeActual)
		if mysqlconn.HasNumber(err, mysqlconn.DuplicateKey) {
			return nil
		}
		return err
	})
}

// beginOnWriter opens a transaction on a server that will keep what it commits.
func (s *Store) beginOnWriter(ctx context.Context, c *mysqlconn.Session) error {
	if err := s.checker.check(ctx, c); err != nil {
		return err
	}
	return c.Begin(ctx)
}

// insertNode adds a row in the open transaction. The ID is good once that is committed.
func (s *Store) insertNode(ctx context.Context, c *mysqlconn.Session) (int64, error) {
	if err := awaitWrites(ctx, c, s.nodes, nodeColumns); err != nil {
		return 0, err
	}
	if _, err := s.inspect(ctx, c, s.nodes); err != nil {
		return 0, err
	}
	kind := typeActual
	if s.node.Container {
		kind = typeContainer
	}
	result, err := c.ExecContext(ctx, "INSERT INTO "+s.nodes.Quoted()+" ("+nodeColumns+") VALUES (?, ?, ?, CURDATE(), NOW(), NOW())",
		s.node.Host, s.node.Port, kind)
	if err != nil {
		return 0, err
	}
	id, err := result.LastInsertId()
	if err == nil && id < 1 {
		err = fmt.Errorf("table %s gave ID %d; its ID column must be AUTO_INCREMENT", s.nodes, id)
	}
	return id, err
}

func (s *Store) highestNode(ctx context.Context, c *mysqlconn.Session) (id int64, err error) {
	err = c.GetContext(ctx, &id, "SELECT COALESCE(MAX(ID), 0) FROM "+s.nodes.Quoted()+" WHERE ID < ?", int64(closedID))
	return id, err
}
