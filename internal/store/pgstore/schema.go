package pgstore

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/uidgen/uidgen/internal/call"
)

//go:embed worker_node_lease.sql
var createDefault string

// SQL returns the statement that creates the named table. An empty name means the default.
func SQL(name string) (string, error) {
	t, err := parseTable(name)
	if err != nil {
		return "", err
	}
	return t.createSQL(), nil
}

func (t table) createSQL() string {
	if t == (table{name: defaultTable}) {
		return createDefault
	}
	return strings.Replace(createDefault, defaultTable, t.quoted(), 1)
}

// Apply creates the named table if it is missing. An empty name means the default.
func Apply(ctx context.Context, db *sql.DB, name string) error {
	s, err := New(db, Config{Table: name})
	if err != nil {
		return err
	}
	return s.Create(ctx)
}

// Create implements [lease.Creator].
func (s *Store) Create(ctx context.Context) error {
	_, err := call.Retry(ctx, func(ctx context.Context) (table, error) {
		ctx, cancel := context.WithTimeout(ctx, call.Timeout)
		defer cancel()
		return session(ctx, s.db, func(conn *sql.Conn) (table, error) { return s.table.create(ctx, conn) })
	})
	if err != nil {
		return fmt.Errorf("creating table %s: %w", s.table, err)
	}
	return nil
}

// create looks first, since even IF NOT EXISTS needs the CREATE right.
func (t table) create(ctx context.Context, conn *sql.Conn) (table, error) {
	if found, err := t.find(ctx, conn); !errors.Is(err, errNoTable) {
		return found, err
	}
	_, createErr := exec(ctx, conn, t.createSQL())
	// Racing calls fail in several ways, so the table's presence decides.
	found, err := t.find(ctx, conn)
	if err != nil && createErr != nil {
		err = createErr
	}
	return found, err
}
