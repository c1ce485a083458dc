package mysql_test

// The code of docs/mysql.md, run as it is written.

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestMySQLSnippet(t *testing.T) {
	t.Parallel()
	const module = `"github.com/uidgen/uidgen/`
	program := strings.Join([]string{
		`package main`,
		`import ("context"; "database/sql"; "fmt"; "os"; ` + module + `assigner"; ` + module + `uid")`,
		`func main() { ctx, dsn := context.Background(), os.Args[1]`,
		doctest.Snippet(t, "docs/mysql.md", "assigner.NewLeased(db"),
		`fmt.Println(id, err) }`,
	}, "\n")
	db, file := mysqltest.Any(t).NewDB(t), filepath.Join(t.TempDir(), "main.go")
	require.NoError(t, leasing(t, db).Init(t.Context(), lease.Setup{}))
	require.NoError(t, os.WriteFile(file, []byte(program), 0o600))
	out, err := proc.Command("go", "run", file, db.DSN()).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `(?m)^\d+ <nil>$`, string(out))
	assert.EqualValues(t, 1, db.Int("SELECT TOKEN IS NULL FROM WORKER_NODE_LEASE WHERE WORKER_ID >= 0"), "the lease is released")
}
