package postgres

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/worker/lease"
)

// A commit flushes those before it, so each kind of write needs a crash of its own.
func TestWritesSurviveACrash(t *testing.T) {
	server := pgtest.Own(t)
	db := withTable(t, &server.Server).WithParam("synchronous_commit", "off")
	crashAfter := func(write func()) {
		// With the WAL writer stopped, nothing flushes a commit that did not flush itself.
		walWriter := db.Through(pgtest.PGX).Int("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
		require.NoError(t, syscall.Kill(int(walWriter), syscall.SIGSTOP))
		defer server.Restart(t)
		defer server.Kill()
		write()
	}
	stored := func() int64 {
		return db.Through(pgtest.PGX).Int("SELECT COALESCE(max(reserved_until_ms), 0) FROM worker_node_lease")
	}

	r := lease.Record{ReservedUntilMs: 1}
	for i, statement := range []string{"an INSERT", "an UPDATE"} {
		old, store := r, newStore(t, db.Through(drivers[i]))
		r.ReservedUntilMs++
		crashAfter(func() {
			var err error
			r.Version, err = store.Swap(t.Context(), old, r, time.Minute)
			require.NoError(t, err)
		})
		assert.Equal(t, r.ReservedUntilMs, stored(), "after %s", statement)
	}
}

// atCommit makes each write of the lease table run a statement when it commits.
func atCommit(db *pgtest.DB, statement string) {
	db.Run(`CREATE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + statement + `; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE ON worker_node_lease
		DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION at_commit()`)
}

// logCommits fills the table commits with the synchronous_commit of each write.
func logCommits(db *pgtest.DB) {
	db.Run("CREATE TABLE commits (level text)")
	atCommit(db, "INSERT INTO commits VALUES (current_setting('synchronous_commit'))")
}

func TestOnlyItsOwnCommitIsRaised(t *testing.T) {
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		logCommits(db)
		for level, want := range map[string]string{"off": "on", "local": "on", "remote_write": "on", "on": "on", "remote_apply": "remote_apply"} {
			pool := db.WithParam("synchronous_commit", level)
			pool.SetMaxOpenConns(1)
			const session = `SELECT pg_backend_pid() || string_agg(' ' || name || '=' || setting, '' ORDER BY name)
				FROM pg_settings WHERE source IN ('client', 'session')`
			before := pool.Text(session)
			grant := assign(t, pool, postgres.Config{})
			require.NoError(t, renew(t, grant))
			require.NoError(t, grant.Lease.Release(t.Context(), time.Now()))

			assert.Equal(t, want, db.Text("WITH gone AS (DELETE FROM commits RETURNING level) SELECT string_agg(DISTINCT level, ' ') FROM gone"))
			assert.Equal(t, before, pool.Text(session), "the same connection, with the same settings")
			assert.Zero(t, db.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'"))
		}
	})
}

func TestFailedCommitGrantsNothing(t *testing.T) {
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		grant := assign(t, db, postgres.Config{})
		atCommit(db, "RAISE 'too late'")
		assert.ErrorContains(t, renew(t, grant), "too late")
	})
}

func TestSettingThatLeaksThroughPgBouncer(t *testing.T) {
	for _, driver := range drivers {
		db := pooled(t, driver, 1)
		setUp(t, db, postgres.Config{})
		logCommits(db)
		db.Run("SET synchronous_commit = off") // by another client
		require.NoError(t, renew(t, assign(t, db, postgres.Config{})))
		assert.Equal(t, "on", db.Text("SELECT string_agg(DISTINCT level, ' ') FROM commits"))
		assert.Equal(t, "off", db.Text("SHOW synchronous_commit"))
	}
}

func TestFsyncOff(t *testing.T) {
	server := pgtest.Own(t)
	db := withTable(t, &server.Server)
	running := assign(t, db, postgres.Config{})
	server.Set(t, "fsync", "off")

	require.NoError(t, renew(t, running), "a power cut would bring a quarantine")
	var log strings.Builder
	require.NoError(t, renew(t, assign(t, db, postgres.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})))
	assert.Empty(t, log.String())

	service := withoutIncarnation(db)
	refusedForGood(t, service, postgres.Config{}, "fsync=off")
	require.NoError(t, renew(t, assign(t, service, postgres.Config{AllowUnsafeFlush: true})))

	unread, blocked := io.Pipe()
	defer func() { _ = unread.Close() }()
	service.SetMaxOpenConns(1) // the warning about the incarnation comes while the store holds it
	assign(t, service, postgres.Config{AllowUnsafeFlush: true, Logger: slog.New(slog.NewTextHandler(blocked, nil))})

	db.Run("ALTER TABLE worker_node_lease SET UNLOGGED")
	refusedForGood(t, db, postgres.Config{AllowUnsafeFlush: true}, "unlogged")
}

func TestCancelledWaitForAStandbyGrantsNothing(t *testing.T) {
	server := pgtest.Own(t)
	eachDriver(t, &server.Server, func(t *testing.T, db *pgtest.DB) {
		server.Set(t, "synchronous_standby_names", "absent")
		db.Run("CHECKPOINT") // the checkpointer is what tells sessions to wait

		// Neither of these settings may end the wait.
		store := newStore(t, db.WithParam("synchronous_commit", "local").WithParam("statement_timeout", "1s").WithParam("application_name", "store"))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result := make(chan error, 1)
		go func() {
			_, err := store.Swap(ctx, lease.Record{}, lease.Record{Token: "mine"}, time.Minute)
			result <- err
		}()
		awaitSession(t, db, "application_name = 'store' AND wait_event = 'SyncRep' AND query_start < now() - interval '1.2s'")
		cancel()
		assert.ErrorIs(t, <-result, context.Canceled)
	})
}
