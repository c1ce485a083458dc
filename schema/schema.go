// Package schema holds the MySQL tables of package assigner.
//
// The .sql files beside this one are plain, so the mysql client or a migration
// tool can run them too.
package schema

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"

	"github.com/uidgen/uidgen/internal/dberr"
)

var (
	//go:embed worker_node.sql
	workerNode string
	//go:embed worker_node_lease.sql
	workerNodeLease string
)

// SQL returns the statements that [Apply] runs.
func SQL() string { return workerNode + "\n" + workerNodeLease }

// Apply creates WORKER_NODE and WORKER_NODE_LEASE where they are missing. It never
// drops or alters a table, and is safe to run on every start. It needs the CREATE right.
func Apply(ctx context.Context, db *sql.DB) error {
	if db == nil {
		return errors.New(`schema: db is nil; open one with sql.Open("mysql", dsn)`)
	}
	for _, statement := range []string{workerNode, workerNodeLease} {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("schema: creating the tables: %w", dberr.Explain(err))
		}
	}
	return nil
}
