// Package schema holds the MySQL tables of package assigner: WORKER_NODE for disposable
// worker IDs, and WORKER_NODE_LEASE for leases.
//
// A service that calls [github.com/uidgen/uidgen.Open] does not need this package,
// since the command "uidgen init" creates the tables. Otherwise call [Apply], or give the
// package's .sql files to the mysql client or a migration tool.
package schema

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/mysqlconn"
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
// drops or alters a table, and is safe to run on every start. It retries transient
// errors for up to 15 s.
//
// It needs the CREATE right only for a table that it cannot see: one that is missing,
// or on which the user has no right at all.
func Apply(ctx context.Context, db *sql.DB) error { return ApplyNamed(ctx, db, "", "") }

// SQLNamed is [SQL] for tables of other names: the Table and LeaseTable of an assigner's
// config. An empty name means the default, and one that an assigner would refuse is an error.
func SQLNamed(table, leaseTable string) (string, error) {
	_, statements, err := named(table, leaseTable)
	if err != nil {
		return "", fmt.Errorf("schema: %w", err)
	}
	return statements[0] + "\n" + statements[1], nil
}

// ApplyNamed is [Apply] for tables of other names, which are as for [SQLNamed].
func ApplyNamed(ctx context.Context, db *sql.DB, table, leaseTable string) error {
	tables, statements, namesErr := named(table, leaseTable)
	pool, dbErr := mysqlconn.NewPool(db)
	if err := errors.Join(namesErr, dbErr); err != nil {
		return fmt.Errorf("schema: %w", err)
	}
	for i, t := range tables {
		_, err := call.Retry(ctx, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, pool.WithSession(ctx, func(c *mysqlconn.Session) error {
				// Look first, since even a CREATE that has nothing to do needs its right and waits for a backup.
				err := c.GetContext(ctx, new(bool), "SELECT TRUE FROM information_schema.TABLES"+t.InCatalog())
				if !errors.Is(err, sql.ErrNoRows) {
					return err
				}
				return c.Exec(ctx, statements[i])
			})
		})
		if err != nil {
			return fmt.Errorf("schema: creating table %s: %w", t, err)
		}
	}
	return nil
}

// named returns the two tables, and the statements that create them.
func named(table, leaseTable string) ([]mysqlconn.Table, []string, error) {
	nodes, leases, err := mysqlconn.NewTables(table, leaseTable)
	if err == nil && nodes == leases {
		err = fmt.Errorf("both tables are named %s; want two names", nodes)
	}
	return []mysqlconn.Table{nodes, leases}, []string{rename(workerNode, mysqlconn.Nodes, nodes), rename(workerNodeLease, mysqlconn.Leases, leases)}, err
}

func rename(statement string, from, to mysqlconn.Table) string {
	if from == to {
		return statement
	}
	return strings.Replace(statement, "EXISTS "+string(from), "EXISTS "+to.Quoted(), 1)
}
