package assigner

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"

	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/worker"
)

// DisposableConfig configures a [Disposable]. The zero value is ready to use.
type DisposableConfig struct {
	// Table is the exact name of the table. The default is WORKER_NODE.
	Table string `json:"table" yaml:"table"`

	// LeaseTable names the lease table of the same database, which need not exist. A start
	// that can see a setup there is refused. The default is WORKER_NODE_LEASE.
	LeaseTable string `json:"leaseTable,omitempty" yaml:"leaseTable,omitempty"`

	// Host and Port replace what [worker.Describe] finds. Each has at most 64
	// printable ASCII characters.
	Host string `json:"host" yaml:"host"`
	Port string `json:"port" yaml:"port"`

	// AllowUnsafeFlush accepts a server with innodb_flush_log_at_trx_commit=0, which loses
	// commits at every crash. One crash is survived as a restore is, but a series may not be.
	AllowUnsafeFlush bool `json:"allowUnsafeFlush" yaml:"allowUnsafeFlush"`

	// Logger gets warnings, such as that the server's clock is far from this machine's.
	// The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`
}

// Disposable grants a new worker ID on every start, by inserting a WORKER_NODE row
// as Baidu's uid-generator does. It can share the table with Java services. It needs
// only the INSERT right, and records no layout. It fails on a database that has been set up for leases.
//
// The first start after a restart, a restore or a failover of the server skips some worker IDs,
// since the server may have forgotten that it gave them out. With the SELECT right, a running
// generator also reads its row every 20 s, and takes a new worker ID if another process has that row.
// Otherwise a generator needs the database only to start, so db may then be down or closed.
//
// It is safe for concurrent use.
type Disposable struct {
	store *mysqlstore.Store
	node  worker.Node
}

// NewDisposable checks cfg. It does not contact the database.
func NewDisposable(db *sql.DB, cfg DisposableConfig) (*Disposable, error) {
	store, storeErr := mysqlstore.New(db, mysqlstore.Config{
		Table: cfg.Table, LeaseTable: cfg.LeaseTable, AllowUnsafeFlush: cfg.AllowUnsafeFlush, Logger: cfg.Logger,
	})
	node, nodeErr := worker.Describe().With(cfg.Host, cfg.Port)
	if err := errors.Join(storeErr, nodeErr); err != nil {
		return nil, fmt.Errorf("assigner: %w", err)
	}
	return &Disposable{store, node}, nil
}

// Assign inserts a row, and grants its ID once that is committed. It never grants a row whose commit
// was not acknowledged. It retries transient errors for up to 15 s, and its error then wraps
// uid.ErrStore. An ID past req.MaxID gives [worker.ErrExhausted].
func (d *Disposable) Assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	g, err := d.store.TakeDisposable(ctx, req, d.node)
	if err != nil {
		return worker.Grant{}, fmt.Errorf("assigner: %w", err)
	}
	return g, nil
}
