// Package pgstore is the [lease.Store] behind package postgres.
//
// A write is one statement, which checks the server and the table, makes its own commit
// durable, and changes the row. So it relies on no session state, which a pooler may swap
// between statements, and a process that is paused holds no lock.
//
// Statements carry their values as quoted literals. Given parameters, lib/pq prepares
// and executes in two exchanges, which PgBouncer may send to different sessions.
package pgstore

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/safelog"
	"github.com/uidgen/uidgen/internal/sqlconn"
	"github.com/uidgen/uidgen/worker/lease"
)

// format is the version of the rows that this package reads and writes.
const format = 1

// forceDurable is a condition that always holds. It makes the commit of its own
// transaction wait for the disk and for any synchronous standby, and changes nothing
// after that. Only remote_apply is stronger than on.
const forceDurable = `set_config('synchronous_commit',
	CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true) <> ''`

// A worker ID may have been retired by hand, with an expiry of 'infinity'. The row then counts as held, even
// with no token. Its expiry is shown within the years that an integer and JSON can carry.
const (
	shownToken  = `CASE WHEN token = '' AND expires_at = 'infinity' AND worker_id >= 0 THEN 'retired' ELSE token END`
	shownExpiry = `GREATEST('epoch', LEAST(expires_at, '9999-12-31 23:59:59+00'))`
)

// Config has the fields of postgres.Config that concern the database.
type Config struct {
	Table            string
	AllowUnsafeFlush bool
	Logger           *slog.Logger
}

// A Store keeps leases in one table. It is safe for concurrent use.
type Store struct {
	db               *sql.DB
	table            table // as configured
	allowUnsafeFlush bool
	log              *slog.Logger

	located        atomic.Pointer[table] // with its schema; set once
	clock          lease.ClockCheck
	isWriter       atomic.Bool // Swap has been called
	noIncarnation  atomic.Bool // the server has declined to give one
	warnedOfPolicy atomic.Bool
}

// New checks cfg. It does not contact the database.
func New(db *sql.DB, cfg Config) (*Store, error) {
	if db == nil {
		return nil, errNilDB
	}
	t, err := parseTable(cfg.Table)
	if err != nil {
		return nil, err
	}
	return &Store{db: db, table: t, allowUnsafeFlush: cfg.AllowUnsafeFlush, log: safelog.ForStore(cfg.Logger)}, nil
}

// String names the store in errors.
func (s *Store) String() string { return "PostgreSQL table " + s.table.String() }

// List implements [lease.Store].
func (s *Store) List(ctx context.Context, first, last int64, limit int) ([]lease.Record, error) {
	return session(ctx, s.db, func(conn *sql.Conn) ([]lease.Record, error) {
		found, err := s.inspect(ctx, conn)
		q := listing{found.table, first, last, limit}
		switch {
		case err != nil:
			return nil, err
		case found.hazard != standby && found.hazard != notATable && first <= lease.LayoutID:
			return s.listWithIncarnation(ctx, conn, q)
		case found.hazard == standby && (last != lease.LayoutID || s.isWriter.Load()):
			// A standby serves those who only want the layout. A start reads the layout record again
			// after its claim, and must then see the floor and the incarnation of the primary.
			return nil, errStandby
		}
		return q.run(ctx, conn, "''")
	})
}

// A listing is a query for records.
type listing struct {
	table       table
	first, last int64
	limit       int
}

// run takes each record's incarnation from an SQL expression.
func (q listing) run(ctx context.Context, conn *sql.Conn, incarnation string) ([]lease.Record, error) {
	return sqlconn.Query(ctx, conn, scanRecord, fmt.Sprintf(`
		SELECT format, worker_id, layout, %s, reserved_until_ms, host_name, port, version,
			%s, expires_at <= clock_timestamp(), %s
		FROM ONLY %s WHERE worker_id BETWEEN %d AND %d ORDER BY worker_id LIMIT %d`,
		shownToken, unixMicro(shownExpiry), incarnation, q.table.quoted(), q.first, q.last, q.limit))
}

