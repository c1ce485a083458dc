package mysql_test

// The commands of docs/operations.md, run as they are written.

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/drill"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// withAndWithout wants no duplicate with the recipe, and some without it.
func withAndWithout(t *testing.T, scenario func(t *testing.T, recipe bool, ids *idlog.Log)) {
	t.Run("with", func(t *testing.T) {
		var ids idlog.Log
		scenario(t, true, &ids)
		ids.Check(t)
	})
	t.Run("without", func(t *testing.T) {
		var ids idlog.Log
		scenario(t, false, &ids)
		duplicates, _ := ids.Audit()
		assert.Positive(t, duplicates)
	})
}

// borrow runs a worker that borrows two minutes.
func borrow(t *testing.T, a worker.Assigner, ids *idlog.Log) {
	g := start(t, a, uid.CachedConfig{})
	draw(t, g, 1_000_000, ids, fmt.Sprint("worker ", ids.Sources()))
	require.NoError(t, g.Close())
}

func TestRecoveryFromARestoredDump(t *testing.T) {
	testsize.LongOnly(t) // it needs mysqldump
	t.Parallel()
	db := mysqltest.Own(t).NewDB(t)
	drill.RecoverFromARestore(t, clitest.OnStore(t, db.URL()), true, func() func() { return dump(t, db) })
}

// The counter goes back with no new incarnation, so no start skips.
func TestRecoveryOfTheCounter(t *testing.T) {
	t.Parallel()
	withAndWithout(t, func(t *testing.T, recipe bool, ids *idlog.Log) {
		db := newStore(t, mysqltest.Any(t))
		a := newDisposable(t, db)
		for range 3 {
			borrow(t, a, ids)
		}
		db.Run("TRUNCATE WORKER_NODE")

		if recipe {
			shell := clitest.OnStore(t, db.DSN())
			shell.Operate("--highest-worker")
			shell.Operate("--highest-worker")
			assert.Empty(t, shell.Workers(), "its row is no worker")
			assert.Zero(t, shell.Census().Range, "the database is not set up by accident")
		}
		for range 3 {
			borrow(t, a, ids)
		}
	})
}

func TestRecipeForAUsedUpCounter(t *testing.T) {
	t.Parallel()
	db := newStore(t, mysqltest.Any(t))
	var ids idlog.Log
	old := start(t, newDisposable(t, db), uid.CachedConfig{})
	draw(t, old, 100_000, &ids, "the disposable worker") // it borrows 12 s
	highest, err := old.Next()
	require.NoError(t, err)
	require.NoError(t, old.Close())
	db.Run("ALTER TABLE WORKER_NODE AUTO_INCREMENT = 1048576")
	_, err = uid.NewCached(t.Context(), newDisposable(t, db), uid.CachedConfig{})
	require.ErrorIs(t, err, worker.ErrExhausted)
	require.ErrorContains(t, err, "`uidgen init --after`")

	shell := clitest.OnStore(t, db.URL())
	const adopt = "init --layout standard --first-id 1 --id-count 1" // so that the old worker ID comes back
	clitest.Refuses(t, shell.Run(adopt), "--after")
	shell.OK(adopt + " --after " + highest.String())
	g, err := uidgen.Open(t.Context(), db.URL(), uid.CachedConfig{MaxLead: time.Minute})
	require.NoError(t, err)
	defer func() { _ = g.Close() }()
	assert.Equal(t, old.Stats().Worker, g.Stats().Worker)
	draw(t, g, 100_000, &ids, "its successor")
	ids.Check(t)
}
