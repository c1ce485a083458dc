// Package mysql_test tests the MySQL assigners on a real server, MySQL or MariaDB.
package mysql_test

import (
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestMain(m *testing.M) {
	fleet.Child(openFleetStore)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer mysqltest.Shutdown()
	defer clitest.Remove()
	m.Run()
}

// originalTable has the columns of Baidu's uid-generator, TIMESTAMP included.
const originalTable = `SET explicit_defaults_for_timestamp = 1;
CREATE TABLE WORKER_NODE (
  ID BIGINT NOT NULL AUTO_INCREMENT, HOST_NAME VARCHAR(64) NOT NULL, PORT VARCHAR(64) NOT NULL,
  TYPE INT NOT NULL, LAUNCH_DATE DATE NOT NULL, MODIFIED TIMESTAMP NOT NULL, CREATED TIMESTAMP NOT NULL,
  PRIMARY KEY (ID)
) ENGINE = InnoDB DEFAULT CHARSET = latin1`

// newStore returns a scratch database with the schema.
func newStore(t testing.TB, server *mysqltest.Server) *mysqltest.DB {
	t.Helper()
	db := server.NewDB(t)
	require.NoError(t, schema.Apply(t.Context(), db.DB))
	return db
}

// setUpStore returns a scratch database that leases count worker IDs, from 1 on, for [standard].
// As in the last release, its counter stays open.
func setUpStore(t testing.TB, server *mysqltest.Server, count int64) *mysqltest.DB {
	t.Helper()
	db := newStore(t, server)
	setUp(t, db, count)
	return db
}

func setUp(t testing.TB, db *mysqltest.DB, count int64) {
	t.Helper()
	a, err := lease.New(struct{ lease.Store }{openMySQLStore(t, db)}, lease.Config{})
	require.NoError(t, err)
	require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: uid.Standard(), FirstID: 1, Count: count}))
}

// bothKinds returns an assigner of each kind for a database of [setUpStore]. The disposable one
// is not shown the setup.
func bothKinds(t testing.TB, db *mysqltest.DB) []worker.Assigner {
	t.Helper()
	disposable, err := assigner.NewDisposable(db.DB, assigner.DisposableConfig{LeaseTable: "NO_LEASES"})
	require.NoError(t, err)
	return []worker.Assigner{disposable, leasing(t, db)}
}

// leasing returns an assigner of leases with the default config.
func leasing(t testing.TB, db *mysqltest.DB) *lease.Assigner {
	t.Helper()
	return newLeased(t, db, assigner.LeasedConfig{})
}

func newDisposable(t testing.TB, db *mysqltest.DB) *assigner.Disposable {
	t.Helper()
	a, err := assigner.NewDisposable(db.DB, assigner.DisposableConfig{})
	require.NoError(t, err)
	return a
}

func newLeased(t testing.TB, db *mysqltest.DB, cfg assigner.LeasedConfig) *lease.Assigner {
	t.Helper()
	a, err := assigner.NewLeased(db.DB, cfg)
	require.NoError(t, err)
	return a
}

// withWorkerBits returns Standard with another number of worker bits.
func withWorkerBits(n int) uid.Layout {
	l := uid.Standard()
	l.WorkerBits = n
	return l
}

var standard = request(20)

func request(workerBits int) worker.Request {
	return worker.Request{MaxID: 1<<workerBits - 1, Layout: withWorkerBits(workerBits).String()}
}

func assign(t testing.TB, a worker.Assigner, req worker.Request) worker.Grant {
	t.Helper()
	g, err := a.Assign(t.Context(), req)
	require.NoError(t, err)
	return g
}

func start(t testing.TB, a worker.Assigner, cfg uid.CachedConfig) *uid.CachedGenerator {
	t.Helper()
	g, err := uid.NewCached(t.Context(), a, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	return g
}

// draw takes n IDs and records them under a name.
func draw(t *testing.T, g uid.Generator, n int, into *idlog.Log, name string) {
	t.Helper()
	ids := make([]uid.ID, n)
	require.NoError(t, g.Fill(t.Context(), ids))
	into.Add(name, ids...)
}

// atOnce starts n generators together, and returns their worker IDs.
func atOnce(t *testing.T, n int, l uid.Layout, nth func(int) worker.Assigner) []int64 {
	t.Helper()
	var ids idlog.Log
	workers, gate := make([]int64, n), make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		a := nth(i)
		wg.Go(func() {
			<-gate
			g, err := uid.NewCached(t.Context(), a, uid.CachedConfig{Layout: l})
			if !assert.NoError(t, err) {
				return
			}
			t.Cleanup(func() { _ = g.Close() })
			workers[i] = g.Stats().Worker
			if batch := make([]uid.ID, 20_000); assert.NoError(t, g.Fill(t.Context(), batch)) {
				ids.Add(fmt.Sprint("generator ", i), batch...)
			}
		})
	}
	close(gate)
	wg.Wait()
	ids.Check(t)
	return workers
}

func sequence(first, last int64) (s []int64) {
	for n := first; n <= last; n++ {
		s = append(s, n)
	}
	return s
}
