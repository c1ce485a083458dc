// Command backfill gives each row of the table orders that lacks an ID one of the row's own
// time. It can run beside the services that issue new IDs, several times at once, and again
// after a crash.
//
// It needs UIDGEN_DSN to name the database: a postgres:// URL, or a MySQL DSN that has
// parseTime=true. That database has the worker store too, and the table has the columns
// number, its old primary key; created, a time in UTC; and id, a BIGINT that may be NULL.
//
// The flags must say what the services use: their layout, and their kind of worker IDs.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

var (
	layout     uid.Layout
	disposable = flag.Bool("disposable", false, "on MySQL, take a disposable worker ID and not a lease")
	firstID    = flag.Int64("first-id", 0, "the first worker ID of the leased range")
	idCount    = flag.Int64("id-count", 0, "the size of the leased range")
)

func main() {
	flag.TextVar(&layout, "layout", uid.Standard(), "the layout, whose epoch must be before the oldest row")
	flag.Parse()
	if err := run(context.Background(), os.Getenv("UIDGEN_DSN")); err != nil {
		slog.Error("backfill failed", "err", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dsn string) error {
	driver := "mysql"
	if strings.HasPrefix(dsn, "postgres") {
		driver = "pgx"
	}
	db, err := sqlx.Open(driver, dsn)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	workers, err := newAssigner(db)
	if err != nil {
		return err
	}
	b, err := uid.NewBackfill(ctx, workers, layout)
	if err != nil {
		return err
	}
	return fill(ctx, db, b)
}

func newAssigner(db *sqlx.DB) (worker.Assigner, error) {
	switch {
	case db.DriverName() == "pgx":
		return postgres.New(db.DB, postgres.Config{FirstID: *firstID, Count: *idCount})
	case *disposable:
		return assigner.NewDisposable(db.DB, assigner.DisposableConfig{})
	}
	return assigner.NewLeased(db.DB, assigner.LeasedConfig{FirstID: *firstID, Count: *idCount})
}

// fill serves the rows in batches. A row that another run has served meanwhile keeps its ID.
func fill(ctx context.Context, db *sqlx.DB, b *uid.Backfill) error {
	for last := int64(math.MinInt64); ; {
		var rows []struct {
			Number  int64
			Created time.Time
		}
		query := db.Rebind("SELECT number, created FROM orders WHERE id IS NULL AND number > ? ORDER BY number LIMIT 200")
		if err := db.SelectContext(ctx, &rows, query, last); err != nil || len(rows) == 0 {
			return err
		}
		var ids strings.Builder
		for _, row := range rows {
			id, err := b.At(row.Created)
			if err != nil {
				return fmt.Errorf("row %d: %w", row.Number, err)
			}
			fmt.Fprintf(&ids, "WHEN %d THEN %d ", row.Number, id)
			last = row.Number
		}
		update := db.Rebind("UPDATE orders SET id = CASE number " + ids.String() + "END WHERE id IS NULL AND number BETWEEN ? AND ?")
		if _, err := db.ExecContext(ctx, update, rows[0].Number, last); err != nil {
			return err
		}
	}
}
