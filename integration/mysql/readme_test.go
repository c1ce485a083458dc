package mysql_test

// The programs of the README and the tuning page, built in a module of their own as they are written.

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/internal/testsize"
)

const programHead = `package main

import (
	"context"; "database/sql"; "fmt"; "os"; "time"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
)

func check(err error) { if err != nil { panic(err) } }

// checkTime fails unless an ID that was issued after a moment has a true time.
func checkTime(id uid.ID, asked time.Time, maxLead time.Duration) {
	p, err := uid.Wide().Decompose(id)
	check(err)
	if time.Until(p.Time) > maxLead || asked.Sub(p.Time) > 10*time.Second {
		panic(fmt.Sprint("an ID of ", p.Time, " at ", time.Now()))
	}
}

func main() {
	ctx := context.Background()
`

// liveTraffic draws an ID from gen for each batch of the import, and reports on both.
const liveTraffic = `
	imported := 0
	insert := func(ids []uid.ID) {
		asked := time.Now()
		live, err := gen.NextContext(ctx)
		check(err)
		checkTime(live, asked, 0)
		checkTime(ids[len(ids)-1], asked, time.Second)
		imported += len(ids)
	}
	defer func() { fmt.Fprint(os.Stderr, imported, " imported; live calls waited ", gen.Stats().RejectedTakes, " times") }()
`

// runProgram runs body as a user's main function, on an empty database.
func runProgram(t *testing.T, body string) (r clitest.Result, goMod string) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(programHead+body+"\n}\n"), 0o600))
	depend := strings.ReplaceAll(doctest.Snippet(t, "README.md", "go mod edit"), "../uidgen", "'"+doctest.Root(t)+"'")
	cmd := proc.Command("sh", "-ec", "go mod init example.com/shop\n"+depend+"\ngo run .")
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "UIDGEN_DSN="+mysqltest.Any(t).NewDB(t).DSN())
	r = clitest.Finish(t, cmd)
	require.Zero(t, r.Status, r.Stderr)
	assert.Len(t, clitest.ParseIDs(t, r.Stdout), 1)

	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	require.NoError(t, err)
	return r, string(text)
}

func TestREADMEProgram(t *testing.T) {
	_, goMod := runProgram(t, doctest.Snippet(t, "README.md", "NewDisposable"))
	assert.NotRegexp(t, "prometheus|testcontainers|kong|testify|pgx|k8s", goMod)
}

func TestBusyServiceWithABulkImport(t *testing.T) {
	testsize.LongOnly(t)
	r, _ := runProgram(t, doctest.Snippet(t, "README.md", "NewLeased")+liveTraffic+doctest.Snippet(t, "docs/tuning.md", "bulk.Fill"))
	assert.Contains(t, r.Stderr, "50000000 imported; live calls waited 0 times")
}
