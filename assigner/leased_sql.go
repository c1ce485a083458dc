package assigner

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/internal/dberr"
	"github.com/uidgen/uidgen/worker"
)

const (
	// layoutRow is the WORKER_ID of the row that records the layout. Its primary key
	// settles a race between two layouts on an empty store.
	layoutRow = -1

	// NOW() would jump with daylight saving.
	expirySQL = "UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND"
)

// leaseTables is the leaseStore on MySQL.
type leaseTables struct {
	db     *database
	nodes  nodeTable
	leases table
	ttl    time.Duration
}

func (t *leaseTables) layout(ctx context.Context, proposed string) (layout string, err error) {
	for layout == "" && err == nil {
		err = t.db.write(ctx, func(conn *sqlx.Conn) error {
			if err := t.leases.checkEngine(ctx, conn); err != nil {
				return err
			}
			err := t.readLayout(ctx, conn, &layout)
			if errors.Is(err, sql.ErrNoRows) {
				// Won or lost, the next round reads the winner's.
				_, err = t.insert(ctx, conn, claimant{layout: proposed}, layoutRow)
			} else if err == nil && layout == "" {
				err = fmt.Errorf("row %d has an empty LAYOUT; restore it from the other rows", layoutRow)
			}
			return err
		})
	}
	return layout, err
}

func (t *leaseTables) readLayout(ctx context.Context, conn *sqlx.Conn, layout *string) error {
	return conn.GetContext(ctx, layout, "SELECT LAYOUT FROM "+t.leases.quoted()+" WHERE WORKER_ID = ?", layoutRow)
}

func (t *leaseTables) scan(ctx context.Context, c claimant, first, last int64) ([]record, map[int64]bool, error) {
	var rows []struct {
		ID       int64 `db:"WORKER_ID"`
		Reserved int64 `db:"RESERVED_UNTIL_MS"`
		Version  int64 `db:"VERSION"`
		Free     bool  `db:"FREE"`
	}
	err := t.db.session(ctx, func(conn *sqlx.Conn) error {
		return conn.SelectContext(ctx, &rows, "SELECT WORKER_ID, RESERVED_UNTIL_MS, VERSION,"+
			" (TOKEN IS NULL OR TOKEN = ? OR EXPIRES_AT <= UTC_TIMESTAMP(6)) AS FREE"+
			" FROM "+t.leases.quoted()+" WHERE WORKER_ID BETWEEN ? AND ?", c.token, first, last)
	})
	var free []record
	known := make(map[int64]bool, len(rows))
	for _, r := range rows {
		known[r.ID] = true
		if r.Free {
			free = append(free, record{r.ID, r.Reserved, r.Version})
		}
	}
	return free, known, err
}

func (t *leaseTables) claim(ctx context.Context, c claimant, r record) (bool, error) {
	// The reservation becomes the lease's start, so it is compared too: that holds
	// even after a dirty read, or an edit by hand that left the version alone.
	return t.update(ctx, "TOKEN = ?, EXPIRES_AT = "+expirySQL+", HOST_NAME = ?, PORT = ?, RESERVED_UNTIL_MS = ?"+
		" WHERE WORKER_ID = ? AND VERSION = ? AND RESERVED_UNTIL_MS = ?",
		c.token, t.ttl.Microseconds(), t.nodes.node.Host, t.nodes.node.Port, max(r.reservedMs, c.floorMs),
		r.id, r.version, r.reservedMs)
}

func (t *leaseTables) create(ctx context.Context, c claimant, id int64) (won bool, err error) {
	err = t.db.write(ctx, func(conn *sqlx.Conn) error {
		won, err = t.insert(ctx, conn, c, id)
		return err
	})
	return won && err == nil, err
}

func (t *leaseTables) mint(ctx context.Context, c claimant, maxID int64) (id int64, won bool, err error) {
	spent := false
	err = t.db.write(ctx, func(conn *sqlx.Conn) error {
		// Looking first keeps a full pool from burning IDs. An insert that lands past
		// maxID all the same is committed, so that the next look sees it.
		highest, err := t.highestNode(ctx, conn)
		if spent = highest >= maxID; spent || err != nil {
			return err
		}
		id, err = t.nodes.insert(ctx, conn)
		if spent = id > maxID; spent || err != nil {
			return err
		}
		won, err = t.insert(ctx, conn, c, id)
		return err
	})
	if err == nil && spent {
		err = errCounterSpent
	}
	return id, won && err == nil, err
}

func (t *leaseTables) highestNode(ctx context.Context, conn *sqlx.Conn) (id int64, err error) {
	err = conn.GetContext(ctx, &id, "SELECT COALESCE(MAX(ID), 0) FROM "+t.nodes.quoted())
	return id, err
}

// insert adds a row held by c, and reports false if id has one.
func (t *leaseTables) insert(ctx context.Context, conn *sqlx.Conn, c claimant, id int64) (bool, error) {
	_, err := conn.ExecContext(ctx, "INSERT INTO "+t.leases.quoted()+
		" (WORKER_ID, LAYOUT, TOKEN, EXPIRES_AT, RESERVED_UNTIL_MS, VERSION, HOST_NAME, PORT)"+
		" VALUES (?, ?, ?, "+expirySQL+", ?, 1, ?, ?)",
		id, c.layout, sql.NullString{String: c.token, Valid: c.token != ""}, t.ttl.Microseconds(),
		c.floorMs, t.nodes.node.Host, t.nodes.node.Port)
	if dberr.Is(err, dberr.DuplicateKey) {
		return false, nil
	}
	return err == nil, err
}

// update reports whether a row matched. Raising the version makes every match a
// change, so the count is the same with and without clientFoundRows.
func (t *leaseTables) update(ctx context.Context, setWhere string, args ...any) (bool, error) {
	var n int64
	err := t.db.write(ctx, func(conn *sqlx.Conn) error {
		result, err := conn.ExecContext(ctx, "UPDATE "+t.leases.quoted()+" SET VERSION = VERSION + 1, "+setWhere, args...)
		if err == nil {
			n, err = result.RowsAffected()
		}
		return err
	})
	return n == 1 && err == nil, err
}

func (t *leaseTables) ledger(c claimant, id int64) ledger { return leaseRow{t, id, c.token} }

// A leaseRow is one holder's view of its row.
type leaseRow struct {
	tables *leaseTables
	id     int64
	token  string
}

func (r leaseRow) reserve(ctx context.Context, untilMs int64) error {
	held, err := r.update(ctx, "RESERVED_UNTIL_MS = GREATEST(RESERVED_UNTIL_MS, ?), EXPIRES_AT = "+expirySQL,
		untilMs, r.tables.ttl.Microseconds())
	if err == nil && !held {
		return fmt.Errorf("%w: worker ID %d has passed to another holder", worker.ErrLeaseLost, r.id)
	}
	return err
}

func (r leaseRow) release(ctx context.Context, usedMs int64) error {
	_, err := r.update(ctx, "RESERVED_UNTIL_MS = ?, TOKEN = NULL, EXPIRES_AT = UTC_TIMESTAMP(6)", usedMs)
	return err
}

// update writes only while the row has this holder's token.
func (r leaseRow) update(ctx context.Context, set string, args ...any) (bool, error) {
	held, err := r.tables.update(ctx, set+" WHERE WORKER_ID = ? AND TOKEN = ?", append(args, r.id, r.token)...)
	if err != nil {
		return false, fmt.Errorf("assigner: updating %s: %w", r.tables.leases, err)
	}
	return held, nil
}
