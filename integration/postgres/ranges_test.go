package postgres

// The recipes of docs/worker-ids.md, run as they are written.

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/uid"
)

func runStoreRecipe(t *testing.T, marker string, env ...string) {
	t.Helper()
	s := clitest.New(t, env...)
	r := clitest.Finish(t, s.Script(doctest.Snippet(t, "docs/worker-ids.md", marker)))
	require.Zero(t, r.Status, r.Stderr)
}

// expectRange checks a store's range, and that a process starts within it.
func expectRange(t *testing.T, address string, firstID, count int64) {
	t.Helper()
	shell := clitest.OnStore(t, address)
	r := shell.Census().Range
	assert.Equal(t, [2]int64{firstID, count}, [2]int64{r.FirstID, r.Count})
	parts, err := uid.Milli().Decompose(clitest.ParseIDs(t, shell.OK("next --max-lead 3m"))[0])
	require.NoError(t, err)
	assert.True(t, firstID <= parts.Worker && parts.Worker < firstID+count, "worker ID %d", parts.Worker)
}

// copyOf copies a database that nothing is connected to.
func copyOf(t *testing.T, db *pgtest.DB) *pgtest.DB {
	u, err := url.Parse(db.DSN())
	require.NoError(t, err)
	name, admin := testserver.ScratchName(), pgtest.Any(t).Admin(t)
	admin.Run("CREATE DATABASE " + name + " TEMPLATE " + strings.TrimPrefix(u.Path, "/"))
	t.Cleanup(func() { admin.Run("DROP DATABASE " + name + " WITH (FORCE)") })
	return db.With(func(u *url.URL) { u.Path = "/" + name })
}

func TestManualCopyOfAStore(t *testing.T) {
	t.Parallel()
	prod := pgtest.Any(t).NewDB(t)
	script := strings.Replace(doctest.Snippet(t, page, "uidgen init"), "postgres://app:secret@db:5432/ids", "'"+prod.DSN()+"'", 1)
	r := clitest.Finish(t, clitest.New(t).Script(script+" >&2\nuidgen next"))
	require.Zero(t, r.Status, r.Stderr)

	runStoreRecipe(t, `"$PROD"`, "PROD="+prod.DSN())
	staging := copyOf(t, prod)
	runStoreRecipe(t, `"$STAGING"`, "STAGING="+staging.DSN(), "HIGHEST_ID="+strings.TrimSpace(r.Stdout))
	expectRange(t, prod.DSN(), 0, 768)
	expectRange(t, staging.DSN(), 768, 256)
}

func TestManualTwoRegions(t *testing.T) {
	t.Parallel()
	east, west := pgtest.Any(t).NewDB(t).DSN(), pgtest.Any(t).NewDB(t).DSN()
	runStoreRecipe(t, `"$EAST"`, "EAST="+east, "WEST="+west)
	expectRange(t, east, 0, 512)
	expectRange(t, west, 512, 512)
}
