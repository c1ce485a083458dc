package assigner

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/worker"
)

// DisposableConfig configures a [Disposable]. The zero value is ready to use.
type DisposableConfig struct {
	// Table is the exact name of the table. The default is WORKER_NODE.
	Table string `json:"table" yaml:"table"`

	// Host and Port replace what [worker.Describe] finds. Each has at most 64
	// printable ASCII characters.
	Host string `json:"host" yaml:"host"`
	Port string `json:"port" yaml:"port"`

	// AllowUnsafeFlush accepts a server with innodb_flush_log_at_trx_commit=0,
	// on which a crash can repeat a worker ID.
	AllowUnsafeFlush bool `json:"allowUnsafeFlush" yaml:"allowUnsafeFlush"`

	// Logger gets a warning if the server is not fully durable. The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`
}

// Disposable grants a new worker ID on every start, by inserting a WORKER_NODE row
// as Baidu's uid-generator does. It can share the table with Java services and with
// [Leased]. It needs only the INSERT right, and records no layout.
//
// It is safe for concurrent use. A generator needs the database only to start.
type Disposable struct {
	db    *database
	nodes nodeTable
}

// NewDisposable checks cfg. It does not contact the database.
func NewDisposable(db *sql.DB, cfg DisposableConfig) (*Disposable, error) {
	d, dbErr := newDatabase(db, cfg.AllowUnsafeFlush, cfg.Logger)
	nodes, err := newNodeTable(cfg.Table, cfg.Host, cfg.Port)
	if err := errors.Join(dbErr, err); err != nil {
		return nil, err
	}
	return &Disposable{d, nodes}, nil
}

// Assign inserts a row, and grants its ID once that is committed. It retries passing
// faults a few times; a row whose fate is unknown is abandoned. An ID past req.MaxID
// is a [worker.ErrExhausted].
func (d *Disposable) Assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	id, err := retry(ctx, func(ctx context.Context) (id int64, err error) {
		err = d.db.write(ctx, func(conn *sqlx.Conn) error {
			id, err = d.nodes.insert(ctx, conn)
			return err
		})
		return id, err
	})
	if err != nil {
		return worker.Grant{}, fmt.Errorf("assigner: inserting into %s: %w", d.nodes.table, err)
	}
	if id > req.MaxID {
		return worker.Grant{}, fmt.Errorf("%w: the counter of %s is at %d, past the layout's largest worker ID, %d; "+
			"do not reset it, but reuse IDs through leases over a range (assigner.NewLeased)",
			worker.ErrExhausted, d.nodes.table, id, req.MaxID)
	}
	return worker.Grant{ID: id, Disposable: true}, nil
}
