package mysqlstore

// Disposable worker IDs, and what they do about a server that has lost data
//
// A restore or a failover takes the counter back, to worker IDs that have had a holder. The user
// may have only INSERT, so nothing makes that wholly safe. Two things make it unlikely to matter:
//
//   - Each start inserts a marker row for the table's incarnation, unless that is there. The start
//     that does insert it skips ahead, past the rows that can have been lost. Other starts wait for
//     the marker's lock, and so come after the skip.
//   - A holder that may read the table looks at its row now and then. That catches a start which
//     has not skipped, such as the Java library's.

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/mysqlconn"
	"github.com/uidgen/uidgen/worker"
)

const (
	// A skip is from 1/skipShare to 2/skipShare of the worker IDs that remain. It is random, so that
	// a dump which is restored twice is less likely to give the same ones twice.
	skipShare = 4096

	checkEvery = 20 * time.Second

	// restoreGap outlasts the moment in which a dump has made the table but has not locked it. A row
	// that was written back then could make the restore fail.
	restoreGap = 500 * time.Millisecond
)

var errSetUp = errors.New("`uidgen init` has set this database up for leases, whose IDs a disposable worker ID would repeat; " +
	"use uidgen.Open, or the command without --disposable, or another database")

// A holder is one disposable start, and then its worker ID.
type holder struct {
	*Store
	req  worker.Request
	node worker.Node

	id      int64
	skipped int64
	row     string // what tells its row from another's; empty if it may not read the table
}

// TakeDisposable grants a worker ID that nobody has had or will have. It retries transient errors.
func (s *Store) TakeDisposable(ctx context.Context, req worker.Request, node worker.Node) (worker.Grant, error) {
	req.Logger = cmp.Or(req.Logger, s.log)
	h := &holder{Store: s, req: req, node: node}
	if err := s.pool.RetrySession(ctx, h.take); err != nil {
		return worker.Grant{}, fmt.Errorf("taking a worker ID from %s: %w", s.nodes, err)
	}
	if h.skipped > 0 {
		s.displaced.Store(false)
		req.Logger.InfoContext(ctx, "uid: the worker store's server has restarted or changed, so this start has skipped the worker IDs that it may have forgotten",
			"worker", h.id, "skipped", h.skipped)
	}
	g := worker.Grant{ID: h.id, Disposable: true, Host: node.Host}
	if h.row != "" {
		g.Check, g.RenewEvery = h.check, checkEvery
	}
	return g, nil
}

// take is a start's transaction. The worker ID is good once that is committed.
func (h *holder) take(ctx context.Context, c *mysqlconn.Session) error {
	server, err := h.checkWriter(ctx, c)
	if err != nil {
		return err
	}
	if setUp, err := h.isSetUp(ctx, c); setUp || err != nil { // an older release left the counter open
		return cmp.Or(err, errSetUp)
	}
	// If this process is frozen or cut off while it has the marker's lock, the server hangs up and frees that.
	if err := c.Set(ctx, "wait_timeout", strconv.Itoa(int(call.Timeout.Seconds())), server.waitTimeout); err != nil {
		return err
	}
	if err := c.Begin(ctx, mysqlconn.AnyLevel); err != nil {
		return err
	}
	marker, narrow, err := h.findMarker(ctx, c)
	if err != nil {
		return err
	}
	var marked bool
	if marker != 0 {
		if marked, err = h.insertNote(ctx, c, marker, markerNote); err != nil {
			return err
		}
	}
	err = h.insertNext(ctx, c, marked, server.step)
	switch {
	case narrow && (mysqlconn.HasNumber(err, mysqlconn.DuplicateKey) || mysqlconn.HasNumber(err, mysqlconn.CounterFull)):
		return fmt.Errorf("the counter has reached the end of its column; unless it is used up, %w", errSetUp)
	case err != nil:
		return err
	case h.id < 1:
		return fmt.Errorf("the table gave ID %d; its ID column must be AUTO_INCREMENT", h.id)
	case h.id > closedID:
		return errSetUp
	case h.id > h.req.MaxID:
		return fmt.Errorf("%w: the counter is at %d, past the layout's largest worker ID, %d; do not reset it, "+
			"but reuse worker IDs through leases (`uidgen init --after`)", worker.ErrExhausted, h.id, h.req.MaxID)
	}
	if skips := marker != 0 && h.req.MaxID-h.id >= skipShare; !skips && (server.flush == "0" || server.flush == "2") {
		h.warning.Do(func() {
			h.log.Warn("assigner: a power cut can repeat a worker ID, since the counter cannot skip ahead here; set innodb_flush_log_at_trx_commit to 1")
		})
	}
	if h.row, err = h.readRow(ctx, c); mysqlconn.Refused(err) {
		return nil
	}
	return err
}

