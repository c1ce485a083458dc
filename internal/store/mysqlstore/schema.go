package mysqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/uidgen/uidgen/internal/store/storekit"
)

// A Schema is the script that creates the two tables, under any names.
type Schema struct {
	tables     [2]table
	statements [2]string
}

// NewSchema renames the tables in script, which must be the result of schema.SQL.
// An empty name means the default.
func NewSchema(script, nodeTable, leaseTable string) (Schema, error) {
	nodes, leases, err := newTables(nodeTable, leaseTable)
	if err != nil {
		return Schema{}, err
	}
	if nodes == leases {
		return Schema{}, fmt.Errorf("both tables are named %s; want two names", nodes)
	}
	// A checkout may have turned the line ends into CRLF.
	first, second, _ := strings.Cut(strings.ReplaceAll(script, "\r\n", "\n"), ";\n\n")
	return Schema{
		tables:     [2]table{nodes, leases},
		statements: [2]string{rename(first+";\n", defaultNodes, nodes), rename(second, defaultLeases, leases)},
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
		_, err := storekit.Retry(ctx, func(ctx context.Context) (struct{}, error) {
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
