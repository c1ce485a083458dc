package postgres

// The code of the manual, run as it is written.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/proc"
)

const page = "docs/postgresql.md"

const program = `package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/uid"
)

func main() {
	ctx, dsn := context.Background(), os.Args[1]
	%s
	fmt.Println(id, err)
}
`

func TestManualUse(t *testing.T) {
	t.Parallel()
	db, file := withTable(t, pgtest.Any(t)), filepath.Join(t.TempDir(), "main.go")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, program, doctest.Snippet(t, page, "postgres.New")), 0o600))
	out, err := proc.Command("go", "run", file, db.DSN()).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `(?m)^\d+ <nil>$`, string(out))
	assert.Empty(t, db.Text("SELECT token FROM worker_node_lease WHERE worker_id >= 0"), "the lease is released")
}

func TestManualRights(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		service := db.As()
		db.Run(strings.Replace(doctest.Snippet(t, page, "GRANT"), "service", service.Text("SELECT current_user"), 1))
		grant := assign(t, service, postgres.Config{})
		require.NoError(t, renew(t, grant))
		require.NoError(t, grant.Lease.Release(t.Context(), time.Now()))
	})
}
