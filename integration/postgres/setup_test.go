package postgres

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/setuptest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

func hasTable(db *pgtest.DB, name string) bool {
	return db.Int(fmt.Sprintf("SELECT count(*) FROM pg_tables WHERE schemaname = 'public' AND tablename LIKE '%s'", name)) > 0
}

func TestSetup(t *testing.T) {
	setuptest.Run(t, func(t *testing.T) setuptest.Store {
		db := pgtest.Any(t).NewDB(t)
		return setuptest.Store{
			Address:  db.DSN(),
			Assigner: func() *lease.Assigner { return newAssigner(t, db, postgres.Config{}) },
			Exists:   func() bool { return hasTable(db, "%") },
			Copy:     func() func() { return copyTable(db, "DELETE FROM") },
			Drop:     func() { db.Run("DROP TABLE worker_node_lease") },
		}
	})
}

func TestSetupOfADatabase(t *testing.T) {
	setuptest.RunOnDatabase(t, func(t *testing.T) setuptest.Database {
		db := pgtest.Any(t).NewDB(t)
		return setuptest.Database{
			Address: db.DSN(),
			As:      func(rights string) string { return db.As(rights + " ON worker_node_lease").DSN() },
			Sessions: func(user string) int64 {
				return db.Int(fmt.Sprintf("SELECT count(*) FROM pg_stat_activity WHERE usename = '%s'", user))
			},
			HasTable: func(name string) bool { return hasTable(db, name) },
		}
	})
}

// The driver would take a blank DSN for the database that the PG* variables name, which is
// usually the application's own.
func TestABlankAddressIsNotTheDatabaseOfTheEnvironment(t *testing.T) {
	db := pgtest.Any(t).NewDB(t)
	u, err := url.Parse(db.DSN())
	require.NoError(t, err)
	password, _ := u.User.Password()
	for name, value := range map[string]string{
		"PGHOST": u.Hostname(), "PGPORT": u.Port(), "PGUSER": u.User.Username(), "PGPASSWORD": password, "PGDATABASE": u.Path[1:],
	} {
		t.Setenv(name, value)
	}
	for _, blank := range []string{"", " \n", `""`, "postgres://:@/"} {
		require.ErrorIs(t, uidgen.Init(t.Context(), blank, uidgen.Setup{}), uid.ErrInvalidConfig)
		_, err := uidgen.Open(t.Context(), blank, uid.CachedConfig{})
		require.ErrorIs(t, err, uid.ErrInvalidConfig)
		clitest.Refuses(t, clitest.OnStore(t, blank).Run("init"), "uidgen: ")
	}
	assert.False(t, hasTable(db, "%"))
}
