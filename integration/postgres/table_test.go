package postgres

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
)

func TestUnsafeTablesAreRefused(t *testing.T) {
	t.Parallel()
	const (
		alter   = "ALTER TABLE worker_node_lease "
		dropKey = alter + "DROP CONSTRAINT worker_node_lease_pkey"
		rename  = alter + "RENAME TO old; "
	)
	db := pgtest.Any(t).NewDB(t)
	for _, c := range []struct{ change, want string }{
		{alter + "SET UNLOGGED", "SET LOGGED"},
		{dropKey, "primary key"},
		{dropKey + ", ADD PRIMARY KEY (worker_id, token)", "primary key"},
		{dropKey + ", ADD PRIMARY KEY (version)", "primary key"},
		{dropKey + ", ADD PRIMARY KEY (worker_id) DEFERRABLE", "primary key"},
		{rename + "CREATE VIEW worker_node_lease AS TABLE old", "view"},
		{rename + "CREATE TABLE worker_node_lease (LIKE old INCLUDING ALL) PARTITION BY HASH (worker_id)", "partitioned"},
		{alter + "DROP token", "uidgen schema"},
	} {
		for _, driver := range drivers {
			db := db.Through(driver)
			db.Run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
			setUp(t, db, postgres.Config{})
			running := assign(t, db, postgres.Config{})
			db.Run(c.change)
			assert.ErrorContains(t, renew(t, running), c.want, c.change)
			refusedForGood(t, db, postgres.Config{}, c.want)
		}
	}
}

func TestTemporaryTableIsRefused(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		_, err := db.ExecContext(t.Context(), "CREATE TEMPORARY TABLE worker_node_lease (LIKE public.worker_node_lease INCLUDING ALL)")
		require.NoError(t, err)
		assign(t, db.Through(pgtest.PGX), postgres.Config{}) // another session's is harmless
		_, err = newAssigner(t, db, postgres.Config{}).Assign(t.Context(), request)
		assert.ErrorContains(t, err, "temporary")
	})
}

// The table changes after the store has inspected it, and before it writes.
func TestTheWriteItselfChecks(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		grant := assign(t, db, postgres.Config{})
		err := whileBlocked(t, db, "LOCK worker_node_lease IN SHARE MODE", "ALTER TABLE worker_node_lease SET UNLOGGED",
			func() error { return renew(t, grant) })
		assert.ErrorContains(t, err, "unlogged")
	})
}

func TestMissingTable(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		running := assign(t, db, postgres.Config{})
		db.Run("DROP TABLE worker_node_lease")
		assert.ErrorContains(t, renew(t, running), "dropped or renamed while in use")
		refusedForGood(t, db, postgres.Config{}, "`uidgen recover`")
	})
}

func TestTableNames(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		assert.ErrorContains(t, postgres.ApplyNamed(t.Context(), db.DB, "ids.leases"), "create the schema")
		db.Run("CREATE SCHEMA ids")
		for _, name := range []string{"ids.leases", `ids."Mixed"`, "a-$1", "user", strings.Repeat("x", 63)} {
			refusedForGood(t, db, postgres.Config{Table: name}, "not set up")
			setUp(t, db, postgres.Config{Table: name})
			assert.NoError(t, renew(t, assign(t, db, postgres.Config{Table: name})))
		}
		assign(t, db, postgres.Config{Table: "IDS.Leases"})
		assert.EqualValues(t, 2, db.Int("SELECT count(*) FROM ids.leases WHERE worker_id >= 0"), "the same table")

		refusedForGood(t, db, postgres.Config{Table: "ids.Mixed"}, `has ids."Mixed"`)
		assert.ErrorContains(t, postgres.ApplyNamed(t.Context(), db.DB, "ids.Mixed"), `has ids."Mixed"`)

		script, err := postgres.SQLNamed("ids.printed")
		require.NoError(t, err)
		db.Run(script)
		setUp(t, db, postgres.Config{Table: "ids.printed"})
		assign(t, db, postgres.Config{Table: "ids.printed"})
	})
}

// The default search_path begins with the role's own schema.
func TestTwoRolesDoNotGetTwoStores(t *testing.T) {
	t.Parallel()
	db := pgtest.Any(t).NewDB(t)
	a, b := db.As(), db.As()
	schemaA, schemaB := a.Text("SELECT current_user"), b.Text("SELECT current_user")
	db.Run("CREATE SCHEMA AUTHORIZATION " + schemaA + "; CREATE SCHEMA AUTHORIZATION " + schemaB)
	setUp(t, a, postgres.Config{})
	running := assign(t, a, postgres.Config{})

	assert.ErrorContains(t, postgres.Apply(t.Context(), b.DB), schemaA+".worker_node_lease")
	refusedForGood(t, b, postgres.Config{}, schemaA+".worker_node_lease")

	// A DSN that sets the path asks for a store of its own.
	for _, driver := range drivers {
		chosen := b.WithParam("search_path", schemaB).Through(driver)
		setUp(t, chosen, postgres.Config{})
		assign(t, chosen, postgres.Config{})
	}
	refusedForGood(t, a, postgres.Config{}, "could mean")
	refusedForGood(t, b, postgres.Config{}, "could mean")
	assign(t, a, postgres.Config{Table: schemaA + ".worker_node_lease"})
	assert.NoError(t, renew(t, running), "a process that is running keeps its table")
}

func TestApplyAtOnce(t *testing.T) {
	t.Parallel()
	db := pgtest.Any(t).NewDB(t)
	for _, driver := range drivers {
		pool := db.Through(driver)
		pool.SetMaxIdleConns(8)
		for range 5 {
			db.Run("DROP TABLE IF EXISTS worker_node_lease")
			errs := make([]error, 8)
			var calls sync.WaitGroup
			for i := range errs {
				calls.Go(func() { errs[i] = postgres.Apply(t.Context(), pool.DB) })
			}
			calls.Wait()
			require.NoError(t, errors.Join(errs...))
		}
	}
}

func TestApplyLosesARace(t *testing.T) {
	t.Parallel()
	db := pgtest.Any(t).NewDB(t)
	script, err := postgres.SQLNamed("")
	require.NoError(t, err)
	assert.NoError(t, whileBlocked(t, db, script, "", func() error { return postgres.Apply(t.Context(), db.DB) }))
}

func TestRights(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		db.Run("REVOKE CREATE ON SCHEMA public FROM PUBLIC") // as it is from PostgreSQL 15 on
		refusedForGood(t, db.As(), postgres.Config{}, "SELECT, INSERT and UPDATE")
		refusedForGood(t, db.As("SELECT, UPDATE ON worker_node_lease"), postgres.Config{}, "SELECT, INSERT and UPDATE")
		grant := assign(t, db.As("SELECT, INSERT ON worker_node_lease"), postgres.Config{})
		assert.ErrorContains(t, renew(t, grant), "SELECT, INSERT and UPDATE")

		nobody := db.As()
		assert.NoError(t, postgres.Apply(t.Context(), nobody.DB), "the table exists")
		assert.ErrorContains(t, postgres.ApplyNamed(t.Context(), nobody.DB, "another"), "needs CREATE on the schema")
	})
}
