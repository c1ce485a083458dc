// Package mysqlstore keeps worker IDs in the MySQL tables WORKER_NODE and WORKER_NODE_LEASE.
//
// It runs on the caller's pool, and so assumes nothing of the DSN or of what lies between
// the pool and the server:
//
//   - A session ends with a COMMIT, and leaves the connection's settings as they were.
//   - A read that decides anything runs in a transaction, or ends in FOR UPDATE if it
//     reads no table. A read/write splitter sends both to the writer.
//   - No read locks a row, and a lease changes in one statement. So with autocommit on,
//     a paused process holds no lock on a lease that others could want.
//   - Columns are read by position and times as integers, which no driver option affects.
package mysqlstore

import (
	"database/sql"
	"errors"
	"log/slog"

	"github.com/uidgen/uidgen/internal/mysqlconn"
	"github.com/uidgen/uidgen/internal/safelog"
	"github.com/uidgen/uidgen/worker"
)

// Config has the fields of assigner.DisposableConfig, which describes them.
type Config struct {
	Table, LeaseTable string
	Host, Port        string
	AllowUnsafeFlush  bool
	Logger            *slog.Logger
}

// A Store is the two tables of one ID space. It is a lease.Store, and also gives out
// disposable worker IDs. It is safe for concurrent use.
type Store struct {
	pool          mysqlconn.Pool
	checker       checker
	cluster       cluster
	nodes, leases mysqlconn.Table
	node          worker.Node // what WORKER_NODE records of this process
}

// New checks cfg. It does not contact the database.
func New(db *sql.DB, cfg Config) (*Store, error) {
	p, dbErr := mysqlconn.NewPool(db)
	nodes, leases, tablesErr := mysqlconn.NewTables(cfg.Table, cfg.LeaseTable)
	node, nodeErr := worker.Describe().With(cfg.Host, cfg.Port)
	if err := errors.Join(dbErr, tablesErr, nodeErr); err != nil {
		return nil, err
	}
	return &Store{
		pool: p, nodes: nodes, leases: leases, node: node,
		checker: checker{allowUnsafeFlush: cfg.AllowUnsafeFlush, log: safelog.ForStore(cfg.Logger)},
	}, nil
}

// Host returns the host that WORKER_NODE records of this process.
func (s *Store) Host() string { return s.node.Host }

// String names the lease table, for errors.
func (s *Store) String() string { return "MySQL table " + string(s.leases) }
