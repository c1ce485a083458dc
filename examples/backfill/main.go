// Command backfill gives each row of the table orders that lacks an ID one of the row's own
// time. It can run beside the services that issue new IDs, several times at once, and again
// after a crash.
//
// It needs UIDGEN_STORE to hold the address of the services' store, whose layout must reach back
// to the oldest row. ORDERS_DSN names the table's database: a postgres:// URL or a MySQL DSN.
// The table has the columns number, its old primary key; created, the row's time; and id, a
// BIGINT that may be NULL. If the type of created has no time zone, its values are taken to be
// in UTC, or in the zone that a MySQL DSN names with loc.
//
// A row whose time cannot go into an ID, such as NULL or 0000-00-00, is logged and left as it
// is. Rows that are older than the store's floor are counted and left, unless the flag -or-now
// gives them IDs of the present. The program serves the other rows, and then exits with status 1.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/uid"
)

func main() {
	orNow := flag.Bool("or-now", false, "give a row that is older than the store's floor an ID of the present")
	flag.Parse()
	if err := run(context.Background(), os.Getenv("UIDGEN_STORE"), os.Getenv("ORDERS_DSN"), *orNow); err != nil {
		slog.Error("backfill failed", "err", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, address, dsn string, orNow bool) error {
	if dsn == "" || strings.HasPrefix(dsn, "mysql://") { // the driver would dial a default, or misread the URL
		return errors.New("set ORDERS_DSN to user:password@tcp(host:3306)/database, or to a postgres:// URL")
	}
	store, err := uidgen.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	open := openMySQL
	if strings.HasPrefix(dsn, "postgres") {
		open = openPostgres
	}
	orders, err := open(ctx, dsn)
	if err != nil {
		return err
	}
	defer func() { _ = orders.db.Close() }()

	j := &job{orders: orders, epoch: store.Layout().Epoch, began: time.Now()}
	// Each Backfill needs a worker ID that never had a holder, so a run makes one only once a row needs it.
	j.backfill = sync.OnceValues(func() (*uid.Backfill, error) { return uid.NewBackfill(ctx, store, store.Layout()) })
	if orNow {
		if j.present, err = uidgen.Open(ctx, address, uid.CachedConfig{}); err != nil {
			return err
		}
		defer func() { _ = j.present.Close() }()
	}
	return j.fill(ctx)
}

// A job is one run over the table.
type job struct {
	orders       *table
	epoch, began time.Time // an ID can have a time between these, if the floor allows
	backfill     func() (*uid.Backfill, error)
	present      *uidgen.Generator // nil without -or-now

	unusable, tooOld int // rows that were left
}

// fill serves the rows in batches.
func (j *job) fill(ctx context.Context) error {
	for last := int64(math.MinInt64); ; {
		rows, err := j.orders.withoutID(ctx, last)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return j.result()
		}
		last = rows[len(rows)-1].Number
		ids := map[int64]uid.ID{}
		for _, r := range rows {
			if id, err := j.idOf(r); err != nil {
				return err
			} else if id != 0 {
				ids[r.Number] = id
			}
		}
		if err := j.orders.setIDs(ctx, ids, rows[0].Number, last); err != nil {
			return err
		}
	}
}

// idOf returns a row's ID, or zero for a row that must be left. An error ends the run.
func (j *job) idOf(r row) (uid.ID, error) {
	created, err := j.usableTime(r)
	if err != nil {
		slog.Warn("row left without an ID", "number", r.Number, "err", err)
		j.unusable++
		return 0, nil
	}
	backfill, err := j.backfill()
	if err != nil {
		return 0, err
	}
	// Of the times that At refuses, usableTime has ruled out all but those before the floor.
	id, err := backfill.At(created)
	switch {
	case !errors.Is(err, uid.ErrInvalidID):
		return id, err
	case j.present != nil:
		return j.present.Next()
	}
	if j.tooOld++; j.tooOld == 1 { // there may be millions
		slog.Warn("rows that are older than the floor are left without an ID", "first", r.Number, "err", err)
	}
	return 0, nil
}

// result says how many rows were left, and what to do about them.
func (j *job) result() error {
	var errs []error
	if j.unusable > 0 {
		errs = append(errs, fmt.Errorf("rows that have no usable time: %d; set their column created to a time from %s until now, and run this again",
			j.unusable, j.epoch.UTC().Format(time.RFC3339Nano)))
	}
	if j.tooOld > 0 {
		errs = append(errs, fmt.Errorf("rows that are older than the store's floor: %d; run this again with -or-now to give them IDs of the present, "+
			"or on a second store whose worker IDs were never used", j.tooOld))
	}
	return errors.Join(errs...)
}

// usableTime returns a row's time, if an ID can have it.
func (j *job) usableTime(r row) (time.Time, error) {
	if !r.Created.Valid {
		return time.Time{}, errors.New("its time is NULL")
	}
	created, err := j.orders.parseTime(r.Created.String)
	switch {
	case err != nil:
		return time.Time{}, fmt.Errorf("its time, %s, is not a date", r.Created.String)
	case created.Before(j.epoch):
		return time.Time{}, fmt.Errorf("its time, %s, is before the layout's epoch; `uidgen plan --since` finds a layout that reaches back", created)
	case created.After(j.began):
		return time.Time{}, fmt.Errorf("its time, %s, is after this run began", created)
	}
	return created, nil
}
