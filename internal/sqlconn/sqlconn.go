// Package sqlconn holds what the SQL stores do alike, whatever their driver.
package sqlconn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
)

// Take takes a connection from db. If ctx ends while the pool has none to give, the
// error says so, since the server is then not at fault.
func Take(ctx context.Context, db *sql.DB) (*sql.Conn, error) {
	before := db.Stats()
	conn, err := db.Conn(ctx)
	if err == nil || ctx.Err() == nil {
		return conn, err
	}
	if after := db.Stats(); full(before) && full(after) && after.WaitCount > before.WaitCount {
		err = fmt.Errorf("%w: all %d connections of the pool are in use; give worker IDs a pool of their own, or raise SetMaxOpenConns",
			err, after.MaxOpenConnections)
	}
	return nil, err
}

func full(s sql.DBStats) bool { return s.MaxOpenConnections > 0 && s.InUse >= s.MaxOpenConnections }

// Drop closes conn instead of returning it to the pool. That rolls back its transaction,
// and lets the next connection reach the new primary after a failover.
func Drop(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// Query runs a statement and returns what scan makes of each row. Scanning by position
// keeps it safe from a DSN that renames columns, as MySQL's columnsWithAlias does.
func Query[T any](ctx context.Context, conn *sql.Conn, scan func(*sql.Rows) (T, error), statement string, args ...any) ([]T, error) {
	rows, err := conn.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		v, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, rows.Err()
}
