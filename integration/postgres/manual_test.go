package postgres

// The code of the manual, run as it is written.

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

const page = "docs/postgresql.md"

const program = `package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/uid"
)

func main() {
	ctx, dsn := context.Background(), os.Args[1]
	%s
	fmt.Println(id, err)
}
`

func TestManualUse(t *testing.T) {
	t.Parallel()
	db, file := pgtest.Any(t).NewDB(t), filepath.Join(t.TempDir(), "main.go")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, program, doctest.Snippet(t, page, "postgres.New")), 0o600))
	out, err := proc.Command("go", "run", file, db.DSN()).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `(?m)^\d+ <nil>$`, string(out))
	assert.Empty(t, db.Text("SELECT token FROM worker_node_lease WHERE worker_id = 0"), "the lease is released")
}

func TestManualRights(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		service := db.As()
		db.Run(strings.Replace(doctest.Snippet(t, page, "GRANT"), "service", service.Text("SELECT current_user"), 1))
		grant := assign(t, service, postgres.Config{})
		require.NoError(t, renew(t, grant))
		require.NoError(t, grant.Lease.Release(t.Context(), time.Now()))
	})
}

// borrow runs a generator that borrows two minutes under a worker ID, and returns its reservation.
func borrow(t *testing.T, db *pgtest.DB, id int64, after uid.ID, ids *idlog.Log) time.Time {
	a := newAssigner(t, db, postgres.Config{FirstID: id, Count: 1})
	g, err := uid.NewCached(t.Context(), a, uid.CachedConfig{After: after, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	batch := make([]uid.ID, 1_000_000)
	require.NoError(t, g.Fill(t.Context(), batch))
	ids.Add(fmt.Sprint("worker ", ids.Sources()), batch...)
	reserved := g.Stats().ReservedUntil
	require.NoError(t, g.Close())
	return reserved
}

// A standby that has fallen behind is promoted while no holder runs. It has an old row for
// worker ID 0, and none for 1. Without the recipe, IDs repeat.
func TestManualRecovery(t *testing.T) {
	primary := pgtest.Own(t)
	type trial struct {
		db   *pgtest.DB
		ids  idlog.Log
		safe time.Time
	}
	trials := map[bool]*trial{true: {}, false: {}} // by whether the recipe is followed
	for _, trial := range trials {
		trial.db = withTable(t, &primary.Server)
		borrow(t, trial.db, 0, 0, &trial.ids)
	}
	standby := primary.NewStandby(t)
	standby.Set(t, "primary_conninfo", "")
	await(t, standby.Admin(t), "NOT EXISTS (SELECT FROM pg_stat_wal_receiver)")
	for _, trial := range trials {
		trial.safe = borrow(t, trial.db, 0, 0, &trial.ids)
		borrow(t, trial.db, 1, 0, &trial.ids) // it has borrowed less
	}
	standby.Admin(t).Run("SELECT pg_promote()")

	for follow, trial := range trials {
		var after uid.ID
		if follow {
			after = clitest.RecoveryAfter(t, uid.Standard(), trial.safe)
		}
		for id := range int64(2) {
			borrow(t, trial.db.At(standby.Addr()), id, after, &trial.ids)
		}
		duplicates, _ := trial.ids.Audit()
		assert.Equal(t, follow, duplicates == 0, "%d duplicates", duplicates)
	}
}

func TestManualRetirement(t *testing.T) {
	t.Parallel()
	db, cfg := withTable(t, pgtest.Any(t)), postgres.Config{FirstID: 7, Count: 1, TTL: time.Millisecond}
	grant := assign(t, db, cfg)
	db.Run(doctest.Snippet(t, "docs/operations.md", "-- Retire it on PostgreSQL"))
	assert.ErrorIs(t, renew(t, grant), worker.ErrLeaseLost)
	_, err := newAssigner(t, db, cfg).Assign(t.Context(), request)
	assert.ErrorIs(t, err, worker.ErrExhausted)
}
