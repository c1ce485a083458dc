package mysqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A table is a name that is safe to put into SQL.
type table string

const (
	defaultNodes  table = "WORKER_NODE"
	defaultLeases table = "WORKER_NODE_LEASE"
)

var tableName = regexp.MustCompile(`^[0-9A-Za-z_$-]{1,64}$`)

// newTables checks a config's two names. An empty one means the default.
func newTables(nodeName, leaseName string) (nodes, leases table, err error) {
	nodes, leases = cmp.Or(table(nodeName), defaultNodes), cmp.Or(table(leaseName), defaultLeases)
	return nodes, leases, errors.Join(nodes.checkName("Table"), leases.checkName("LeaseTable"))
}

func (t table) checkName(field string) error {
	if !tableName.MatchString(string(t)) {
		return fmt.Errorf("%s is %q; want 1 to 64 letters, digits, _, $ or - (the DSN names the database)", field, t)
	}
	return nil
}

func (t table) quoted() string { return "`" + string(t) + "`" }

// inCatalog returns the WHERE clause that finds the table in information_schema. A
// placeholder would make the server resolve those costly views twice.
func (t table) inCatalog() string {
	return " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '" + string(t) + "'"
}

// engine returns the table's engine, which is empty for a view. A table on which the
// user has no right is not found.
func (t table) engine(ctx context.Context, c *session) (engine string, found bool, err error) {
	err = c.GetContext(ctx, &engine, "SELECT COALESCE(ENGINE, '') FROM information_schema.TABLES"+t.inCatalog())
	if errors.Is(err, sql.ErrNoRows) {
		return "", false, nil
	}
	return engine, err == nil, err
}

// checkEngine refuses an engine that could forget a commit or restart its counter.
func (t table) checkEngine(engine string) error {
	if engine != "InnoDB" {
		return fmt.Errorf("table %s has engine %s, which can repeat a worker ID; run ALTER TABLE %[1]s ENGINE = InnoDB",
			t, cmp.Or(engine, "none (it is a view)"))
	}
	return nil
}

// checkKey refuses a lease table that could hold one worker ID twice, as a copy by
// CREATE TABLE … AS SELECT can.
func (t table) checkKey(ctx context.Context, c *session) error {
	var keys []string
	err := c.SelectContext(ctx, &keys, "SELECT UPPER(MAX(COLUMN_NAME)) FROM information_schema.STATISTICS"+t.inCatalog()+
		" AND NON_UNIQUE = 0 GROUP BY INDEX_NAME HAVING COUNT(*) = 1 AND COUNT(COLUMN_NAME) = 1")
	if err != nil || slices.Contains(keys, "WORKER_ID") {
		return err
	}
	return fmt.Errorf("table %s has no key on WORKER_ID alone, so two processes can hold one worker ID; add PRIMARY KEY (WORKER_ID)", t)
}

// awaitWrites waits until the open transaction can insert into the table, by inserting
// no rows, which needs no other right.
//
// A real insert must not do the waiting. The server runs it when a backup's lock ends,
// even if its client has given up, and a counter value that is rolled back is gone for good.
func (t table) awaitWrites(ctx context.Context, c *session, columns string) error {
	nulls := strings.Repeat("NULL, ", strings.Count(columns, ",")) + "NULL"
	err := c.exec(ctx, "INSERT INTO "+t.quoted()+" ("+columns+") SELECT "+nulls+" FROM DUAL WHERE FALSE")
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("waiting for a write lock on table %s: %w", t, err)
	}
	return err
}
