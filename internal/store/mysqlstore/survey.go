package mysqlstore

import (
	"context"
	"database/sql"
	"math"

	"github.com/uidgen/uidgen/internal/mysqlconn"
	"github.com/uidgen/uidgen/internal/sqlconn"
	"github.com/uidgen/uidgen/worker/lease"
)

// A Survey is what the two tables hold.
type Survey struct {
	Leases     []lease.Record // in order, with the layout's record
	Counter    int64          // the highest worker ID that the counter has spent, or 0
	Disposable []Node         // newest first
}

// A Node is the WORKER_NODE row of a disposable start.
type Node struct {
	ID, StartedMs int64
	Host, Port    string
}

// Survey reads every lease, and the newest WORKER_NODE rows that have none. It is for
// people, so it accepts a replica. One of the two tables may be missing.
func (s *Store) Survey(ctx context.Context, newest int) (found Survey, err error) {
	err = s.pool.RetrySession(ctx, func(ctx context.Context, c *mysqlconn.Session) error {
		if err := c.Begin(ctx, mysqlconn.RepeatableRead); err != nil {
			return err
		}
		leases, leasesErr := s.selectLeases(ctx, c, lease.LayoutID, math.MaxInt64, math.MaxInt)
		if leasesErr != nil && !mysqlconn.HasNumber(leasesErr, mysqlconn.NoTable) {
			return leasesErr
		}
		found = Survey{Leases: leases}
		err := s.surveyNodes(ctx, c, newest, &found)
		// A store that is set up does not use the counter, so its users need no right there.
		if setUp := len(leases) > 0 && leases[0].ID == lease.LayoutID && leases[0].Token != ""; mysqlconn.HasNumber(err, mysqlconn.NoTable) || setUp && mysqlconn.HasNumber(err, mysqlconn.NoRight) {
			return leasesErr
		}
		return err
	})
	return found, err
}

func (s *Store) surveyNodes(ctx context.Context, c *mysqlconn.Session, newest int, found *Survey) (err error) {
	if found.Counter, err = s.highest(ctx, c, ""); err != nil {
		return err
	}
	where := spent + " AND HOST_NAME <> '" + string(recoverNote) + "'"
	if len(found.Leases) > 0 {
		where += s.notLeased()
	}
	found.Disposable, err = sqlconn.Query(ctx, c.Conn.Conn, func(rows *sql.Rows) (n Node, err error) {
		err = rows.Scan(&n.ID, &n.Host, &n.Port, &n.StartedMs)
		return n, err
	}, "SELECT ID, HOST_NAME, PORT, COALESCE(UNIX_TIMESTAMP(CREATED), 0) DIV 1 * 1000"+
		" FROM "+s.nodes.Quoted()+where+" ORDER BY ID DESC LIMIT ?", newest)
	return err
}
