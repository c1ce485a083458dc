package mysqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/store/sqlconn"
	"github.com/uidgen/uidgen/worker/lease"
)

// onWriter ends a SELECT of variables, so that a splitter sends it to the writer. With
// no table it locks nothing. Lower case keeps it apart from real updates in a trace.
const onWriter = " for update"

// A pool is the caller's connections.
type pool struct{ db *sql.DB }

func newPool(db *sql.DB) (pool, error) {
	if db == nil {
		return pool{}, errors.New(`db is nil; open one with sql.Open("mysql", dsn)`)
	}
	return pool{db}, nil
}

// A session is one connection, borrowed from the pool.
type session struct {
	*sqlx.Conn
	completionType string   // empty until it has been read
	undo           []string // the statements that restore the session's settings after the commit
}

// withSession calls f on one connection and then commits, whatever the DSN says of autocommit.
// Nothing that f wrote or learned may be used unless the result is nil. An error that
// another attempt would meet again is marked as permanent.
//
// It avoids sql.Tx, whose Commit ignores its context.
func (p pool) withSession(ctx context.Context, f func(*session) error) error {
	conn, err := sqlconn.Take(ctx, p.db)
	if err != nil {
		return classify(err)
	}
	defer func() { _ = conn.Close() }()
	c := &session{Conn: &sqlx.Conn{Conn: conn}}
	if err = f(c); err == nil {
		err = c.commit(ctx)
	}
	if err == nil {
		return nil
	}
	sqlconn.Drop(conn)
	if errors.Is(err, driver.ErrBadConn) && ctx.Err() != nil {
		err = ctx.Err() // the driver closed the connection for that reason
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("connected, but a statement did not finish in time: %w", err)
	}
	return classify(err)
}

// retrySession repeats withSession after transient errors, with a time limit on each attempt.
func (p pool) retrySession(ctx context.Context, f func(context.Context, *session) error) error {
	_, err := call.Retry(ctx, func(ctx context.Context) (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, call.Timeout)
		defer cancel()
		return struct{}{}, p.withSession(ctx, func(c *session) error { return f(ctx, c) })
	})
	return err
}

func classify(err error) error {
	if err = explain(err); transient(err) {
		return err
	}
	return lease.Permanent(err)
}

// begin opens a transaction whose reads neither lock rows nor see uncommitted ones,
// whatever the session's isolation level.
func (c *session) begin(ctx context.Context) error {
	// On MySQL the SET below applies to one transaction, but Vitess applies it to the session. So
	// the session's level is put back. Only older MariaDB lacks this variable, and it needs no undo.
	var level string
	err := c.GetContext(ctx, &level, "SELECT @@SESSION.transaction_isolation"+onWriter)
	if err != nil && !hasNumber(err, noVariable) {
		return err
	}
	if err == nil && !strings.EqualFold(level, "REPEATABLE-READ") {
		c.undo = append(c.undo, setSession("transaction_isolation", level))
	}
	// This is refused on a connection that is inside a transaction already, as
	// completion_type=CHAIN leaves it. The session's level then applies.
	err = c.exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	if err != nil && !hasNumber(err, inTransaction) {
		return err
	}
	return c.exec(ctx, "START TRANSACTION")
}

func (c *session) commit(ctx context.Context) error {
	if c.completionType == "" {
		if err := c.GetContext(ctx, &c.completionType, "SELECT @@completion_type"+onWriter); err != nil {
			return err
		}
	}
	// Vitess parses only the bare form. That obeys completion_type, which can open another
	// transaction or hang up.
	statement := "COMMIT"
	if c.completionType != "NO_CHAIN" {
		statement += " AND NO CHAIN NO RELEASE"
	}
	for _, statement := range append([]string{statement}, c.undo...) {
		if err := c.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// setSession returns the statement that sets a session variable. value is ours, or the server's.
func setSession(variable, value string) string {
	if value == "" || value[0] > '9' {
		value = "'" + value + "'" // a word, which may be a keyword; a number must stay bare
	}
	return "SET SESSION " + variable + " = " + value
}

func (c *session) exec(ctx context.Context, statement string, args ...any) error {
	_, err := c.ExecContext(ctx, statement, args...)
	return err
}
