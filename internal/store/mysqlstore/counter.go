package mysqlstore

// What `uidgen init` and `uidgen recover` do to the counter of WORKER_NODE.

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/mysqlconn"
	"github.com/uidgen/uidgen/worker/lease"
)

const (
	nodeColumns = "ID, HOST_NAME, PORT, TYPE, LAUNCH_DATE, MODIFIED, CREATED"
	nodeTimes   = "CURDATE(), NOW(), NOW()"

	// The values of WORKER_NODE.TYPE.
	typeContainer = 1
	typeActual    = 2

	// closedID is the ID of the row that closes the counter. No layout holds a larger worker ID.
	closedID int64 = 1 << 62

	// settleTime lets a start that has drawn its number just before the closing write its row, and
	// lets the commits of a cluster's other nodes arrive.
	settleTime = 100 * time.Millisecond
)

// A note is a row that no process holds. This is its HOST_NAME, and its PORT is the format's version.
type note string

const (
	markerNote  note = "uidgen marker"
	closingNote note = "uidgen init"
	recoverNote note = "uidgen recover"
)

// spent selects the rows of worker IDs that the counter has given out, or has been moved past.
var spent = fmt.Sprintf(" WHERE ID BETWEEN 1 AND %d AND HOST_NAME <> '%s'", closedID-1, closingNote)

// insertNote reports false if there is a row with that ID. IGNORE also turns an ID that is too
// large for the column into the largest that it holds.
func (s *Store) insertNote(ctx context.Context, c *mysqlconn.Session, id int64, n note) (inserted bool, err error) {
	result, err := c.ExecContext(ctx, impatient(fmt.Sprintf("INSERT IGNORE INTO %s (%s) VALUES (%d, '%s', '1', %d, %s)",
		s.nodes.Quoted(), nodeColumns, id, n, typeActual, nodeTimes)))
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}

// highest returns the highest spent worker ID that meets a further condition, or 0.
func (s *Store) highest(ctx context.Context, c *mysqlconn.Session, and string) (id int64, err error) {
	err = c.GetContext(ctx, &id, impatient("SELECT ID FROM "+s.nodes.Quoted()+spent+and+" ORDER BY ID DESC LIMIT 1"))
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return id, err
}

// notLeased leaves out the worker IDs that older releases took from the counter for their leases.
func (s *Store) notLeased() string {
	return " AND ID NOT IN (SELECT WORKER_ID FROM " + s.leases.Quoted() + ")"
}

// isSetUp reports whether the lease table is seen to have a setup. The user needs no right to that
// table, which need not exist.
func (s *Store) isSetUp(ctx context.Context, c *mysqlconn.Session) (setUp bool, err error) {
	err = c.GetContext(ctx, &setUp, impatient(fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE WORKER_ID = %d AND TOKEN LIKE 'setup%%'", s.leases.Quoted(), lease.LayoutID)))
	if mysqlconn.Refused(err) {
		return false, nil
	}
	return setUp, err
}

// HighestDisposable returns the highest worker ID that the counter has given out without a lease,
// or 0. It counts a row that is not committed yet.
func (s *Store) HighestDisposable(ctx context.Context) (id int64, err error) {
	err = s.pool.RetrySession(ctx, func(ctx context.Context, c *mysqlconn.Session) (err error) {
		if err = s.beginOnWriter(ctx, c, mysqlconn.ReadUncommitted); err == nil {
			id, err = s.highest(ctx, c, s.notLeased())
		}
		return err
	})
	return id, err
}

// CloseCounter makes every later disposable start fail, whatever its rights or its language: the
// counter gives it a worker ID that fits no layout, or none at all.
func (s *Store) CloseCounter(ctx context.Context) error {
	inserted, err := s.insertClosing(ctx)
	if mysqlconn.HasNumber(err, mysqlconn.NoTable) { // a disposable start would make it again, with an open counter
		if err = s.Create(ctx); err == nil {
			inserted, err = s.insertClosing(ctx)
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("closing the counter of %s: %w", s.nodes, err)
	case inserted:
		return sleep(ctx, settleTime)
	}
	return nil
}

func (s *Store) insertClosing(ctx context.Context) (inserted bool, err error) {
	err = s.pool.RetrySession(ctx, func(ctx context.Context, c *mysqlconn.Session) error {
		if err := s.beginOnWriter(ctx, c, mysqlconn.RepeatableRead); err != nil {
			return err
		}
		// If it is closed already, SELECT is all that the user needs.
		var last note
		err := c.GetContext(ctx, &last, impatient(fmt.Sprintf("SELECT HOST_NAME FROM %s WHERE ID <= %d ORDER BY ID DESC LIMIT 1", s.nodes.Quoted(), closedID)))
		if last == closingNote || err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		// Older releases let a second lease table be another ID space, beside a counter that is in use.
		if last != "" && s.nodes == mysqlconn.Nodes && s.leases != mysqlconn.Leases {
			if setUp, err := s.isSetUp(ctx, c); err != nil {
				return err
			} else if setUp {
				return fmt.Errorf("%s is in use, and may belong to other IDs than %s; if so, give this store a table of its own with x-table", s.nodes, s.leases)
			}
		}
		inserted, err = s.insertNote(ctx, c, closedID, closingNote)
		return err
	})
	return inserted, err
}

// RaiseCounter makes the counter give only worker IDs above id from now on.
func (s *Store) RaiseCounter(ctx context.Context, id int64) error {
	return s.pool.RetrySession(ctx, func(ctx context.Context, c *mysqlconn.Session) error {
		if err := s.beginOnWriter(ctx, c, mysqlconn.RepeatableRead); err != nil {
			return err
		}
		if highest, err := s.highest(ctx, c, ""); highest > id || err != nil {
			return err
		}
		_, err := s.insertNote(ctx, c, id+1, recoverNote)
		return err
	})
}
