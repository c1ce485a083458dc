// Package postgres leases worker IDs from a PostgreSQL table.
//
// The easy way to use it is [github.com/uidgen/uidgen.Open], with a postgres:// address.
// Call [New] instead to use a driver or a connection pool of your own.
//
// The package works with any database/sql driver whose errors have a SQLState method, such as
// pgx and lib/pq, and imports none. It needs no particular isolation level, and works through
// PgBouncer in transaction mode.
//
// Each write is durable, whatever synchronous_commit says. A table that could still forget or
// misplace a write is refused: a view, and one that is unlogged, temporary or without its primary
// key. A restore, a failover or a crash of the server opens a quarantine, which package
// [github.com/uidgen/uidgen/worker/lease] describes, and needs no operator.
package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/uidgen/uidgen/internal/store/pgstore"
	"github.com/uidgen/uidgen/worker/lease"
)

// Config configures [New]. The zero Config is ready to use.
type Config struct {
	// Table is the lease table, as name or schema.name. The default is worker_node_lease.
	// As in SQL, a name means lower case unless it is in double quotes. A name without a
	// schema follows search_path, and is refused if another schema has a table of that
	// name, unless the DSN sets search_path.
	Table string `json:"table" yaml:"table"`

	// TTL is how long a silent holder keeps its worker ID. Time is reserved about as far
	// ahead, so it is also the longest outage of the database that callers do not notice.
	// It is 1 ms to 24 h, and the default is 1 min. Uniqueness does not depend on it.
	TTL time.Duration `json:"ttl" yaml:"ttl"`

	// Host and Port describe this process in the table, for people, in at most 64
	// printable ASCII characters each. The defaults come from worker.Describe.
	Host string `json:"host" yaml:"host"`
	Port string `json:"port" yaml:"port"`

	// AllowUnsafeFlush accepts fsync=off even on a server that does not say when it has restarted,
	// where no quarantine follows a power cut. Any other server needs no such permission.
	AllowUnsafeFlush bool `json:"allowUnsafeFlush" yaml:"allowUnsafeFlush"`

	// Logger gets the lines that belong to no generator. The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`
}

// New returns an assigner that leases worker IDs from a table in db. It checks cfg, and
// does not contact the database. Set the store up once, with [lease.Assigner.Init] or the command
// "uidgen init".
//
// The role needs SELECT, INSERT and UPDATE on the table. Give db to nothing else, so that
// renewals never wait behind the application's queries, and keep it open until the
// generators are closed. Set its [sql.DB.SetConnMaxLifetime] to a third of the TTL, so that it
// leaves an old primary that still answers.
func New(db *sql.DB, cfg Config) (*lease.Assigner, error) {
	store, err := pgstore.New(db, pgstore.Config{Table: cfg.Table, AllowUnsafeFlush: cfg.AllowUnsafeFlush, Logger: cfg.Logger})
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return lease.New(store, lease.Config{TTL: cfg.TTL, Host: cfg.Host, Port: cfg.Port, Logger: cfg.Logger})
}

// Apply creates the table worker_node_lease if it is missing, which needs CREATE on the
// schema. It never drops or alters a table. It does not set the store up, and
// [lease.Assigner.Init] creates the table too, so only a program that runs its migrations apart needs it.
func Apply(ctx context.Context, db *sql.DB) error { return ApplyNamed(ctx, db, "") }

// ApplyNamed is [Apply] for the table that [Config.Table] names. An empty name means the
// default. It does not create a schema.
func ApplyNamed(ctx context.Context, db *sql.DB, table string) error {
	if err := pgstore.Apply(ctx, db, table); err != nil {
		return fmt.Errorf("postgres: %w", err)
	}
	return nil
}

// SQLNamed returns the statement that [ApplyNamed] runs, for a migration tool. A name that
// [New] would refuse is an error.
func SQLNamed(table string) (string, error) {
	statement, err := pgstore.SQL(table)
	if err != nil {
		return "", fmt.Errorf("postgres: %w", err)
	}
	return statement, nil
}
