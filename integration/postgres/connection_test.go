package postgres

import (
	"context"
	"database/sql"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/internal/retry"
)

func TestExhaustedPoolIsNamed(t *testing.T) {
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		db.SetMaxOpenConns(1)
		grant := assign(t, db, postgres.Config{})
		taken, err := db.Conn(t.Context())
		require.NoError(t, err)
		_, err = grant.Lease.Reserve(briefly(t), time.Now())
		assert.ErrorContains(t, err, "pool")
		assert.NotContains(t, err.Error(), "DSN")

		require.NoError(t, taken.Close())
		assert.NoError(t, renew(t, grant))
	})
}

func TestLockWaitGetsNoGuess(t *testing.T) {
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		tx, err := db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		_, err = tx.ExecContext(t.Context(), "LOCK worker_node_lease")
		require.NoError(t, err)
		err = create(briefly(t), newStore(t, db))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.NotRegexp(t, "DSN|pool", err.Error())
		assert.False(t, retry.IsPermanent(err))
	})
}

func TestFrozenServerDoesNotHoldACall(t *testing.T) {
	server := pgtest.Own(t)
	eachDriver(t, &server.Server, func(t *testing.T, db *pgtest.DB) {
		grant := assign(t, db, postgres.Config{})
		server.Freeze(t)
		thaw := time.AfterFunc(waitTimeout/4, func() { server.Thaw(t) })
		for range 2 { // on an open connection, and on a new one
			_, err := grant.Lease.Reserve(briefly(t), time.Now())
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}
		require.True(t, thaw.Stop(), "the calls waited for the server")
		server.Thaw(t)
		assert.NoError(t, renew(t, grant))
	})
}

func TestTransactionLeftOpenInThePool(t *testing.T) {
	db := withTable(t, pgtest.Any(t)).Through(pgtest.PQ) // pgx discards such a connection itself
	grant := assign(t, db, postgres.Config{})
	_, err := db.ExecContext(t.Context(), "BEGIN")
	require.NoError(t, err)
	assert.ErrorContains(t, renew(t, grant), "inside a transaction")

	until, err := grant.Lease.Reserve(t.Context(), time.Now())
	require.NoError(t, err)
	assert.Equal(t, until.UnixMilli(), db.Through(pgtest.PGX).Int("SELECT max(reserved_until_ms) FROM worker_node_lease"))
}

func TestStartLeavesABadConnection(t *testing.T) {
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		for _, spoil := range []string{"SET default_transaction_read_only = on", "SET idle_session_timeout = 1"} {
			_, err := db.ExecContext(t.Context(), spoil)
			require.NoError(t, err)
			assign(t, db, postgres.Config{})
		}
	})
}

func TestHotStandby(t *testing.T) {
	primary := pgtest.Own(t)
	db := withTable(t, &primary.Server)
	assign(t, db, postgres.Config{})
	standby := primary.NewStandby(t)
	for _, driver := range drivers {
		replica := db.At(standby.Addr()).Through(driver)
		store := newStore(t, replica)
		_, listErr := store.List(t.Context(), 0, 0, 1)
		for _, err := range []error{listErr, create(t.Context(), store)} {
			assert.ErrorContains(t, err, "standby")
			assert.False(t, retry.IsPermanent(err))
		}
		assert.Zero(t, replica.Stats().OpenConnections)

		both := db.At(standby.Addr()+","+primary.Addr()).WithParam("target_session_attrs", "read-write")
		assign(t, both, postgres.Config{})
	}
}

func TestPreparedStatementsBehindPgBouncerGetAHint(t *testing.T) {
	db := withTable(t, &pgtest.Own(t).Server).ThroughPgBouncer(1)
	for range 2 { // the second client prepares what the session already has
		if _, err := newStore(t, db.Through(pgtest.PGX)).List(t.Context(), 0, 0, 1); err != nil {
			assert.ErrorContains(t, err, "default_query_exec_mode=exec")
			return
		}
	}
	t.Log("this PgBouncer carries prepared statements")
}

func TestConnectionErrorsHideThePassword(t *testing.T) {
	const password = "hunter2"
	closed, err := proc.FreeAddr()
	require.NoError(t, err)
	server := pgtest.Own(t)
	for _, driver := range drivers {
		db := server.Admin(t).Through(driver).With(func(u *url.URL) { u.User = url.UserPassword("postgres", password) })
		refusedForGood(t, db.With(func(u *url.URL) { u.Path = "/absent" }), postgres.Config{}, "create the database")

		err := create(t.Context(), newStore(t, db.At(closed)))
		require.ErrorContains(t, err, "check that the server runs")
		assert.NotContains(t, err.Error(), password)
		assert.False(t, retry.IsPermanent(err))

		host, port, _ := strings.Cut(closed, ":")
		for _, dsn := range []string{
			"postgres://user:%zz" + password + "@" + closed,
			"postgres://user:" + password + "/x@" + closed,
			"host=" + host + " port=" + port + " password = " + password + " sslmode=wrong",
			"host=" + host + " port=" + port + " password=my " + password + " sslmode=disable",
		} {
			malformed, err := sql.Open(driver, dsn)
			if err != nil {
				continue // the driver told the caller itself
			}
			err = postgres.Apply(briefly(t), malformed)
			require.Error(t, err)
			assert.NotContains(t, err.Error(), password)
			require.NoError(t, malformed.Close())
		}
	}
}

func TestWrongPassword(t *testing.T) {
	eachDriver(t, &pgtest.Own(t).Server, func(t *testing.T, db *pgtest.DB) {
		role := db.As()
		wrong := role.With(func(u *url.URL) { u.User = url.UserPassword(u.User.Username(), "wrong") })
		refusedForGood(t, wrong, postgres.Config{}, "check the user and the password")
	})
}

// A function that comes first on the path stands in for a database whose clock is wrong.
func TestClockFarFromTheDatabase(t *testing.T) {
	db := withTable(t, pgtest.Any(t))
	db.Run("CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT now() + interval '1 hour' $$")
	var log strings.Builder
	cfg := postgres.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}
	assign(t, db, cfg)
	assert.NotContains(t, log.String(), "behind=")

	require.NoError(t, renew(t, assign(t, db.WithParam("search_path", "public,pg_catalog"), cfg)))
	assert.Equal(t, 1, strings.Count(log.String(), "behind="), log.String())
}
