package cluster

import (
	"context"
	"database/sql/driver"
	"errors"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplitter(t *testing.T) {
	nodes := primaryAndReplica(t)
	primary, replica := nodes[0], nodes[1]
	// catchUp leaves the replica with what the primary has now, and nothing later.
	catchUp := func() {
		var file, position, ignored string
		require.NoError(t, primary.admin.QueryRowContext(t.Context(), "SHOW BINARY LOG STATUS").Scan(&file, &position, &ignored, &ignored, &ignored))
		replica.run("START REPLICA", "DO SOURCE_POS_WAIT('"+file+"', "+position+")", "STOP REPLICA")
	}
	newSplitter := func(t *testing.T, kind string) *splitter {
		replica.run("START REPLICA")
		c := newStore(t, nodes, kind)
		replica.run("STOP REPLICA")
		return &splitter{Connector: c[0], replica: c[1]}
	}

	t.Run("routes", func(t *testing.T) {
		conn, err := open(t, newSplitter(t, "disposable")).Conn(t.Context())
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
		onReplica := func(query string) (readOnly bool) {
			require.NoError(t, conn.QueryRowContext(t.Context(), query).Scan(&readOnly))
			return readOnly
		}
		assert.True(t, onReplica("SELECT @@read_only"))
		assert.False(t, onReplica("SELECT @@read_only FOR UPDATE"))
		for _, step := range []string{"BEGIN", "COMMIT"} {
			_, err = conn.ExecContext(t.Context(), step)
			require.NoError(t, err)
			assert.Equal(t, step == "COMMIT", onReplica("SELECT @@read_only"), "after %s", step)
		}
	})
	for name, newAssigner := range assigners {
		t.Run("starts/"+name, func(t *testing.T) {
			// In the first round the replica has no leases. Later it shows held IDs as free.
			s := newSplitter(t, name)
			race(t, open(t, s), newAssigner, catchUp)
			perStart := s.statements.Load() / (starters * rounds)
			t.Logf("%d statements for each start, with its renewals and its release", perStart)
			assert.Less(t, perStart, int64(200), "a loop spins on a stale read")
		})
	}
	t.Run("renewals", func(t *testing.T) {
		a, err := assigners["leased"](open(t, newSplitter(t, "leased")))
		require.NoError(t, err)
		renew(t, a)
	})
}

// A splitter stands in for ProxySQL or MaxScale under their usual rules: a SELECT goes
// to the replica, unless it is in a transaction or ends in FOR UPDATE.
type splitter struct {
	driver.Connector // to the primary
	replica          driver.Connector
	statements       atomic.Int64
}

var (
	isSelect  = regexp.MustCompile(`(?i)^\s*(/\*.*?\*/\s*)?SELECT\b`)
	forUpdate = regexp.MustCompile(`(?i)\bFOR UPDATE\s*$`)
	begins    = regexp.MustCompile(`(?i)^\s*(BEGIN|START TRANSACTION)\b`)
	ends      = regexp.MustCompile(`(?i)^\s*(COMMIT|ROLLBACK)\b`)
)

func (s *splitter) Connect(ctx context.Context) (driver.Conn, error) {
	primary, err := s.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	replica, err := s.replica.Connect(ctx)
	if err != nil {
		return nil, errors.Join(err, primary.Close())
	}
	return &splitConn{splitter: s, primary: primary, replica: replica}, nil
}

// A splitConn is one client's session, which has a connection to each server.
type splitConn struct {
	splitter         *splitter
	primary, replica driver.Conn
	inTransaction    bool
}

func (c *splitConn) route(query string) driver.Conn {
	c.splitter.statements.Add(1)
	switch {
	case begins.MatchString(query):
		c.inTransaction = true
	case ends.MatchString(query):
		c.inTransaction = false
	case isSelect.MatchString(query) && !forUpdate.MatchString(query) && !c.inTransaction:
		return c.replica
	}
	return c.primary
}

func (c *splitConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) > 0 {
		return nil, driver.ErrSkip // it comes back through Prepare
	}
	return c.route(query).(driver.ExecerContext).ExecContext(ctx, query, nil)
}

func (c *splitConn) Prepare(query string) (driver.Stmt, error) { return c.route(query).Prepare(query) }

func (c *splitConn) Begin() (driver.Tx, error) {
	return nil, errors.New("the splitter knows only transactions that a statement begins")
}

// IsValid keeps a connection that a cancelled call has closed out of the pool.
func (c *splitConn) IsValid() bool {
	return c.primary.(driver.Validator).IsValid() && c.replica.(driver.Validator).IsValid()
}

func (c *splitConn) Close() error { return errors.Join(c.primary.Close(), c.replica.Close()) }
