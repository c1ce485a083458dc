package postgres

// The recipes of docs/worker-ids.md, run as they are written.

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

func runStoreRecipe(t *testing.T, marker string, env ...string) {
	t.Helper()
	s := clitest.New(t, env...)
	r := clitest.Finish(t, s.Script(doctest.Snippet(t, "docs/worker-ids.md", marker)))
	require.Zero(t, r.Status, r.Stderr)
}

// sharedWorkers leases 100 worker IDs from each of two stores, and counts those that both gave.
// Stores with the same range pick among the same 256, so they are all but sure to share some.
func sharedWorkers(t *testing.T, a, b string) (shared int) {
	t.Helper()
	given := make(map[int64]bool)
	for _, address := range []string{a, b} {
		store, err := uidgen.Connect(t.Context(), address)
		require.NoError(t, err)
		for range 100 {
			g, err := store.Assign(t.Context(), worker.Request{MaxID: 1023, Layout: uid.Milli().String()})
			require.NoError(t, err)
			if given[g.ID] {
				shared++
			}
			given[g.ID] = true
		}
		require.NoError(t, store.Close())
	}
	return shared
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
	for name, c := range map[string]struct{ narrowFirst, follow bool }{
		"a copy that is made after step 1":  {true, true},
		"a copy that is made before step 1": {false, true},
		"without the recipe":                {false, false},
	} {
		t.Run(name, func(t *testing.T) {
			prod := pgtest.Any(t).NewDB(t)
			script := strings.Replace(doctest.Snippet(t, page, "uidgen init"), "postgres://app:secret@db:5432/ids", "'"+prod.DSN()+"'", 1)
			r := clitest.Finish(t, clitest.New(t).Script(script+" >&2\nuidgen next"))
			require.Zero(t, r.Status, r.Stderr)

			if c.narrowFirst {
				runStoreRecipe(t, `"$PROD"`, "PROD="+prod.DSN())
			}
			staging := copyOf(t, prod)
			if c.follow {
				runStoreRecipe(t, `"$PROD"`, "PROD="+prod.DSN())
				runStoreRecipe(t, `"$STAGING"`, "STAGING="+staging.DSN(), "HIGHEST_ID="+strings.TrimSpace(r.Stdout))
			}
			shared := sharedWorkers(t, prod.DSN(), staging.DSN())
			assert.Equal(t, c.follow, shared == 0, "%d worker IDs are shared", shared)
		})
	}
}

func TestManualTwoRegions(t *testing.T) {
	t.Parallel()
	east, west := pgtest.Any(t).NewDB(t).DSN(), pgtest.Any(t).NewDB(t).DSN()
	runStoreRecipe(t, `"$EAST"`, "EAST="+east, "WEST="+west)
	assert.Zero(t, sharedWorkers(t, east, west))
}
