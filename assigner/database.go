package assigner

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/internal/dberr"
)

const (
	attemptTimeout = 5 * time.Second
	retryFor       = 15 * time.Second
	maxAttempts    = 7
)

// A database is a MySQL server that is trusted with worker IDs.
type database struct {
	db               *sqlx.DB
	allowUnsafeFlush bool
	log              *slog.Logger
	warnOfFlush      sync.Once
}

func newDatabase(db *sql.DB, allowUnsafeFlush bool, log *slog.Logger) (*database, error) {
	if db == nil {
		return nil, errors.New(`assigner: db is nil; open one with sql.Open("mysql", dsn)`)
	}
	return &database{db: sqlx.NewDb(db, "mysql"), allowUnsafeFlush: allowUnsafeFlush, log: cmp.Or(log, slog.Default())}, nil
}

// session runs f on one connection and then commits, whatever the DSN says of
// autocommit. Nothing that f wrote or learned may be used unless it returns nil.
//
// It opens no transaction itself, so a process that is paused after a single
// statement holds no row lock. It avoids sql.Tx, whose Commit ignores its context.
func (d *database) session(ctx context.Context, f func(*sqlx.Conn) error) error {
	conn, err := d.db.Connx(ctx)
	if err != nil {
		return dberr.Explain(err)
	}
	defer func() { _ = conn.Close() }()
	if err = f(conn); err == nil {
		_, err = conn.ExecContext(ctx, "COMMIT")
	}
	if err != nil {
		// Dropping the connection rolls back, and leaves a primary that was demoted.
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	return dberr.Explain(err)
}

// write is a session on a server that will keep what it commits. It asks each
// time, since a failover or a SET GLOBAL can change the answer.
func (d *database) write(ctx context.Context, f func(*sqlx.Conn) error) error {
	return d.session(ctx, func(conn *sqlx.Conn) error {
		var readOnly, flush string
		err := conn.QueryRowContext(ctx, "SELECT @@read_only, @@innodb_flush_log_at_trx_commit").Scan(&readOnly, &flush)
		switch {
		case err != nil:
			return err
		case readOnly != "0" && readOnly != "OFF":
			// Privileged users could still write, to a replica that nobody else reads.
			return errors.New("the server is read-only; point the DSN at the writable primary")
		case flush == "0" && !d.allowUnsafeFlush:
			return errors.New("innodb_flush_log_at_trx_commit is 0, so a server crash can repeat a worker ID; " +
				"set it to 1, or accept the risk with AllowUnsafeFlush")
		case flush == "0" || flush == "2":
			d.warnOfFlush.Do(func() {
				d.log.Warn("assigner: a power cut can repeat a worker ID; set innodb_flush_log_at_trx_commit to 1",
					"innodb_flush_log_at_trx_commit", flush)
			})
		}
		return f(conn)
	})
}

// retry runs attempt until it succeeds, fails for good, or has had its share of
// passing faults.
func retry[T any](ctx context.Context, attempt func(context.Context) (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = 50*time.Millisecond, 2
	var last error
	v, err := backoff.Retry(ctx, func() (v T, _ error) {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		if v, last = attempt(ctx); last != nil && !dberr.Passing(last) {
			return v, backoff.Permanent(last)
		}
		return v, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(retryFor))
	if err != nil && ctx.Err() != nil && !errors.Is(last, ctx.Err()) {
		return v, fmt.Errorf("%w, after: %w", ctx.Err(), last)
	}
	return v, last
}

// A table is a name that is safe to put into SQL.
type table string

var tableName = regexp.MustCompile(`^[0-9A-Za-z_$-]{1,64}$`)

func newTable(field, name, fallback string) (table, error) {
	name = cmp.Or(name, fallback)
	if !tableName.MatchString(name) {
		return "", fmt.Errorf("assigner: %s is %q; want 1 to 64 letters, digits, _, $ or - (the DSN names the database)", field, name)
	}
	return table(name), nil
}

func (t table) quoted() string { return "`" + string(t) + "`" }

// checkEngine refuses a table that could forget a commit or restart its counter.
func (t table) checkEngine(ctx context.Context, conn *sqlx.Conn) error {
	var engine sql.NullString
	err := conn.GetContext(ctx, &engine,
		"SELECT ENGINE FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ?", string(t))
	switch {
	case errors.Is(err, sql.ErrNoRows):
		// The table is missing or not ours to use. A statement on it will say which.
		return nil
	case err == nil && engine.String != "InnoDB":
		return fmt.Errorf("table %s has engine %s, which can repeat a worker ID; run ALTER TABLE %[1]s ENGINE = InnoDB",
			t, cmp.Or(engine.String, "none (it is a view)"))
	}
	return err
}
