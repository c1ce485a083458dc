package pgstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/uidgen/uidgen/internal/sqlconn"
	"github.com/uidgen/uidgen/worker/lease"
)

const defaultTable = "worker_node_lease"

// A table is an exact name that is safe to put into SQL. Its schema may be empty.
type table struct{ schema, name string }

// PostgreSQL would cut a longer name to 63 bytes, and so take two names for one.
const identifier = `([0-9A-Za-z_$-]{1,63}|"[0-9A-Za-z_$-]{1,63}")`

var tablePattern = regexp.MustCompile(`^(?:` + identifier + `\.)?` + identifier + `$`)

// parseTable reads a name as SQL does: without double quotes it means lower case.
func parseTable(text string) (table, error) {
	parts := tablePattern.FindStringSubmatch(strings.TrimSpace(cmp.Or(text, defaultTable)))
	if parts == nil {
		return table{}, fmt.Errorf("the table's name (x-lease-table, or Table) is %q; want name or schema.name, each of 1 to 63 letters, digits, _, $ or -", text)
	}
	exact := func(s string) string {
		if strings.HasPrefix(s, `"`) {
			return strings.Trim(s, `"`)
		}
		return strings.ToLower(s)
	}
	return table{exact(parts[1]), exact(parts[2])}, nil
}

// String returns the name as a user would write it in a config.
func (t table) String() string {
	return t.join(func(s string) string {
		if s != strings.ToLower(s) {
			return quote(s)
		}
		return s
	})
}

func (t table) quoted() string { return t.join(quote) }

func (t table) join(spell func(string) string) string {
	if t.schema == "" {
		return spell(t.name)
	}
	return spell(t.schema) + "." + spell(t.name)
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var errNoTable = fmt.Errorf("%w; run `uidgen init`, or `uidgen recover` if the table was dropped", lease.ErrNotCreated)

// locate returns the store's table with its schema. It looks only once, so that a later
// change of search_path cannot move a process to another table.
func (s *Store) locate(ctx context.Context, conn *sql.Conn) (table, error) {
	if s.located.Load() == nil {
		t, err := s.table.find(ctx, conn)
		if err != nil {
			return t, err
		}
		s.located.CompareAndSwap(nil, &t)
	}
	return *s.located.Load(), nil
}

// A namesake is a table or a view that a name could have been meant for.
type namesake struct {
	table
	temporary bool
	onPath    bool // search_path has its schema, and the role may use that
	pathInDSN bool // the client set search_path when it connected
}

// namesakes returns those of t in any schema and any case, in the order of search_path.
func (t table) namesakes(ctx context.Context, conn *sql.Conn) ([]namesake, error) {
	return sqlconn.Query(ctx, conn, func(rows *sql.Rows) (n namesake, err error) {
		err = rows.Scan(&n.schema, &n.name, &n.temporary, &n.onPath, &n.pathInDSN)
		return n, err
	}, fmt.Sprintf(`
		SELECT n.nspname, c.relname, c.relpersistence = 't', n.nspname = ANY (current_schemas(true)),
			(SELECT source = 'client' FROM pg_catalog.pg_settings WHERE name = 'search_path')
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE lower(c.relname COLLATE "C") = %s AND c.relkind IN ('r', 'p', 'f', 'v', 'm')
		ORDER BY array_position(current_schemas(true), n.nspname), 1, 2`, literal(strings.ToLower(t.name))))
}

// find returns the table that t means, or an error that wraps errNoTable.
func (t table) find(ctx context.Context, conn *sql.Conn) (table, error) {
	namesakes, err := t.namesakes(ctx, conn)
	if err != nil {
		return table{}, err
	}
	meant, err := t.choose(namesakes)
	return meant, lease.Permanent(err)
}

// choose picks the namesake that SQL would.
//
// A name without a schema follows search_path, which can differ by role. Two roles would
// then use two tables, and issue the same IDs. So unless the DSN chooses the path, such a
// name must be the only one of its kind in the database.
func (t table) choose(namesakes []namesake) (table, error) {
	const wayOut = "name the one that all processes share, with its schema, in x-lease-table or Table"
	var meant table
	var rivals []string
	for _, n := range namesakes {
		inReach := n.schema == t.schema || t.schema == "" && n.onPath
		switch isMeant := inReach && n.name == t.name && meant.name == ""; {
		case isMeant && n.temporary:
			return table{}, errors.New("the table is temporary, so no other process sees it; use a permanent one")
		case isMeant:
			meant = n.table
		case n.temporary: // another session's
		case n.schema == t.schema, t.schema == "" && !n.pathInDSN:
			rivals = append(rivals, n.String())
		}
	}
	switch {
	case meant.name == "" && len(rivals) == 0:
		return table{}, errNoTable
	case meant.name == "":
		return table{}, fmt.Errorf("this session finds no table of that name, but the database has %s; %s", strings.Join(rivals, " and "), wayOut)
	case t.schema == "" && len(rivals) > 0:
		return table{}, fmt.Errorf("the name could mean %s or %s, and processes that use different tables repeat IDs; %s",
			meant, strings.Join(rivals, " or "), wayOut)
	}
	return meant, nil
}
