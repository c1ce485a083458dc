package postgres

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/store/pgstore"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestMain(m *testing.M) {
	fleet.Child(openFleetStore)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer pgtest.Shutdown()
	defer clitest.Remove()
	m.Run()
}

const waitTimeout = time.Minute

var (
	drivers = []string{pgtest.PGX, pgtest.PQ}
	request = worker.Request{MaxID: 1023, Layout: uid.Wide().String()}
)

// withEmptyTable returns a new database that has the lease table, with no row.
func withEmptyTable(t testing.TB, server *pgtest.Server) *pgtest.DB {
	t.Helper()
	db := server.NewDB(t)
	require.NoError(t, postgres.Apply(t.Context(), db.DB))
	return db
}

// withTable returns a new database that is set up.
func withTable(t testing.TB, server *pgtest.Server) *pgtest.DB {
	t.Helper()
	db := server.NewDB(t)
	setUp(t, db, postgres.Config{})
	return db
}

// setUp sets a store up for request, with every worker ID.
func setUp(t testing.TB, db *pgtest.DB, cfg postgres.Config) {
	t.Helper()
	require.NoError(t, newAssigner(t, db, cfg).Init(t.Context(), lease.Setup{Layout: uid.Wide()}))
}

// narrow leaves a store only its first worker IDs. Of two, a start tries the lower first.
func narrow(t testing.TB, db *pgtest.DB, count int64) {
	t.Helper()
	require.NoError(t, newAssigner(t, db, postgres.Config{}).Init(t.Context(), lease.Setup{Count: count}))
}

// eachDriver runs test once for each driver, on a new database that is set up.
func eachDriver(t *testing.T, server *pgtest.Server, test func(*testing.T, *pgtest.DB)) {
	for _, driver := range drivers {
		t.Run(driver, func(t *testing.T) { test(t, withTable(t, server).Through(driver)) })
	}
}

func newStore(t testing.TB, db *pgtest.DB) *pgstore.Store {
	t.Helper()
	store, err := pgstore.New(db.DB, pgstore.Config{})
	require.NoError(t, err)
	return store
}

func newAssigner(t testing.TB, db *pgtest.DB, cfg postgres.Config) *lease.Assigner {
	t.Helper()
	a, err := postgres.New(db.DB, cfg)
	require.NoError(t, err)
	return a
}

func assign(t testing.TB, db *pgtest.DB, cfg postgres.Config) worker.Grant {
	t.Helper()
	grant, err := newAssigner(t, db, cfg).Assign(t.Context(), request)
	require.NoError(t, err)
	return grant
}

func renew(t testing.TB, grant worker.Grant) error {
	_, err := grant.Lease.Reserve(t.Context(), time.Now())
	return err
}

// briefly returns a context for a call that is expected to wait for ever.
func briefly(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// awaitSession returns when a session of db's database meets a condition on pg_stat_activity.
func awaitSession(t testing.TB, db *pgtest.DB, condition string) {
	t.Helper()
	await(t, db, "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND "+condition+")")
}

// await returns when an SQL condition holds.
func await(t testing.TB, db *pgtest.DB, condition string) {
	t.Helper()
	poll.Until(t, condition, func() bool { return db.Int("SELECT ("+condition+")::int") == 1 })
}

// refusedForGood requires that a start fails without retries, with an error that says want.
func refusedForGood(t testing.TB, db *pgtest.DB, cfg postgres.Config, want string) {
	t.Helper()
	_, err := newAssigner(t, db, cfg).Assign(t.Context(), request)
	if errors.Is(err, lease.ErrNotSetUp) && !strings.Contains(err.Error(), want) { // the table shows no rows, so the user is sent to init
		err = newAssigner(t, db, cfg).Init(t.Context(), lease.Setup{})
	}
	require.ErrorContains(t, err, want)

	// An assigner's error is permanent also when its retries are used up, so ask the store.
	store, err := pgstore.New(db.DB, pgstore.Config{Table: cfg.Table, AllowUnsafeFlush: cfg.AllowUnsafeFlush})
	require.NoError(t, err)
	if _, err = store.List(t.Context(), lease.LayoutID, 0, 2); err == nil {
		err = create(t.Context(), store)
	}
	require.True(t, retry.IsPermanent(err), "not permanent: %v", err)
}

// create makes one call to the store, which writes a record that no other test uses.
func create(ctx context.Context, store lease.Store) error {
	r := lease.Record{ID: 1 << 40}
	_, err := store.Swap(ctx, r, r, time.Minute)
	return err
}
