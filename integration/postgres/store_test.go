package postgres

import (
	"context"
	"fmt"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/drill"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/internal/store/pgstore"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

// deletable lets leasetest delete a row, as a careless operator would.
type deletable struct {
	*pgstore.Store
	db *pgtest.DB
}

func (d deletable) Delete(ctx context.Context, id int64) error {
	_, err := d.db.ExecContext(ctx, fmt.Sprint("DELETE FROM worker_node_lease WHERE worker_id = ", id))
	return err
}

func TestStoreContract(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T, string) *pgtest.DB{
		"read committed":  withSetting("default_transaction_isolation", "read committed"),
		"repeatable read": withSetting("default_transaction_isolation", "repeatable read"),
		"serializable":    withSetting("default_transaction_isolation", "serializable"),
		"pgbouncer":       func(t *testing.T, driver string) *pgtest.DB { return pooled(t, driver, 3) },
	} {
		for _, driver := range drivers {
			t.Run(name+"/"+driver, func(t *testing.T) {
				t.Parallel()
				db := open(t, driver)
				require.NoError(t, leasetest.TestStore(t.Context(), deletable{newStore(t, db), db}))
			})
		}
	}
}

func withSetting(name, value string) func(*testing.T, string) *pgtest.DB {
	return func(t *testing.T, driver string) *pgtest.DB {
		db := withEmptyTable(t, pgtest.Any(t)).WithParam(name, value).Through(driver)
		require.Equal(t, value, db.Text("SHOW "+name))
		return db
	}
}

// pooled returns a database behind PgBouncer, with the driver set up as the manual says.
func pooled(t *testing.T, driver string, sessions int) *pgtest.DB {
	db := withEmptyTable(t, &pgtest.Own(t).Server).ThroughPgBouncer(sessions)
	if driver == pgtest.PGX {
		return db.WithParam("default_query_exec_mode", "exec")
	}
	return db.Through(driver)
}

func TestConfigReachesTheTable(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		const host = `\'); DROP TABLE worker_node_lease; -- $1 %s`
		cfg := postgres.Config{TTL: 2 * time.Hour, Host: host, Port: `\`}
		grant := assign(t, db.WithParam("TimeZone", "Asia/Kathmandu"), cfg)
		records, err := newStore(t, db).List(t.Context(), grant.ID, grant.ID, 1)
		require.NoError(t, err)
		require.Len(t, records, 1)
		assert.Equal(t, []string{request.Layout, host, `\`}, []string{records[0].Layout, records[0].Host, records[0].Port})
		assert.WithinDuration(t, time.Now().Add(cfg.TTL), records[0].Expires, 5*time.Minute)
	})
}

func TestLaterFormatIsRefused(t *testing.T) {
	t.Parallel()
	db := withTable(t, pgtest.Any(t))
	grant := assign(t, db, postgres.Config{})
	db.Run("UPDATE worker_node_lease SET format = 2, version = 'later'")
	assert.ErrorContains(t, renew(t, grant), "format 2")
	refusedForGood(t, db, postgres.Config{}, "upgrade uidgen")
}

func TestEditsByHandAreNotOverwritten(t *testing.T) {
	t.Parallel()
	db := withTable(t, pgtest.Any(t))
	narrow(t, db, 2)
	grant := assign(t, db, postgres.Config{})
	db.Run("UPDATE worker_node_lease SET reserved_until_ms = 4000000000000 WHERE worker_id = 0")
	require.ErrorIs(t, renew(t, grant), worker.ErrLeaseLost)
	assert.EqualValues(t, 4_000_000_000_000, db.Int("SELECT reserved_until_ms FROM worker_node_lease WHERE worker_id = 0"))

	grant = assign(t, db, postgres.Config{})
	db.Run("UPDATE worker_node_lease SET token = 'retired' WHERE worker_id = 1")
	assert.ErrorIs(t, renew(t, grant), worker.ErrLeaseLost)
	assert.Equal(t, "retired", db.Text("SELECT token FROM worker_node_lease WHERE worker_id = 1"))
}

// Above read committed, a write fails with 40001 if its row changed while it waited.
func TestSerializationFailureIsRunAgain(t *testing.T) {
	t.Parallel()
	for _, driver := range drivers {
		db := withSetting("default_transaction_isolation", "repeatable read")(t, driver)
		setUp(t, db, postgres.Config{})
		grant := assign(t, db, postgres.Config{})
		err := whileBlocked(t, db, "UPDATE worker_node_lease SET port = port", "", func() error { return renew(t, grant) })
		assert.NoError(t, err, driver)
	}
}

// Here the requests that cancel a write reach nobody, as when its process has exited.
func TestWritesThatTimeOutUnderATableLock(t *testing.T) {
	t.Parallel()
	server := pgtest.Any(t)
	eachDriver(t, server, func(t *testing.T, db *pgtest.DB) {
		const writers = 5
		host := drill.NewSwitch(t, server.Addr())
		var stores []lease.Store
		for range writers {
			store := newStore(t, db.At(host.Addr()))
			_, err := store.List(t.Context(), 0, 0, 1)
			require.NoError(t, err)
			stores = append(stores, store)
		}
		nobody := httptest.NewServer(nil)
		defer nobody.Close()
		host.Move(nobody.Listener.Addr().String())

		backup, err := db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		_, err = backup.ExecContext(t.Context(), "LOCK worker_node_lease IN SHARE MODE")
		require.NoError(t, err)
		var wg sync.WaitGroup
		for _, store := range stores {
			wg.Go(func() { assert.ErrorIs(t, create(briefly(t), store), context.DeadlineExceeded) })
		}
		wg.Wait()
		await(t, db, "NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')")
		require.NoError(t, backup.Commit())
		assert.Zero(t, db.Int("SELECT count(*) FROM worker_node_lease WHERE worker_id >= 0"))
	})
}

// whileBlocked runs call against a transaction that began with lock. Once call waits for
// it, the transaction runs then, and commits.
func whileBlocked(t *testing.T, db *pgtest.DB, lock, then string, call func() error) error {
	tx, err := db.Through(pgtest.PGX).BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = tx.ExecContext(t.Context(), lock)
	require.NoError(t, err)
	result := make(chan error, 1)
	go func() { result <- call() }()
	awaitSession(t, db, "wait_event_type = 'Lock'")
	_, err = tx.ExecContext(t.Context(), then)
	require.NoError(t, err)
	require.NoError(t, tx.Commit())
	return <-result
}
