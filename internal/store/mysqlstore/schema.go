package mysqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/uidgen/uidgen/internal/call"
)

// A Schema is the statements that create the two tables, under any names.
type Schema struct {
	tables     [2]table
	statements [2]string
}

// NewSchema renames the tables in the statements that create WORKER_NODE and
// WORKER_NODE_LEASE. An empty name means the default.
func NewSchema(createNodes, createLeases, nodeTable, leaseTable string) (Schema, error) {
	nodes, leases, err := newTables(nodeTable, leaseTable)
	if err != nil {
		return Schema{}, err
	}
	if nodes == leases {
		return Schema{}, fmt.Errorf("both tables are named %s; want two names", nodes)
	}
	return Schema{
		tables:     [2]table{nodes, leases},
		statements: [2]string{rename(createNodes, defaultNodes, nodes), rename(createLeases, defaultLeases, leases)},
	}, nil
}

func rename(statement string, from, to table) string {
	if from == to {
		return statement
	}
	return strings.Replace(statement, "EXISTS "+string(from), "EXISTS "+to.quoted(), 1)
}

// SQL returns the statements that Apply runs.
func (s Schema) SQL() string { return s.statements[0] + "\n" + s.statements[1] }

// Apply creates the tables that are missing, and retries transient errors. It looks
// first, since even a CREATE that has nothing to do needs its right and waits for a backup.
func (s Schema) Apply(ctx context.Context, db *sql.DB) error {
	p, err := newPool(db)
	if err != nil {
		return err
	}
	for i, t := range s.tables {
		_, err := call.Retry(ctx, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, p.withSession(ctx, func(c *session) error {
				if _, found, err := t.engine(ctx, c); found || err != nil {
					return err
				}
				return c.exec(ctx, s.statements[i])
			})
		})
		if err != nil {
			return fmt.Errorf("creating table %s: %w", t, err)
		}
	}
	return nil
}
