package postgres

// What docs/operations.md says about a loss of data, with its commands run as they are written.

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/drill"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// shortTTL keeps these tests quick.
const shortTTL = 3 * time.Second

// twoWorkers sets a store up with the worker IDs 7 and 8, of which a start takes the lower.
func twoWorkers(t *testing.T, db *pgtest.DB) (address string) {
	address = db.WithParam("x-lease-ttl", shortTTL.String()).DSN()
	require.NoError(t, uidgen.Init(t.Context(), address, uidgen.Setup{Layout: uid.Wide(), FirstID: 7, Count: 2}))
	return address
}

func openQuietly(t *testing.T, address string, now func() time.Time) *uidgen.Generator {
	g, err := uidgen.Open(t.Context(), address, uid.CachedConfig{Now: now, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	return g
}

// dump backs a database up with pg_dump.
func dump(t *testing.T, db *pgtest.DB) (restore func()) {
	run := func(program string, args ...string) {
		out, err := proc.Command(program, append(args, "--dbname="+db.DSN())...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	file := filepath.Join(t.TempDir(), "dump")
	run("pg_dump", "--format=custom", "--file="+file)
	return func() { run("pg_restore", "--clean", "--if-exists", file) }
}

// A standby that has fallen behind is promoted. A quarantine covers neither of its two stores: one
// has a long lead, and the other served a backfill.
func TestRecoveryFromAFailover(t *testing.T) {
	t.Parallel()
	primary := pgtest.New(t)
	standby := primary.NewStandby(t)
	both := primary.Admin(t).At(primary.Addr()+","+standby.Addr()).WithParam("target_session_attrs", "read-write")
	jobs := both.WithParam("x-lease-table", "jobs").DSN()
	require.NoError(t, uidgen.Init(t.Context(), jobs, uidgen.Setup{Layout: uid.Standard(), Count: 2}))

	var rows idlog.Log
	yesterday := time.Now().AddDate(0, 0, -1)
	backfill := func() error {
		store, err := uidgen.Connect(t.Context(), jobs)
		require.NoError(t, err)
		defer func() { _ = store.Close() }()
		b, err := uid.NewBackfill(t.Context(), store, store.Layout())
		if err != nil {
			return err
		}
		ids := make([]uid.ID, 5000)
		for i := range ids {
			ids[i], err = b.At(yesterday)
			require.NoError(t, err)
		}
		rows.Add(fmt.Sprint("run ", rows.Sources()), ids...)
		return nil
	}

	drill.RecoverFromARestore(t, clitest.OnStore(t, both.DSN()), false, func() func() {
		promote := fallBehind(t, primary.Admin(t), standby)
		require.NoError(t, backfill())
		return func() {
			primary.Kill()
			promote()
		}
	})

	require.NoError(t, backfill())
	duplicates, _ := rows.Audit()
	require.Positive(t, duplicates, "without the command")
	clitest.OnStore(t, jobs).Operate("recover --max-lead 2s\n")
	err := backfill()
	require.ErrorIs(t, err, worker.ErrExhausted)
	require.ErrorContains(t, err, "floor")
}

func TestLoweringTheFloorAndRetiring(t *testing.T) {
	t.Parallel()
	db := pgtest.Own(t).NewDB(t)
	address := twoWorkers(t, db)
	shell, restore := clitest.OnStore(t, address), copyTable(db, "DELETE FROM")
	wrong := openQuietly(t, address, func() time.Time { return time.Now().AddDate(5, 0, 0) })
	_, err := wrong.Next()
	require.NoError(t, err)
	restore()
	poll.Until(t, "it raises the floor", func() bool { return wrong.Stats().StoreRollbacks > 0 })
	const start = "next --max-lead 1m" // enough lead for the floor that recover leaves
	clitest.Refuses(t, shell.Run(start), "recover --lower")

	require.True(t, shell.Workers()[0].ReservedUntil.After(time.Now().AddDate(4, 0, 0)))
	require.NoError(t, wrong.Close())
	shell.Operate("uidgen retire")
	assert.Equal(t, "retired", shell.Workers()[0].State)
	shell.Operate("recover --max-lead 2s\n")
	clitest.Refuses(t, shell.Run(start), "recover --lower")

	shell.Operate("--lower")
	parts, err := uid.Wide().Decompose(clitest.ParseIDs(t, shell.OK(start))[0])
	require.NoError(t, err)
	assert.EqualValues(t, 8, parts.Worker)
}