// findMarker returns the ID of the marker for the table's incarnation, or 0 if it can have none.
// narrow says that the ID column cannot hold closedID.
func (h *holder) findMarker(ctx context.Context, c *mysqlconn.Session) (marker int64, narrow bool, err error) {
	// Inserting no rows keeps the table in place, needs no other right, and spends no worker ID if it must wait.
	if err := c.Exec(ctx, impatient("INSERT INTO "+h.nodes.Quoted()+" ("+nodeColumns+") SELECT NULL, '', '', 0, NOW(), NOW(), NOW() FROM DUAL WHERE FALSE")); err != nil {
		return 0, false, err
	}
	incarnation, err := h.inspect(ctx, c, h.nodes)
	if err != nil {
		return 0, false, err
	}
	var column string
	err = c.GetContext(ctx, &column, "SELECT LOWER(COLUMN_TYPE) FROM information_schema.COLUMNS"+h.nodes.InCatalog()+" AND UPPER(COLUMN_NAME) = 'ID'")
	if err != nil && !mysqlconn.Refused(err) && !errors.Is(err, sql.ErrNoRows) {
		return 0, false, err
	}
	// A marker is negative, so it leaves the counter alone, and it fits an INT. An unsigned column
	// would make 0 of it, which stands for the counter's next value.
	big := strings.HasPrefix(column, "bigint")
	if incarnation != "" && (big || strings.HasPrefix(column, "int")) && !strings.Contains(column, "unsigned") {
		marker = -1 - int64(crc32.ChecksumIEEE([]byte(incarnation))>>1)
	}
	return marker, column != "" && !big, nil
}

// insertNext inserts the holder's row at the counter's next value, or further on after a possible loss.
func (h *holder) insertNext(ctx context.Context, c *mysqlconn.Session, marked bool, step int64) (err error) {
	displaced := h.displaced.Load()
	if h.skipped = 0; marked || displaced {
		if err := c.Exec(ctx, "SAVEPOINT before_row"); err != nil {
			return err
		}
	}
	if h.id, err = h.insertRow(ctx, c, sql.Null[int64]{}); err != nil {
		return err
	}
	least := (h.req.MaxID - h.id) / skipShare
	if skip := displaced || marked && h.id > 1; !skip || least < 1 { // a new table has lost nothing
		return nil
	}
	// Only an insert shows where the counter is, but that row may be a forgotten holder's.
	if err := c.Exec(ctx, "ROLLBACK TO SAVEPOINT before_row"); err != nil {
		return err
	}
	h.skipped = (least + rand.N(least) + step - 1) / step * step // other servers may own the values in between
	h.id += h.skipped
	_, err = h.insertRow(ctx, c, sql.Null[int64]{V: h.id, Valid: true})
	return err
}

// insertRow inserts the holder's row, as the Java library would. With no id, it returns the counter's.
func (h *holder) insertRow(ctx context.Context, c *mysqlconn.Session, id sql.Null[int64]) (int64, error) {
	kind := typeActual
	if h.node.Container {
		kind = typeContainer
	}
	result, err := c.ExecContext(ctx, impatient("INSERT INTO "+h.nodes.Quoted()+" ("+nodeColumns+") VALUES (?, ?, ?, ?, "+nodeTimes+")"),
		id, h.node.Host, h.node.Port, kind)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// readRow describes the row of the holder's worker ID. A configured host and port can be another's
// too, so it adds the time, but only the part of it that is the same in every time zone.
func (h *holder) readRow(ctx context.Context, c *mysqlconn.Session) (row string, err error) {
	err = c.GetContext(ctx, &row, impatient(fmt.Sprintf(
		"SELECT CONCAT_WS(' ', HOST_NAME, PORT, MINUTE(CREATED) MOD 15, SECOND(CREATED)) FROM %s WHERE ID = %d", h.nodes.Quoted(), h.id)))
	return row, err
}

// check is the grant's Check. A missing row is no alarm, since housekeeping may have deleted it.
func (h *holder) check(ctx context.Context) error {
	row, err := h.look(ctx, false)
	if errors.Is(err, sql.ErrNoRows) && sleep(ctx, restoreGap) == nil {
		row, err = h.look(ctx, true)
	}
	if err != nil || row == h.row {
		return err
	}
	h.displaced.Store(true)
	h.req.Logger.ErrorContext(ctx, "uid: the worker store has lost data, and has given this process's worker ID to another, so IDs may have repeated; "+
		"this process takes a new one; run `uidgen recover --highest-worker`", "worker", h.id)
	if h.req.OnRollback != nil {
		h.req.OnRollback()
	}
	return fmt.Errorf("worker ID %d: %w", h.id, worker.ErrDisplaced)
}

// look reads the row of the holder's worker ID. With writeBack it first inserts its own, if there is none.
func (h *holder) look(ctx context.Context, writeBack bool) (row string, err error) {
	err = h.pool.WithSession(ctx, func(c *mysqlconn.Session) error {
		err := h.beginOnWriter(ctx, c, mysqlconn.AnyLevel)
		if err == nil && writeBack {
			_, err = h.insertRow(ctx, c, sql.Null[int64]{V: h.id, Valid: true})
		}
		written := writeBack && err == nil
		if err != nil && !mysqlconn.HasNumber(err, mysqlconn.DuplicateKey) {
			return err
		}
		if row, err = h.readRow(ctx, c); written && err == nil {
			h.row = row // before the commit, which may fail and still arrive
		}
		return err
	})
	return row, err
}
