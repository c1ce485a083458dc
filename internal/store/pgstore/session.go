package pgstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/sqlconn"
)

const (
	// grace is how long a session whose context has ended may take to say why.
	grace = 100 * time.Millisecond

	// maxReruns bounds the immediate repeats after a serialization failure.
	maxReruns = 10
)

// session runs f on one connection. It returns when ctx ends, even if the driver does
// not: lib/pq waits for a frozen server for as long as the connection lasts.
func session[T any](ctx context.Context, db *sql.DB, f func(*sql.Conn) (T, error)) (zero T, _ error) {
	var v T
	done := make(chan error, 1)
	go func() {
		done <- withConn(ctx, db, func(conn *sql.Conn) (err error) {
			v, err = f(conn)
			return err
		})
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(grace):
		}
	}
	switch {
	case ctx.Err() == nil && err == nil:
		return v, nil
	case ctx.Err() == nil:
		return zero, explain(err)
	case err == nil:
		// PostgreSQL reports success if it is cancelled while it waits for a standby.
		return zero, ctx.Err()
	case errors.Is(err, ctx.Err()):
		return zero, err
	}
	return zero, fmt.Errorf("%w: %w", ctx.Err(), hideDSN(err))
}

// withConn runs f, again if a stricter isolation level rolled it back. It drops a
// connection on which f failed, so that the next one can reach a new primary.
func withConn(ctx context.Context, db *sql.DB, f func(*sql.Conn) error) error {
	conn, err := sqlconn.Take(ctx, db)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for range maxReruns {
		if err = f(conn); sqlState(err) != serializationFailure {
			break
		}
	}
	if err != nil {
		sqlconn.Drop(conn)
	}
	return err
}

// exec runs a statement and returns the number of its rows.
func exec(ctx context.Context, conn *sql.Conn, statement string) (int64, error) {
	result, err := conn.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
