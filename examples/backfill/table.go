package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/uid"
)

// A table is the table orders, on either server.
type table struct {
	db        *sqlx.DB
	parseTime func(text string) (time.Time, error)
}

// A row has its time as text, so that a value that is no date does not fail its whole batch.
type row struct {
	Number  int64
	Created sql.NullString
}

func openPostgres(_ context.Context, dsn string) (*table, error) {
	db, err := sqlx.Open("pgx", dsn)
	return &table{db, func(text string) (time.Time, error) { return time.Parse(time.RFC3339, text) }}, err
}

// openMySQL sets the sessions' time zone to UTC, since MySQL shows a TIMESTAMP in the session's
// zone and does not say which that is. It shows a DATETIME or a DATE as it was written.
func openMySQL(ctx context.Context, dsn string) (*table, error) {
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	if cfg.Params == nil {
		cfg.Params = map[string]string{}
	}
	cfg.Params["time_zone"] = "'+00:00'"
	cfg.ParseTime = false // it would turn 2020-00-00 into a day of 2019
	db, err := sqlx.Open("mysql", cfg.FormatDSN())
	if err != nil {
		return nil, err
	}
	var columnType string
	if err := db.GetContext(ctx, &columnType, `SELECT data_type FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = 'orders' AND column_name = 'created'`); err != nil {
		return nil, errors.Join(fmt.Errorf("looking for the column orders.created: %w", err), db.Close())
	}
	format, zone := time.DateTime, cfg.Loc
	switch columnType {
	case "timestamp":
		zone = time.UTC
	case "date":
		format = time.DateOnly
	}
	return &table{db, func(text string) (time.Time, error) { return time.ParseInLocation(format, text, zone) }}, nil
}

// withoutID returns the next batch of rows that lack an ID, in the order of their numbers.
func (t *table) withoutID(ctx context.Context, after int64) (rows []row, err error) {
	query := t.db.Rebind("SELECT number, created FROM orders WHERE id IS NULL AND number > ? ORDER BY number LIMIT 200")
	err = t.db.SelectContext(ctx, &rows, query, after)
	return rows, err
}

// setIDs stores the IDs of the batch from first to last, which are given by row number. A row
// that another run has served meanwhile keeps its ID.
func (t *table) setIDs(ctx context.Context, ids map[int64]uid.ID, first, last int64) error {
	if len(ids) == 0 {
		return nil
	}
	var cases strings.Builder
	for number, id := range ids {
		fmt.Fprintf(&cases, "WHEN %d THEN %d ", number, id)
	}
	update := t.db.Rebind("UPDATE orders SET id = CASE number " + cases.String() + "END WHERE id IS NULL AND number BETWEEN ? AND ?")
	_, err := t.db.ExecContext(ctx, update, first, last)
	return err
}
