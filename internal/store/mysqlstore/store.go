// Package mysqlstore keeps worker IDs in the MySQL tables WORKER_NODE and WORKER_NODE_LEASE.
//
// It runs on the caller's pool, and so assumes nothing of the DSN or of what lies between
// the pool and the server:
//
//   - A read that decides anything runs in a transaction, or ends in FOR UPDATE if it
//     reads no table. A read/write splitter sends both to the writer.
//   - No read locks a lease, and a lease changes in one statement. So with autocommit on,
//     a paused process holds no lock on a lease that others could want.
//   - Columns are read by position and times as integers, which no driver option affects.
package mysqlstore

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/internal/mysqlconn"
	"github.com/uidgen/uidgen/internal/safelog"
	"github.com/uidgen/uidgen/worker/lease"
)

// Config has fields of assigner.DisposableConfig, which describes them.
type Config struct {
	Table, LeaseTable string
	AllowUnsafeFlush  bool
	Logger            *slog.Logger
}

// A Store is the two tables of one ID space. It is a lease.Store, and also gives out
// disposable worker IDs. It is safe for concurrent use.
type Store struct {
	pool             mysqlconn.Pool
	nodes, leases    mysqlconn.Table
	allowUnsafeFlush bool

	log     *slog.Logger
	clock   lease.ClockCheck
	warning sync.Once // that a loss of data would go unnoticed

	cluster   cluster
	sawWriter atomic.Bool            // a server has passed checkWriter
	keyedIn   atomic.Pointer[string] // the incarnation in which the lease table was seen to have its key
	displaced atomic.Bool            // a disposable holder has lost its row to another, so the next start skips
}

// New checks cfg. It does not contact the database.
func New(db *sql.DB, cfg Config) (*Store, error) {
	pool, dbErr := mysqlconn.NewPool(db)
	nodes, leases, tablesErr := mysqlconn.NewTables(cfg.Table, cfg.LeaseTable)
	if err := errors.Join(dbErr, tablesErr); err != nil {
		return nil, err
	}
	return &Store{pool: pool, nodes: nodes, leases: leases, allowUnsafeFlush: cfg.AllowUnsafeFlush, log: safelog.ForStore(cfg.Logger)}, nil
}

// String names the lease table, for errors.
func (s *Store) String() string { return "MySQL table " + string(s.leases) }

// impatient makes a statement wait only a second for a locked table. Otherwise it would outlive
// its client's timeout: it would keep its connection for as long as a backup lasts, and then run.
func impatient(statement string) string { return withSetting("lock_wait_timeout=1", statement) }

// withSetting gives a session variable a value for one statement. MariaDB obeys the first
// comment and MySQL the second, and each ignores the other's.
func withSetting(setting, statement string) string {
	verb, rest, _ := strings.Cut(statement, " ")
	return "/*M! SET STATEMENT " + setting + " FOR */ " + verb + " /*+ SET_VAR(" + setting + ") */ " + rest
}

// unixMicros returns the SQL that turns a UTC DATETIME into Unix microseconds.
func unixMicros(datetime string) string {
	return "TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', " + datetime + ")"
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
