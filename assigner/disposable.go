package assigner

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"

	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/worker"
)

// DisposableConfig configures a [Disposable]. The zero value is ready to use.
type DisposableConfig struct {
	// Table is the exact name of the table. The default is WORKER_NODE.
	Table string `json:"table" yaml:"table"`

	// LeaseTable names the lease table of the same ID space, which need not exist. It is
	// only read; see [Disposable]. The default is WORKER_NODE_LEASE.
	LeaseTable string `json:"leaseTable,omitempty" yaml:"leaseTable,omitempty"`

	// Host and Port replace what [worker.Describe] finds. Each has at most 64
	// printable ASCII characters.
	Host string `json:"host" yaml:"host"`
	Port string `json:"port" yaml:"port"`

	// AllowUnsafeFlush accepts a server with innodb_flush_log_at_trx_commit=0,
	// on which a crash can repeat a worker ID.
	AllowUnsafeFlush bool `json:"allowUnsafeFlush" yaml:"allowUnsafeFlush"`

	// Logger gets warnings, such as that the server is not fully durable or that its
	// clock is far from this machine's. The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`
}

// Disposable grants a new worker ID on every start, by inserting a WORKER_NODE row
// as Baidu's uid-generator does. It can share the table with Java services. It needs
// only the INSERT right, and records no layout. It refuses a database that has been set up for leases.
//
// It is safe for concurrent use. A generator needs the database only to start.
type Disposable struct{ store *mysqlstore.Store }

// NewDisposable checks cfg. It does not contact the database.
func NewDisposable(db *sql.DB, cfg DisposableConfig) (*Disposable, error) {
	store, err := mysqlstore.New(db, mysqlstore.Config{
		Table: cfg.Table, LeaseTable: cfg.LeaseTable, Host: cfg.Host, Port: cfg.Port, AllowUnsafeFlush: cfg.AllowUnsafeFlush, Logger: cfg.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("assigner: %w", err)
	}
	return &Disposable{store}, nil
}

// Assign inserts a row, and grants its ID once that is committed. It retries transient
// errors for up to 15 s, and never grants a row whose commit was not acknowledged. An ID
// past req.MaxID gives [worker.ErrExhausted].
func (d *Disposable) Assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	id, err := d.store.TakeDisposable(ctx, req)
	if err != nil {
		return worker.Grant{}, fmt.Errorf("assigner: %w", err)
	}
	return worker.Grant{ID: id, Disposable: true, Host: d.store.Host()}, nil
}
