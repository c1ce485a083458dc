package mysql_test

// What starts and renewals cost on MySQL. Each benchmark is one whole scenario, so run
// them with -benchtime 1x. A start that fails fails its benchmark.

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/storebench"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// rowsRead returns how many rows the server has asked of its storage engines.
func rowsRead(b *testing.B, db *mysqltest.DB) int64 { return statusSum(b, db, `Handler\_read\_%`) }

// statusSum adds up the server's counters whose names are like the pattern.
func statusSum(b *testing.B, db *mysqltest.DB, pattern string) (sum int64) {
	rows, err := db.QueryContext(b.Context(), "SHOW GLOBAL STATUS LIKE '"+pattern+"'")
	require.NoError(b, err)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var name string
		var n int64
		require.NoError(b, rows.Scan(&name, &n))
		sum += n
	}
	require.NoError(b, rows.Err())
	return sum
}

// startTogether starts n generators at once, each with a pool of its own, and returns the
// time for all and the rows read for each. It then draws an ID from each and stops them cleanly.
func startTogether(b *testing.B, db *mysqltest.DB, n int, open func(*mysqltest.DB) worker.Assigner) (seconds, rows float64) {
	pools, generators := make([]*mysqltest.DB, n), make([]*uid.CachedGenerator, n)
	gate := make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		pools[i] = db.With(func(*mysql.Config) {})
		a := open(pools[i])
		wg.Go(func() {
			<-gate
			var err error
			generators[i], err = uid.NewCached(b.Context(), a, uid.CachedConfig{})
			assert.NoError(b, err)
		})
	}
	before, began := rowsRead(b, db), time.Now()
	close(gate)
	wg.Wait()
	seconds, rows = time.Since(began).Seconds(), float64(rowsRead(b, db)-before)/float64(n)

	workers := map[int64]bool{}
	for i, g := range generators {
		if g != nil {
			workers[g.Stats().Worker] = true
			_, err := g.Next()
			assert.NoError(b, err)
			assert.NoError(b, g.Close())
		}
		assert.NoError(b, pools[i].Close())
	}
	require.Equal(b, n, len(workers), "distinct worker IDs")
	return seconds, rows
}

func BenchmarkMySQL(b *testing.B) {
	storebench.Run(b, func(t testing.TB) storebench.Store {
		db := newStore(t, &mysqltest.Own(t).Server)
		return storebench.Store{
			Open:   func() *lease.Assigner { return leasing(t, db.With(func(*mysql.Config) {})) },
			Writes: func() int64 { return db.Int("SELECT SUM(VERSION) FROM WORKER_NODE_LEASE") },
		}
	})
}

func BenchmarkMySQLOpen(b *testing.B) { storebench.Open(b, mysqltest.Own(b).NewDB(b).URL()) }

func BenchmarkMySQLRestart1000(b *testing.B) {
	server := &mysqltest.Own(b).Server
	b.Run("leased", func(b *testing.B) {
		restart(b, setUpStore(b, server, 1024), func(db *mysqltest.DB) worker.Assigner { return leasing(b, db) })
	})
	b.Run("disposable", func(b *testing.B) {
		restart(b, newStore(b, server), func(db *mysqltest.DB) worker.Assigner { return newDisposable(b, db) })
	})
}

func restart(b *testing.B, db *mysqltest.DB, open func(*mysqltest.DB) worker.Assigner) {
	const rounds = 5
	startTogether(b, db, 1000, open)
	var seconds, rows float64
	before := statusSum(b, db, "Com_update")
	for range rounds {
		time.Sleep(time.Second) // until the ticks of the last holders have passed
		took, read := startTogether(b, db, 1000, open)
		seconds, rows = seconds+took, rows+read
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds/rounds, "s-for-all")
	b.ReportMetric(rows/rounds, "rows/start")
	b.ReportMetric(float64(statusSum(b, db, "Com_update")-before)/1000/rounds, "updates/restart")
}

func BenchmarkMySQLStart50Among100000(b *testing.B) {
	for i, token := range []string{"NULL", "'holder'"} {
		b.Run([]string{"free", "held"}[i], func(b *testing.B) {
			db := setUpStore(b, &mysqltest.Own(b).Server, 200_200)
			db.Run(fmt.Sprintf(`CREATE TABLE D (N INT PRIMARY KEY); INSERT INTO D VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
				INSERT INTO WORKER_NODE_LEASE
				SELECT 1 + a.N + 10*b.N + 100*c.N + 1000*d.N + 10000*e.N, '%s', %s, UTC_TIMESTAMP() + INTERVAL 1 HOUR, 1, 1, 'host', '8080'
				FROM D a, D b, D c, D d, D e ORDER BY 1`, uid.Standard(), token))
			seconds, rows := startTogether(b, db, 50, func(db *mysqltest.DB) worker.Assigner { return leasing(b, db) })
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(seconds, "s-for-all")
			b.ReportMetric(rows, "rows/start")
		})
	}
}

func BenchmarkMySQLRoundTrips(b *testing.B) {
	trips, _ := costOfRenewal(b, 100)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(trips, "round-trips/renewal")
}
