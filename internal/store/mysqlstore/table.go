package mysqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/uidgen/uidgen/internal/mysqlconn"
)

// checkEngine refuses an engine that could forget a commit or restart its counter.
func checkEngine(t mysqlconn.Table, engine string) error {
	if engine != "InnoDB" {
		return fmt.Errorf("table %s has engine %s, which can repeat a worker ID; run ALTER TABLE %[1]s ENGINE = InnoDB",
			t, cmp.Or(engine, "none (it is a view)"))
	}
	return nil
}

// checkKey refuses a lease table that could hold one worker ID twice, as a copy by
// CREATE TABLE … AS SELECT can.
func checkKey(ctx context.Context, c *mysqlconn.Session, t mysqlconn.Table) error {
	var keys []string
	err := c.SelectContext(ctx, &keys, "SELECT UPPER(MAX(COLUMN_NAME)) FROM information_schema.STATISTICS"+t.InCatalog()+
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
func awaitWrites(ctx context.Context, c *mysqlconn.Session, t mysqlconn.Table, columns string) error {
	nulls := strings.Repeat("NULL, ", strings.Count(columns, ",")) + "NULL"
	err := c.Exec(ctx, "INSERT INTO "+t.Quoted()+" ("+columns+") SELECT "+nulls+" FROM DUAL WHERE FALSE")
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("waiting for a write lock on table %s: %w", t, err)
	}
	return err
}
