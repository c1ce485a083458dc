package mysql_test

// The lease table as a lease.Store.

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

// A deletableStore lets leasetest delete a row, as an operator might.
type deletableStore struct {
	*mysqlstore.Store
	admin *mysqltest.DB
}

func (s deletableStore) Delete(ctx context.Context, id int64) error {
	_, err := s.admin.ExecContext(ctx, "DELETE FROM WORKER_NODE_LEASE WHERE WORKER_ID = ?", id)
	return err
}

func openMySQLStore(t testing.TB, db *mysqltest.DB) *mysqlstore.Store {
	store, err := mysqlstore.New(db.DB, mysqlstore.Config{})
	require.NoError(t, err)
	return store
}

func TestMySQLStoreKeepsTheRules(t *testing.T) {
	t.Parallel()
	for name, change := range dsns {
		t.Run(name, func(t *testing.T) {
			db := newStore(t, mysqltest.Any(t))
			require.NoError(t, leasetest.TestStore(t.Context(), deletableStore{openMySQLStore(t, db.With(change)), db}))
		})
	}
}

// A restored dump or an edit by hand can change a row and leave VERSION as it was read.
func TestSwapSeesAChangeToAnyColumnThatMatters(t *testing.T) {
	for _, edit := range []string{"VERSION = 2", "TOKEN = 'other'", "TOKEN = 'MINE'", "TOKEN = NULL", "RESERVED_UNTIL_MS = 9"} {
		t.Run(edit, func(t *testing.T) {
			db := newStore(t, mysqltest.Any(t))
			store, r := openMySQLStore(t, db), lease.Record{ID: 1, Layout: "any", Token: "mine", ReservedUntilMs: 5}
			var err error
			r.Version, err = store.Swap(t.Context(), lease.Record{ID: 1}, r, time.Minute)
			require.NoError(t, err)
			db.Run("UPDATE WORKER_NODE_LEASE SET " + edit)
			_, err = store.Swap(t.Context(), r, r, time.Minute)
			require.ErrorIs(t, err, lease.ErrConflict)
		})
	}
}

func TestAReservationRaisedByHandIsKeptAndEndsTheLease(t *testing.T) {
	db := setUpStore(t, mysqltest.Any(t), 1)
	held := assign(t, leasing(t, db), standard).Lease
	db.Run("UPDATE WORKER_NODE_LEASE SET RESERVED_UNTIL_MS = 4102444800000 WHERE WORKER_ID = 1")
	_, err := held.Reserve(t.Context(), time.Now())
	require.ErrorIs(t, err, worker.ErrLeaseLost)
	assert.EqualValues(t, 4102444800000, db.Int("SELECT RESERVED_UNTIL_MS FROM WORKER_NODE_LEASE WHERE WORKER_ID = 1"))
}

func TestADeletedRowIsWrittenBack(t *testing.T) {
	db := setUpStore(t, mysqltest.Any(t), 1)
	held := assign(t, leasing(t, db), standard).Lease
	db.Run("DELETE FROM WORKER_NODE_LEASE WHERE WORKER_ID = 1")
	until, err := held.Reserve(t.Context(), time.Now())
	require.NoError(t, err)
	assert.Equal(t, until.UnixMilli(), db.Int("SELECT RESERVED_UNTIL_MS FROM WORKER_NODE_LEASE WHERE WORKER_ID = 1 AND TOKEN IS NOT NULL"))
	assert.Greater(t, db.Int("SELECT RESERVED_UNTIL_MS FROM WORKER_NODE_LEASE WHERE WORKER_ID = -1"), until.UnixMilli(), "the floor")
}

func TestLeaseTableMustBeInnoDB(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	db.Run("ALTER TABLE WORKER_NODE_LEASE ENGINE = MEMORY")
	_, err := leasing(t, db).Assign(t.Context(), standard)
	require.ErrorContains(t, err, "ALTER TABLE WORKER_NODE_LEASE ENGINE = InnoDB")
}

func TestRenewalTakesFourRoundTripsAndOneWrite(t *testing.T) {
	trips, writes := costOfRenewal(t, 10)
	assert.LessOrEqual(t, trips, 4.0)
	assert.EqualValues(t, 1, writes)
}

// costOfRenewal returns the mean round trips and writes of n renewals, under a plain DSN.
func costOfRenewal(t testing.TB, n int) (trips, writes float64) {
	db := setUpStore(t, mysqltest.Any(t), 1)
	counted, count := countingRoundTrips(db)
	held := assign(t, leasing(t, counted), standard).Lease
	const versions = "SELECT SUM(VERSION) FROM WORKER_NODE_LEASE"
	before := db.Int(versions)
	count.Store(0)
	for range n {
		_, err := held.Reserve(t.Context(), time.Now())
		require.NoError(t, err)
	}
	return float64(count.Load()) / float64(n), float64(db.Int(versions)-before) / float64(n)
}

func TestLeaseTableNeedsAKeyOnTheWorkerID(t *testing.T) {
	db := setUpStore(t, mysqltest.Any(t), 1)
	db.Run("CREATE TABLE copied AS SELECT * FROM WORKER_NODE_LEASE")
	a := newLeased(t, db, assigner.LeasedConfig{LeaseTable: "copied"})
	for _, change := range []string{"ADD KEY (WORKER_ID)", "ADD PRIMARY KEY (WORKER_ID, VERSION)", "ADD UNIQUE (WORKER_ID)"} {
		_, err := a.Assign(t.Context(), standard)
		require.ErrorContains(t, err, "add PRIMARY KEY (WORKER_ID)", "before %s", change)
		db.Run("ALTER TABLE copied " + change)
	}
	assign(t, a, standard)
}
