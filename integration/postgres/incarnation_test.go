package postgres

// What changes the incarnation, and what does not. drill_test.go has restores, failovers and restarts.

import (
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

func incarnation(t *testing.T, db *pgtest.DB) string {
	t.Helper()
	records, err := newStore(t, db).List(t.Context(), lease.LayoutID, lease.LayoutID, 1)
	require.NoError(t, err)
	return records[0].Incarnation
}

func TestEveryClientSeesTheSameIncarnation(t *testing.T) {
	t.Parallel()
	db := withTable(t, &pgtest.Own(t).Server)
	want := incarnation(t, db)
	require.NotEmpty(t, want)
	require.NoError(t, renew(t, assign(t, db, postgres.Config{})))
	db.Run("VACUUM ANALYZE")
	db.Run("CHECKPOINT; SELECT pg_switch_wal()")
	for name, client := range map[string]*pgtest.DB{
		"lib/pq":         db.Through(pgtest.PQ),
		"a reader":       db.As("SELECT ON worker_node_lease"),
		"other settings": db.WithParam("TimeZone", "Asia/Kathmandu").WithParam("DateStyle", "German").WithParam("extra_float_digits", "-10"),
		"PgBouncer":      db.ThroughPgBouncer(2).Through(pgtest.PQ),
	} {
		assert.Equal(t, want, incarnation(t, client), name)
	}
}

// The server's main process outlives this crash, so its start time stays.
func TestTheCrashOfOneBackendChangesTheIncarnation(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t).Admin(t)
	setUp(t, db, postgres.Config{})
	const startTime = "SELECT pg_postmaster_start_time()::text"
	before, started := incarnation(t, db), db.Text(startTime)
	backend := db.Int("SELECT pg_backend_pid()")
	require.NoError(t, syscall.Kill(int(backend), syscall.SIGKILL))
	poll.Until(t, "the incarnation changes", func() bool {
		records, err := newStore(t, db).List(t.Context(), lease.LayoutID, lease.LayoutID, 1)
		return err == nil && records[0].Incarnation != before
	})
	assert.Equal(t, started, db.Through(pgtest.PGX).Text(startTime))
}

// withoutIncarnation returns a role that may lease, but may not ask for the server's timeline.
func withoutIncarnation(db *pgtest.DB) *pgtest.DB {
	db.Run("REVOKE EXECUTE ON FUNCTION pg_walfile_name FROM PUBLIC")
	return db.As("SELECT, INSERT, UPDATE ON worker_node_lease")
}

func TestAServerThatGivesNoIncarnation(t *testing.T) {
	t.Parallel()
	for _, driver := range drivers {
		service := withoutIncarnation(withEmptyTable(t, pgtest.Any(t))).Through(driver)
		var log strings.Builder
		a := newAssigner(t, service, postgres.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: uid.Wide()}))
		for range 2 {
			grant, err := a.Assign(t.Context(), request)
			require.NoError(t, err)
			require.NoError(t, renew(t, grant))
		}
		state, err := a.State(t.Context())
		require.NoError(t, err)
		assert.Zero(t, state.Spares)
		assert.Regexp(t, "^[^\n]*`uidgen recover`[^\n]*pg_walfile_name[^\n]*\n$", log.String())
	}
}

func TestAStandbyGivesOnlyTheLayout(t *testing.T) {
	t.Parallel()
	primary := pgtest.New(t)
	db := primary.Admin(t)
	setUp(t, db, postgres.Config{})
	replica := db.At(primary.NewStandby(t).Addr())

	store, err := uidgen.Connect(t.Context(), replica.DSN())
	require.NoError(t, err)
	defer func() { _ = store.Close() }()
	assert.True(t, store.Layout().Equal(uid.Wide()))
	assert.Contains(t, clitest.OnStore(t, replica.DSN()).OK("parse 530113049395217618"), " worker=256 ")
	assert.Empty(t, incarnation(t, replica))
	_, err = store.Assign(briefly(t), request)
	require.Error(t, err)
	assert.Zero(t, clitest.OnStore(t, db.DSN()).Census().QuarantineUntil)

	// A start that has claimed on the primary must not take a standby's word for the quarantine.
	writer := newStore(t, replica)
	require.ErrorContains(t, create(t.Context(), writer), "standby")
	_, err = writer.List(t.Context(), lease.LayoutID, lease.LayoutID, 1)
	assert.ErrorContains(t, err, "standby")
}
