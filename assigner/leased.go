package assigner

import (
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/worker/lease"
)

// LeasedConfig configures [NewLeased]. The zero value is ready to use.
type LeasedConfig struct {
	// Table and LeaseTable are the exact names of the tables. The defaults are
	// WORKER_NODE and WORKER_NODE_LEASE.
	Table      string `json:"table" yaml:"table"`
	LeaseTable string `json:"leaseTable" yaml:"leaseTable"`

	// TTL is how long a silent holder keeps its worker ID. Time is reserved about as far
	// ahead, so it is also the longest outage of the database that callers do not notice.
	// It is 1 ms to 24 h, and the default is 1 min. Uniqueness does not depend on it.
	TTL time.Duration `json:"ttl" yaml:"ttl"`

	// These are as in [DisposableConfig].
	Host             string       `json:"host" yaml:"host"`
	Port             string       `json:"port" yaml:"port"`
	AllowUnsafeFlush bool         `json:"allowUnsafeFlush" yaml:"allowUnsafeFlush"`
	Logger           *slog.Logger `json:"-" yaml:"-"`
}

// NewLeased returns an assigner that leases worker IDs from the table WORKER_NODE_LEASE. It checks
// cfg, and does not contact the database. Set the store up once, with [lease.Assigner.Init] or the
// command "uidgen init".
//
// Leases need SELECT, INSERT and UPDATE on that table. Give db to nothing else, so that renewals
// never wait behind the application's transactions, and keep it open until the generators are closed.
// Set its [sql.DB.SetConnMaxLifetime] to a third of the TTL, so that it leaves an old primary that
// still answers.
func NewLeased(db *sql.DB, cfg LeasedConfig) (*lease.Assigner, error) {
	store, err := mysqlstore.New(db, mysqlstore.Config{
		Table: cfg.Table, LeaseTable: cfg.LeaseTable, AllowUnsafeFlush: cfg.AllowUnsafeFlush, Logger: cfg.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("assigner: %w", err)
	}
	return lease.New(store, lease.Config{TTL: cfg.TTL, Host: cfg.Host, Port: cfg.Port, Logger: cfg.Logger})
}
