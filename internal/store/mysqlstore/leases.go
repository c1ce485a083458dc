package mysqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/mysqlconn"
	"github.com/uidgen/uidgen/internal/sqlconn"
	"github.com/uidgen/uidgen/worker/lease"
)

const (
	leaseColumns = "WORKER_ID, LAYOUT, TOKEN, EXPIRES_AT, RESERVED_UNTIL_MS, VERSION, HOST_NAME, PORT"

	// NOW() would jump with daylight saving.
	expirySQL = "UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND"
)

// A rowState is what Swap compares, and as text it is a record's Version. The VERSION
// column alone would not do: a restored dump brings old values back, and an edit by hand
// may leave it alone.
type rowState struct {
	version, reservedMs int64
	token               string
}

func (r rowState) String() string {
	return strconv.FormatInt(r.version, 10) + "/" + strconv.FormatInt(r.reservedMs, 10) + "/" + r.token
}

func parseRowState(s string) (r rowState, ok bool) {
	version, rest, _ := strings.Cut(s, "/")
	reserved, token, _ := strings.Cut(rest, "/")
	r.version, _ = strconv.ParseInt(version, 10, 64)
	r.reservedMs, _ = strconv.ParseInt(reserved, 10, 64)
	r.token = token
	return r, r.String() == s
}

// after returns the state once next has been written.
func (r rowState) after(next lease.Record) rowState {
	return rowState{r.version + 1, next.ReservedUntilMs, next.Token}
}

// List implements [lease.Store]. It refuses a replica, whose rows may be stale.
//
// The exception is a program that only wants the layout: until a writer has answered, any server may
// give the layout record, with no incarnation. A claim needs a writer, so the read that follows
// a claim is never such a one.
func (s *Store) List(ctx context.Context, first, last int64, limit int) (records []lease.Record, err error) {
	err = s.pool.WithSession(ctx, func(c *mysqlconn.Session) error {
		err := s.beginOnWriter(ctx, c, mysqlconn.RepeatableRead)
		if unfit := errors.Is(err, mysqlconn.ErrReadOnly) || errors.Is(err, errUnsafeFlush); unfit && last == lease.LayoutID && !s.sawWriter.Load() {
			records, err = s.selectLeases(ctx, c, first, last, limit)
			return err
		} else if err != nil {
			return err
		}
		if records, err = s.selectLeases(ctx, c, first, last, limit); err != nil || first > lease.LayoutID {
			return err
		}
		// Every start reads the layout record, so the table is checked here.
		incarnation, err := s.inspect(ctx, c, s.leases)
		if err != nil {
			return err
		}
		if len(records) > 0 && records[0].ID == lease.LayoutID {
			if records[0].Incarnation = incarnation; incarnation == "" {
				s.warning.Do(func() {
					s.log.Warn("assigner: this server or cluster does not show when it may have lost data; if it ever does, as in a restore, run `uidgen recover`")
				})
			}
		}
		return s.checkKey(ctx, c, incarnation)
	})
	if mysqlconn.HasNumber(err, mysqlconn.NoTable) {
		err = fmt.Errorf("%w: %w", lease.ErrNotCreated, err)
	}
	return records, err
}

func (s *Store) selectLeases(ctx context.Context, c *mysqlconn.Session, first, last int64, limit int) ([]lease.Record, error) {
	return sqlconn.Query(ctx, c.Conn.Conn, func(rows *sql.Rows) (r lease.Record, err error) {
		var state rowState
		var expiresUs int64
		err = rows.Scan(&r.ID, &r.Layout, &r.Token, &r.ReservedUntilMs, &r.Host, &r.Port, &state.version, &expiresUs, &r.Expired)
		state.reservedMs, state.token = r.ReservedUntilMs, r.Token
		r.Version, r.Expires = state.String(), time.UnixMicro(expiresUs).UTC()
		return r, err
	}, impatient(fmt.Sprintf("SELECT WORKER_ID, LAYOUT, COALESCE(TOKEN, ''), RESERVED_UNTIL_MS, HOST_NAME, PORT, VERSION,"+
		" COALESCE(%s, 0), EXPIRES_AT <= UTC_TIMESTAMP(6) FROM %s WHERE WORKER_ID BETWEEN %d AND %d ORDER BY WORKER_ID LIMIT %d",
		unixMicros("EXPIRES_AT"), s.leases.Quoted(), first, last, limit))) // placeholders would cost a round trip
}

// Swap implements [lease.Store].
func (s *Store) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	state, ok := parseRowState(old.Version)
	if !ok && old.Version != "" {
		return "", lease.ErrConflict // no row ever had it
	}
	var written bool
	err := s.pool.WithSession(ctx, func(c *mysqlconn.Session) (err error) {
		if _, err := s.checkWriter(ctx, c); err != nil {
			return err
		}
		if old.Version == "" {
			written, err = s.insertLease(ctx, c, next, ttl)
		} else {
			written, err = s.updateLease(ctx, c, state, next, ttl)
		}
		return err
	})
	switch {
	case mysqlconn.LostRace(err):
		return "", fmt.Errorf("%w: %w", lease.ErrConflict, err)
	case err != nil:
		return "", err
	case !written:
		return "", lease.ErrConflict
	}
	return state.after(next).String(), nil
}

// insertLease reports false if the worker ID has a row already.
func (s *Store) insertLease(ctx context.Context, c *mysqlconn.Session, r lease.Record, ttl time.Duration) (bool, error) {
	err := c.Exec(ctx, impatient("INSERT INTO "+s.leases.Quoted()+" ("+leaseColumns+") VALUES (?, ?, ?, "+expirySQL+", ?, 1, ?, ?)"),
		r.ID, r.Layout, sql.NullString{String: r.Token, Valid: r.Token != ""}, ttl.Microseconds(), r.ReservedUntilMs, r.Host, r.Port)
	if mysqlconn.HasNumber(err, mysqlconn.DuplicateKey) {
		return false, nil
	}
	return err == nil, err
}

// updateLease reports false if the row is no longer in the state old. Raising VERSION
// makes every match a change, so clientFoundRows does not affect the count.
func (s *Store) updateLease(ctx context.Context, c *mysqlconn.Session, old rowState, next lease.Record, ttl time.Duration) (bool, error) {
	// A claim, a renewal and a release each have a statement of their own, so that the
	// server's statistics and logs tell them apart.
	set, args := "RESERVED_UNTIL_MS = ?, TOKEN = ?", []any{next.ReservedUntilMs, next.Token}
	switch {
	case next.Token == "":
		set, args = "RESERVED_UNTIL_MS = ?, TOKEN = NULL", args[:1]
	case next.Token == old.token && next.ReservedUntilMs >= old.reservedMs:
		set, args = "RESERVED_UNTIL_MS = GREATEST(RESERVED_UNTIL_MS, ?)", args[:1]
	}
	result, err := c.ExecContext(ctx, impatient("UPDATE "+s.leases.Quoted()+" SET "+set+
		", VERSION = VERSION + 1, EXPIRES_AT = "+expirySQL+", LAYOUT = ?, HOST_NAME = ?, PORT = ?"+
		" WHERE WORKER_ID = ? AND VERSION = ? AND RESERVED_UNTIL_MS = ? AND COALESCE(TOKEN, '') = ?"),
		append(args, ttl.Microseconds(), next.Layout, next.Host, next.Port, next.ID, old.version, old.reservedMs, old.token)...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n == 1, err
}