func scanRecord(rows *sql.Rows) (r lease.Record, err error) {
	var rowFormat, expiresMicro int64
	err = rows.Scan(&rowFormat, &r.ID, &r.Layout, &r.Token, &r.ReservedUntilMs, &r.Host, &r.Port, &r.Version, &expiresMicro, &r.Expired, &r.Incarnation)
	r.Expires = time.UnixMicro(expiresMicro).UTC()
	if err == nil && rowFormat != format {
		err = lease.Permanent(fmt.Errorf("row %d has format %d, and this program reads only format %d; upgrade uidgen", r.ID, rowFormat, format))
	}
	return r, err
}

// Swap implements [lease.Store].
func (s *Store) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	s.isWriter.Store(true)
	next.Version = rand.Text() // a counter would repeat after a restore
	written, err := session(ctx, s.db, func(conn *sql.Conn) (int64, error) {
		found, err := s.inspect(ctx, conn)
		if err == nil {
			err = s.admitWrite(found)
		}
		if err != nil {
			return 0, err
		}
		written, err := exec(ctx, conn, lockTimeoutSQL(ctx)+swapSQL(found, old, next, ttl))
		if err == nil && written == 0 {
			err = found.checkEnded(ctx, conn)
		}
		if err == nil && written == 0 {
			err = found.checkPolicies(ctx, conn, old)
		}
		return written, err
	})
	switch {
	case err != nil:
		return "", err
	case written == 0:
		return "", lease.ErrConflict
	}
	return next.Version, nil
}

// lockTimeoutSQL returns a prefix that ends a statement's wait for a lock at ctx's deadline. A driver
// cancels the statement then, but its request is lost if the process exits. The write would keep its
// connection for as long as the lock lasts, and then claim a worker ID for nobody.
func lockTimeoutSQL(ctx context.Context) string {
	deadline, ok := ctx.Deadline()
	if !ok {
		return ""
	}
	// One message is one transaction, so the setting ends with the write. 0 would mean no limit.
	return fmt.Sprintf("SET LOCAL lock_timeout = %d; ", min(max(time.Until(deadline), 0), call.Timeout).Milliseconds()+1)
}

// swapSQL returns the statement that writes r in place of old.
func swapSQL(found inspection, old, r lease.Record, ttl time.Duration) string {
	const columns = "worker_id, format, layout, token, reserved_until_ms, host_name, port, version, expires_at"
	values := fmt.Sprintf("%d, %d, %s, %s, %d, %s, %s, %s, clock_timestamp() + interval '%d milliseconds'",
		r.ID, format, literal(r.Layout), literal(r.Token), r.ReservedUntilMs, literal(r.Host), literal(r.Port), literal(r.Version),
		(ttl + time.Millisecond - 1).Milliseconds())
	safe := found.stillTrue() + " AND " + forceDurable
	if old.Version == "" {
		return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s WHERE %s ON CONFLICT (worker_id) DO NOTHING",
			found.table.quoted(), columns, values, safe)
	}
	return fmt.Sprintf("UPDATE ONLY %s SET (%s) = (%s) WHERE %s AND %s", found.table.quoted(), columns, values, unchanged(old), safe)
}

// unchanged returns a condition that a row is still r. An operator may change a token or
// a reservation, and forget the version.
func unchanged(r lease.Record) string {
	return fmt.Sprintf("worker_id = %d AND version = %s AND token = %s AND reserved_until_ms = %d",
		r.ID, literal(r.Version), literal(r.Token), r.ReservedUntilMs)
}

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// literal quotes s, in the form that does not depend on standard_conforming_strings.
func literal(s string) string { return "E'" + escaper.Replace(s) + "'" }

// unixMicro turns a timestamp into a number, which no DateStyle or driver can misread.
func unixMicro(timestamp string) string {
	return "(extract(epoch FROM " + timestamp + ") * 1000000)::bigint"
}
