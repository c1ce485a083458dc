package mysql_test

import (
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

const expireAll = "UPDATE WORKER_NODE_LEASE SET EXPIRES_AT = UTC_TIMESTAMP(6) - INTERVAL 1 SECOND"

// dsns are the driver's defaults, and every option that could change a result.
var dsns = map[string]func(*mysql.Config){
	"plain": func(*mysql.Config) {},
	"odd DSN": func(c *mysql.Config) {
		c.ClientFoundRows, c.ParseTime, c.InterpolateParams, c.ColumnsWithAlias = true, true, true, true
		c.Params = map[string]string{"autocommit": "0", "time_zone": "'+08:00'", "completion_type": "'CHAIN'", "sql_mode": "'ANSI,TRADITIONAL'"}
	},
}

func TestLeaseRules(t *testing.T) {
	for name, change := range dsns {
		t.Run(name, func(t *testing.T) {
			db := setUpStore(t, mysqltest.Any(t), 1)
			user := db.As("SELECT, INSERT, UPDATE ON WORKER_NODE_LEASE").With(change)
			a := leasing(t, user)
			stored := func() time.Time {
				return time.UnixMilli(db.Int("SELECT RESERVED_UNTIL_MS FROM WORKER_NODE_LEASE WHERE WORKER_ID = 1")).UTC()
			}
			now := time.Now()

			first := assign(t, a, standard).Lease
			until, err := first.Reserve(t.Context(), now.Add(time.Hour))
			require.NoError(t, err)
			assert.WithinDuration(t, now.Add(time.Hour+time.Minute), until, time.Millisecond)
			_, err = first.Reserve(t.Context(), now)
			require.NoError(t, err)
			assert.Equal(t, until, stored(), "a reservation never shrinks")
			_, err = a.Assign(t.Context(), standard)
			require.ErrorIs(t, err, worker.ErrExhausted)

			db.Run(expireAll)
			second := assign(t, a, standard).Lease
			assert.Equal(t, until, second.Start(), "the successor starts above the reservation")
			_, err = first.Reserve(t.Context(), now.Add(2*time.Hour))
			require.ErrorIs(t, err, worker.ErrLeaseLost)
			require.NoError(t, first.Release(t.Context(), now))
			assert.Equal(t, until, stored(), "the old token changes nothing")

			_, err = second.Reserve(t.Context(), until)
			require.NoError(t, err)
			require.NoError(t, second.Release(t.Context(), now))
			assert.Equal(t, until, stored(), "a release keeps the inherited reservation")
			_, err = second.Reserve(t.Context(), until)
			require.ErrorIs(t, err, worker.ErrLeaseLost)
		})
	}
}

func TestHolderRecoversFromALostLease(t *testing.T) {
	db := setUpStore(t, mysqltest.Any(t), 1)
	a := leasing(t, db)
	var ids idlog.Log
	paused := start(t, a, uid.CachedConfig{MaxLead: time.Hour})
	draw(t, paused, 100, &ids, "paused")

	db.Run(expireAll)
	successor := start(t, a, uid.CachedConfig{MaxLead: time.Hour})
	draw(t, successor, 2_000_000, &ids, "successor")
	draw(t, paused, 100_000, &ids, "paused") // buffered and reserved
	require.NoError(t, successor.Close())
	draw(t, paused, 2_000_000, &ids, "paused")

	ids.Check(t)
	assert.EqualValues(t, 1, paused.Stats().LeasesLost)
}

func TestLeased64AtOnce(t *testing.T) {
	db := setUpStore(t, mysqltest.Any(t), 64)
	each := func(int) worker.Assigner { return leasing(t, db) }
	assert.ElementsMatch(t, sequence(1, 64), atOnce(t, 64, uid.Standard(), each), "on an empty store")
	db.Run("UPDATE WORKER_NODE_LEASE SET TOKEN = NULL, RESERVED_UNTIL_MS = 0 WHERE WORKER_ID > 0")
	assert.ElementsMatch(t, sequence(1, 64), atOnce(t, 64, uid.Standard(), each), "on 64 free rows")
}

func TestSurveyUnderAnyDSN(t *testing.T) {
	for name, change := range dsns {
		t.Run(name, func(t *testing.T) {
			db := setUpStore(t, mysqltest.Any(t), 1).With(change)
			assign(t, newLeased(t, db, assigner.LeasedConfig{Host: "web", Port: "80"}), standard)
			for range 2 { // the first has the number of a lease, as an older release's leases had
				assign(t, bothKinds(t, db)[0], standard)
			}

			found, err := openMySQLStore(t, db).Survey(t.Context(), 5)
			require.NoError(t, err)
			require.Len(t, found.Leases, 2)
			assert.Equal(t, "web:80", found.Leases[1].Host+":"+found.Leases[1].Port)
			assert.WithinDuration(t, time.Now().Add(time.Minute), found.Leases[1].Expires, 30*time.Second)
			require.Len(t, found.Disposable, 1)
			assert.WithinDuration(t, time.Now(), time.UnixMilli(found.Disposable[0].StartedMs), 30*time.Second)
		})
	}
}

func TestSurveyWithATableMissing(t *testing.T) {
	for table, left := range map[string][2]int{"WORKER_NODE": {2, 0}, "WORKER_NODE_LEASE": {0, 1}} {
		db := setUpStore(t, mysqltest.Any(t), 1)
		for _, a := range bothKinds(t, db) {
			assign(t, a, standard)
		}
		db.Run("DROP TABLE " + table)
		found, err := openMySQLStore(t, db).Survey(t.Context(), 5)
		require.NoError(t, err)
		assert.Equal(t, left, [2]int{len(found.Leases), len(found.Disposable)})

		db.Run("DROP TABLE IF EXISTS WORKER_NODE, WORKER_NODE_LEASE")
		_, err = openMySQLStore(t, db).Survey(t.Context(), 5)
		require.ErrorContains(t, err, "`uidgen init`")
	}
}
