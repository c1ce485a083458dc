// Package mysqlconn runs statements on a MySQL pool that is not ours, and says what their errors mean.
// It assumes nothing of the DSN, and leaves each connection's settings as they were.
package mysqlconn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/sqlconn"
)

// OnWriter ends a SELECT of variables, so that a splitter sends it to the writer. With
// no table it locks nothing. Lower case keeps it apart from real updates in a trace.
const OnWriter = " for update"

const plainCommit = "COMMIT AND NO CHAIN NO RELEASE" // whatever completion_type says

// A Pool is the caller's connections.
type Pool struct{ DB *sql.DB }

// NewPool refuses a nil db.
func NewPool(db *sql.DB) (Pool, error) {
	if db == nil {
		return Pool{}, errors.New(`db is nil; open one with sql.Open("mysql", dsn)`)
	}
	return Pool{db}, nil
}

// A Session is one connection, borrowed from the pool.
type Session struct {
	*sqlx.Conn
	CompletionType string   // the commit reads @@completion_type, unless the caller has put it here
	undo           []string // the statements that restore the session's settings after the commit
}

// WithSession calls f on one connection and then commits, whatever the DSN says of autocommit.
// Nothing that f wrote or learned may be used unless the result is nil. An error that
// another attempt would meet again is marked as permanent.
//
// It avoids sql.Tx, whose Commit ignores its context.
func (p Pool) WithSession(ctx context.Context, f func(*Session) error) error {
	conn, err := sqlconn.Take(ctx, p.DB)
	if err != nil {
		return classify(err)
	}
	defer func() { _ = conn.Close() }()
	c := &Session{Conn: &sqlx.Conn{Conn: conn}}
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

// RetrySession repeats WithSession after transient errors, with a time limit on each attempt.
func (p Pool) RetrySession(ctx context.Context, f func(context.Context, *Session) error) error {
	_, err := call.Retry(ctx, func(ctx context.Context) (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, call.Timeout)
		defer cancel()
		return struct{}{}, p.WithSession(ctx, func(c *Session) error { return f(ctx, c) })
	})
	return err
}

func classify(err error) error {
	if err = explain(err); Transient(err) {
		return err
	}
	return retry.Permanent(err)
}

// An Isolation is a transaction's isolation level, as the variable transaction_isolation spells it.
type Isolation string

// The levels of [Session.Begin].
const (
	AnyLevel        Isolation = ""                 // the session's, which saves two round trips
	RepeatableRead  Isolation = "REPEATABLE-READ"  // reads neither lock rows nor see uncommitted ones
	ReadUncommitted Isolation = "READ-UNCOMMITTED" // reads lock no rows, and see uncommitted ones
)

// Begin opens a transaction.
func (c *Session) Begin(ctx context.Context, level Isolation) error {
	if level != AnyLevel {
		if err := c.isolate(ctx, level); err != nil {
			return err
		}
	}
	return c.Exec(ctx, "START TRANSACTION")
}

func (c *Session) isolate(ctx context.Context, level Isolation) error {
	// On MySQL the SET below applies to one transaction, but Vitess applies it to the session. So
	// the session's level is put back. Only older MariaDB lacks this variable, and it needs no undo.
	var was string
	err := c.GetContext(ctx, &was, "SELECT @@SESSION.transaction_isolation"+OnWriter)
	switch {
	case HasNumber(err, noVariable):
	case err != nil || strings.EqualFold(was, string(level)):
		return err
	default:
		c.undo = append(c.undo, setSession("transaction_isolation", was))
	}
	set := "SET TRANSACTION ISOLATION LEVEL " + strings.ReplaceAll(string(level), "-", " ")
	switch err = c.Exec(ctx, set); numberOf(err) {
	case inTransaction: // as completion_type=CHAIN leaves a connection
		return errors.Join(c.Exec(ctx, plainCommit), c.Exec(ctx, set))
	case noSuchLevel:
		return nil
	}
	return err
}

func (c *Session) commit(ctx context.Context) error {
	if c.CompletionType == "" {
		if err := c.GetContext(ctx, &c.CompletionType, "SELECT @@completion_type"+OnWriter); err != nil {
			return err
		}
	}
	// Vitess parses only the bare form. That obeys completion_type, which can open another
	// transaction or hang up.
	statement := "COMMIT"
	if c.CompletionType != "NO_CHAIN" {
		statement = plainCommit
	}
	for _, statement := range append([]string{statement}, c.undo...) {
		if err := c.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Set gives a session variable a value until the commit, after which it is what it was.
func (c *Session) Set(ctx context.Context, variable, value, was string) error {
	c.undo = append(c.undo, setSession(variable, was))
	return c.Exec(ctx, setSession(variable, value))
}

// setSession returns the statement that sets a session variable. value is ours, or the server's.
func setSession(variable, value string) string {
	if value == "" || value[0] > '9' {
		value = "'" + value + "'" // a word, which may be a keyword; a number must stay bare
	}
	return "SET SESSION " + variable + " = " + value
}

// Exec runs a statement whose result is of no use.
func (c *Session) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := c.ExecContext(ctx, statement, args...)
	return err
}
