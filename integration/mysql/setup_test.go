package mysql_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/setuptest"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func hasTable(db *mysqltest.DB, name string) bool {
	return db.Int(fmt.Sprintf("SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND LOWER(TABLE_NAME) LIKE '%s'", name)) > 0
}

// copyRows copies the leases. A restore puts them back into the same table.
func copyRows(db *mysqltest.DB) (restore func()) {
	saved := testserver.ScratchName()
	db.Run("CREATE TABLE " + saved + " AS SELECT * FROM WORKER_NODE_LEASE")
	return func() {
		db.Run("START TRANSACTION; DELETE FROM WORKER_NODE_LEASE; INSERT INTO WORKER_NODE_LEASE SELECT * FROM " + saved + "; COMMIT")
	}
}

func TestSetup(t *testing.T) {
	setuptest.Run(t, func(t *testing.T) setuptest.Store {
		db := mysqltest.Any(t).NewDB(t)
		return setuptest.Store{
			Address:  db.URL(),
			Assigner: func() *lease.Assigner { return leasing(t, db) },
			Exists:   func() bool { return hasTable(db, "%") },
			Copy:     func() func() { return copyRows(db) },
			Drop:     func() { db.Run("DROP TABLE WORKER_NODE, WORKER_NODE_LEASE") },
		}
	})
}

func TestSetupOfADatabase(t *testing.T) {
	setuptest.RunOnDatabase(t, func(t *testing.T) setuptest.Database {
		db := mysqltest.Any(t).NewDB(t)
		return setuptest.Database{
			Address: db.URL(),
			As:      func(rights string) string { return db.As(rights + " ON WORKER_NODE_LEASE").URL() },
			Sessions: func(user string) int64 {
				return db.Int(fmt.Sprintf("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = '%s'", user))
			},
			HasTable: func(name string) bool { return hasTable(db, name) },
		}
	})
}

// withCounter returns a database that is not set up, and its fixture, whose address has the driver's form.
func withCounter(t *testing.T) (*mysqltest.DB, *setuptest.Fixture) {
	t.Parallel()
	db := newStore(t, mysqltest.Any(t))
	return db, setuptest.New(t, setuptest.Store{Address: db.DSN()})
}

var onWide = uid.CachedConfig{Layout: uid.Wide()}

func TestInitNeedsAfterForDisposableWorkerIDs(t *testing.T) {
	db, f := withCounter(t)
	var highest uid.ID
	for range 2 {
		g := start(t, newDisposable(t, db), onWide)
		highest = f.Draw(g) + 1000
		require.NoError(t, g.Close())
	}
	clitest.Refuses(t, f.Shell.Run("init"), "nothing is guessed")
	clitest.Refuses(t, f.Shell.Run("init --layout wide"), "nothing is guessed")
	clitest.Refuses(t, f.Shell.Run("init --layout wide --first-id 2 --id-count 8"), "--after")
	require.Zero(t, db.Int("SELECT COUNT(*) FROM WORKER_NODE_LEASE"))
	require.EqualValues(t, 2, db.Int("SELECT MAX(ID) FROM WORKER_NODE"), "a refusal leaves the counter open")

	f.Shell.OK("init --layout wide --first-id 3 --id-count 8") // the counter has not come so far
	clitest.Refuses(t, f.Shell.Run("init --first-id 1 --id-count 2"), "--after")
	f.Init(uidgen.Setup{FirstID: 1, Count: 2, After: highest})
	for range 2 {
		assert.Greater(t, f.Draw(f.Open(uid.CachedConfig{})), highest)
	}
}

func TestAnAddressNamesTheCountersTable(t *testing.T) {
	db, _ := withCounter(t)
	start(t, newDisposable(t, db), uid.CachedConfig{})
	f := setuptest.New(t, setuptest.Store{Address: db.URL()}).With("x-table=order_nodes&x-lease-table=order_ids")
	f.Init(uidgen.Setup{}) // the row in WORKER_NODE is another store's
	assert.True(t, hasTable(db, "order_nodes"))
	f.Draw(f.Open(uid.CachedConfig{}))
	start(t, newDisposable(t, db), uid.CachedConfig{})
}

func TestABackfillAfterTheCounterIsUsedUp(t *testing.T) {
	db, f := withCounter(t)
	db.Run("INSERT INTO WORKER_NODE VALUES (1023, 'host', '8080', 2, CURDATE(), NOW(), NOW())")
	_, err := uid.NewCached(t.Context(), newDisposable(t, db), onWide)
	require.ErrorContains(t, err, "`uidgen init --after`")

	stopped := time.Now().Add(-time.Minute)
	f.Init(uidgen.Setup{Layout: uid.Wide(), Count: 1024, After: f.IDAt(stopped)})
	for _, a := range []worker.Assigner{leasing(t, db), f.Connect()} {
		b, err := uid.NewBackfill(t.Context(), a, uid.Wide())
		require.NoError(t, err)
		_, err = b.At(stopped)
		require.ErrorContains(t, err, "before the store's floor")
		id, err := b.At(stopped.Add(time.Second))
		require.NoError(t, err)
		assert.Greater(t, id, f.IDAt(stopped))
	}
}

func TestTheLayoutIsReadFromAReplica(t *testing.T) {
	db := setUpStore(t, &mysqltest.Own(t).Server, 4)
	running := leasing(t, db)
	held := assign(t, running, standard)
	db.Run("SET GLOBAL read_only = 1, GLOBAL innodb_flush_log_at_trx_commit = 0")
	t.Cleanup(func() { db.Run("SET GLOBAL read_only = 0, GLOBAL innodb_flush_log_at_trx_commit = 1") })

	s := clitest.OnStore(t, db.URL())
	assert.Contains(t, s.OK("parse --format json 8192"), `"worker":1`)
	assert.Len(t, s.Workers(), 1)
	store, err := uidgen.Connect(t.Context(), db.URL())
	require.NoError(t, err)
	assert.Equal(t, uid.Standard(), store.Layout())
	require.NoError(t, store.Close())

	header, err := openMySQLStore(t, db).List(t.Context(), lease.LayoutID, lease.LayoutID, 1)
	require.NoError(t, err)
	assert.Empty(t, header[0].Incarnation, "a replica opens no quarantine")

	// To a holder, a replica's record could hide a quarantine.
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	assert.ErrorContains(t, held.Check(ctx), "read-only")
}
