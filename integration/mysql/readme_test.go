package mysql_test

// The programs of the README and the tuning page, built in a module of their own as they are written.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

// The imports of the README's two forms.
const (
	openImports    = `"github.com/uidgen/uidgen"`
	classicImports = `"database/sql"; "github.com/uidgen/uidgen/assigner"; "github.com/uidgen/uidgen/schema"`
)

const programText = `package main

import ("context"; "fmt"; "os"; "time"; "github.com/uidgen/uidgen/uid"; %s)

func check(err error) { if err != nil { panic(err) } }

// checkTime fails unless an ID that was issued after a moment has a true time.
func checkTime(id uid.ID, asked time.Time, maxLead time.Duration) {
	p, err := uid.Milli().Decompose(id)
	check(err)
	if time.Until(p.Time) > maxLead || asked.Sub(p.Time) > 10*time.Second {
		panic(fmt.Sprint("an ID of ", p.Time, " at ", time.Now()))
	}
}

func main() {
	ctx := context.Background()
	%s
}
`

// liveTraffic draws an ID from gen for each batch of the import, and reports on both.
const liveTraffic = `
	imported := 0
	insert := func(ids []uid.ID) {
		asked := time.Now()
		live, err := gen.NextContext(ctx)
		check(err)
		checkTime(live, asked, 0)
		checkTime(ids[len(ids)-1], asked, 2*time.Second)
		imported += len(ids)
	}
	defer func() { fmt.Fprint(os.Stderr, imported, " imported; live calls waited ", gen.Stats().RejectedTakes, " times") }()
`

// A userProgram is the folder of a user's module, which has been built.
type userProgram string

// buildProgram builds body as a user's main function.
func buildProgram(t *testing.T, imports, body string) userProgram {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), fmt.Appendf(nil, programText, imports, body), 0o600))
	depend := strings.ReplaceAll(doctest.Snippet(t, "README.md", "go mod edit"), "../uidgen", "'"+doctest.Root(t)+"'")
	cmd := proc.Command("sh", "-ec", "go mod init example.com/shop\n"+depend+"\ngo build")
	cmd.Dir = dir
	r := clitest.Finish(t, cmd)
	require.Zero(t, r.Status, r.Stderr)
	return userProgram(dir)
}

// run gives the program a store, in the variables of both forms.
func (p userProgram) run(t *testing.T, store string) clitest.Result {
	cmd := proc.Command(filepath.Join(string(p), "shop"))
	cmd.Env = append(cmd.Env, "UIDGEN_STORE="+store, "UIDGEN_DSN="+store)
	return clitest.Finish(t, cmd)
}

// id runs the program, which must print one ID.
func (p userProgram) id(t *testing.T, store string) uid.ID {
	t.Helper()
	r := p.run(t, store)
	ids := clitest.ParseIDs(t, r.Stdout)
	require.Len(t, ids, 1, r.Stderr)
	return ids[0]
}

func TestREADMEPrograms(t *testing.T) {
	t.Parallel()
	open := buildProgram(t, openImports, doctest.Snippet(t, "README.md", "uidgen.Open"))
	classic := buildProgram(t, classicImports, doctest.Snippet(t, "README.md", `db, err := sql.Open("mysql", `))

	t.Run("the first screen", func(t *testing.T) {
		home := t.TempDir()
		cmd := proc.Command("sh", "-ec", strings.ReplaceAll(doctest.Snippet(t, "README.md", "go install"), "$HOME", home))
		cmd.Dir, cmd.Env = doctest.Root(t), append(cmd.Env, "GOBIN="+home, "PATH="+home+string(os.PathListSeparator)+os.Getenv("PATH"))
		r := clitest.Finish(t, cmd)
		require.Contains(t, r.Stdout, "0 to 1023", r.Stderr)
		open.id(t, "file:"+home+"/ids")
	})

	t.Run("the classic form needs few modules", func(t *testing.T) {
		goMod, err := os.ReadFile(filepath.Join(string(classic), "go.mod"))
		require.NoError(t, err)
		assert.NotRegexp(t, "prometheus|testcontainers|kong|testify|pgx|k8s", string(goMod))
	})

	// The users have just the rights that docs/mysql.md lists.
	t.Run("a database of Open refuses the classic form", func(t *testing.T) {
		db := mysqltest.Any(t).NewDB(t)
		script := strings.Replace(doctest.Snippet(t, "docs/mysql.md", "export UIDGEN_STORE"), "mysql://app:secret@db:3306/ids", "'"+db.DSN()+"'", 1)
		require.Zero(t, clitest.Finish(t, clitest.OnStore(t, "").Script(script)).Status)
		const leases = "SELECT, INSERT, UPDATE ON WORKER_NODE_LEASE"
		assert.Empty(t, clitest.OnStore(t, db.As(leases, "SELECT, INSERT ON WORKER_NODE").DSN()).Run("init").Stderr)
		open.id(t, db.As(leases).DSN())
		clitest.Refuses(t, classic.run(t, db.As("INSERT ON WORKER_NODE", "SELECT ON WORKER_NODE_LEASE").DSN()), "has set this database up for leases")
	})

	t.Run("a classic database refuses Open until it is adopted", func(t *testing.T) {
		db := mysqltest.Any(t).NewDB(t)
		classic.id(t, db.DSN())
		highest := classic.id(t, db.DSN())

		s := clitest.OnStore(t, db.DSN(), "HIGHEST_ID="+highest.String())
		clitest.Refuses(t, s.Run("init"), "nothing is guessed")
		clitest.Refuses(t, s.Run("init --layout standard --id-count 1024"), "once all that used them have stopped")
		clitest.Refuses(t, open.run(t, db.DSN()), "is not set up")

		r := clitest.Finish(t, s.Script(doctest.Snippet(t, "docs/worker-ids.md", "--layout standard --first-id 0")))
		require.Zero(t, r.Status, r.Stderr)
		assert.Greater(t, open.id(t, db.DSN()), highest)
		clitest.Refuses(t, classic.run(t, db.DSN()), "has set this database up for leases")
	})
}

func TestSnippetOfTheDefaultGenerator(t *testing.T) {
	store := "file:" + t.TempDir()
	clitest.OnStore(t, store).OK("init --layout twitter")
	body := doctest.Snippet(t, "docs/tuning.md", "uidgen.Connect") + "\nid, err := gen.Next(); check(err); fmt.Println(id)"
	p, err := uid.Twitter().Decompose(buildProgram(t, openImports, body).id(t, store))
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), p.Time, time.Minute)
}

func TestBusyServiceWithABulkImport(t *testing.T) {
	testsize.LongOnly(t)
	store := mysqltest.Any(t).NewDB(t).DSN()
	clitest.OnStore(t, store).OK("init")
	body := doctest.Snippet(t, "README.md", "uidgen.Open") + liveTraffic + doctest.Snippet(t, "docs/tuning.md", "bulk.Fill")
	r := buildProgram(t, openImports, body).run(t, store)
	assert.Zero(t, r.Status)
	assert.Contains(t, r.Stderr, "50000000 imported; live calls waited 0 times")
}
