package mysql_test

// What changes an incarnation, and what the counter does about a loss of data.

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func incarnationOf(t *testing.T, db *mysqltest.DB) string {
	header, err := openMySQLStore(t, db).List(t.Context(), lease.LayoutID, lease.LayoutID, 1)
	require.NoError(t, err)
	require.NotEmpty(t, header[0].Incarnation)
	return header[0].Incarnation
}

func TestTheIncarnation(t *testing.T) {
	t.Parallel()
	db := mysqltest.Any(t).NewDB(t)
	require.NoError(t, leasing(t, db).Init(t.Context(), lease.Setup{}))
	first := incarnationOf(t, db)
	db.Run(`CREATE TABLE copied LIKE WORKER_NODE_LEASE; INSERT INTO copied SELECT * FROM WORKER_NODE_LEASE;
		DROP TABLE WORKER_NODE_LEASE; RENAME TABLE copied TO WORKER_NODE_LEASE`)
	restored := incarnationOf(t, db)
	require.NotEqual(t, first, restored, "a restore that follows init at once")

	awaitNextSecond(t, db)
	db.Run("UPDATE WORKER_NODE_LEASE SET VERSION = VERSION + 1; ANALYZE TABLE WORKER_NODE_LEASE; FLUSH TABLES WORKER_NODE_LEASE")
	for name, client := range map[string]*mysqltest.DB{
		"few rights":  db.As("SELECT ON WORKER_NODE_LEASE"),
		"odd DSN":     db.With(dsns["odd DSN"]),
		"its charset": db.With(func(c *mysql.Config) { c.Collation = "latin1_swedish_ci" }),
		"its clock":   withClock(db, time.Hour),
	} {
		assert.Equal(t, restored, incarnationOf(t, client), name)
	}
}

// assertSkip checks that a start on the standard layout has skipped, from the worker ID before.
func assertSkip(t *testing.T, before, got int64) {
	t.Helper()
	left := standard.MaxID - before - 1
	assert.GreaterOrEqual(t, got-before-1, left/4096)
	assert.LessOrEqual(t, got-before-1, left/2048)
}

func TestADumpIsRestoredUnderTheClassicForm(t *testing.T) {
	testsize.LongOnly(t) // it needs mysqldump
	t.Parallel()
	db := newStore(t, &mysqltest.Own(t).Server)
	a := newDisposable(t, db.As("INSERT ON WORKER_NODE"))
	var ids idlog.Log
	borrow(t, a, &ids)
	restore := dump(t, db)
	for i := range 3 {
		draw(t, start(t, a, uid.CachedConfig{}), 100_000, &ids, fmt.Sprint("holder ", i))
	}
	awaitNextSecond(t, db)
	restore()
	for range 3 {
		borrow(t, a, &ids)
	}
	ids.Check(t)
}

func TestStartsThatRaceWithTheSkip(t *testing.T) {
	t.Parallel()
	for _, column := range []string{"BIGINT", "INT"} {
		db := newStore(t, mysqltest.Any(t))
		db.Run("ALTER TABLE WORKER_NODE MODIFY ID " + column + " NOT NULL AUTO_INCREMENT;" + javaInsert) // in use, with no marker yet
		a := newDisposable(t, db.As("INSERT ON WORKER_NODE"))
		workers := atOnce(t, 32, uid.Standard(), func(int) worker.Assigner { return a })
		first := slices.Min(workers)
		assertSkip(t, 1, first)
		assert.ElementsMatch(t, sequence(first, first+31), workers, "only one skips, and the others come after it")
		assert.EqualValues(t, 33, db.Int("SELECT COUNT(*) FROM WORKER_NODE WHERE ID > 0"))

		db.Run(javaInsert)
		assert.Equal(t, first+32, db.Int("SELECT MAX(ID) FROM WORKER_NODE WHERE HOST_NAME = 'java'"))
	}
}

func TestASkipKeepsTheCountersStep(t *testing.T) {
	db := newStore(t, mysqltest.Any(t)).WithParam("auto_increment_increment", "100")
	db.Run(javaInsert)
	var log strings.Builder
	req := standard
	req.Logger = slog.New(slog.NewTextHandler(&log, nil))
	id := assign(t, newDisposable(t, db), req).ID
	assert.Greater(t, id, int64(300))
	assert.EqualValues(t, 1, id%100)
	assert.Regexp(t, `^[^\n]*level=INFO [^\n]*has skipped[^\n]*\n$`, log.String())
}

// Such a column would take a marker for a request of the counter's next value.
func TestAnUnsignedCounterSpendsNothingOnMarkers(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	db.Run("ALTER TABLE WORKER_NODE MODIFY ID BIGINT UNSIGNED NOT NULL AUTO_INCREMENT")
	for want := range int64(3) {
		assert.Equal(t, want+1, assign(t, newDisposable(t, db), standard).ID)
	}
}

func TestAStarterThatFreezesWithTheMarkerStopsNoOther(t *testing.T) {
	t.Parallel()
	db := newStore(t, mysqltest.Any(t))
	db.Run(javaInsert)
	var other worker.Grant
	frozen := onSend(db, "SAVEPOINT", func() { other = assign(t, newDisposable(t, db), standard) }, func() {})
	after := assign(t, newDisposable(t, frozen), standard)
	assertSkip(t, 1, other.ID)
	assert.Equal(t, other.ID+1, after.ID)
}

func TestAHolderLooksAtItsRow(t *testing.T) {
	t.Parallel()
	for name, change := range dsns {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newStore(t, mysqltest.Any(t))
			pool := db.As("SELECT, INSERT ON WORKER_NODE").With(change)
			a, err := assigner.NewDisposable(pool.DB, assigner.DisposableConfig{Host: "java", Port: "8080"})
			require.NoError(t, err)
			var log strings.Builder
			var rollbacks int
			req := standard
			req.Logger, req.OnRollback = slog.New(slog.NewTextHandler(&log, nil)), func() { rollbacks++ }
			g := assign(t, a, req)
			assert.Equal(t, 20*time.Second, g.RenewEvery)
			require.NoError(t, g.Check(t.Context()))

			db.Run("DELETE FROM WORKER_NODE WHERE ID > 0") // housekeeping
			for range 2 {
				require.NoError(t, g.Check(t.Context()))
				assert.EqualValues(t, 1, db.Int("SELECT COUNT(*) FROM WORKER_NODE WHERE ID = 1"), "the row is written back")
			}
			assert.Empty(t, log.String())
			assert.Zero(t, rollbacks)

			// Another process with the same host and port has the row. The marker stays, so only the alarm can bring a skip.
			db.Run("UPDATE WORKER_NODE SET CREATED = CREATED + INTERVAL 7 SECOND WHERE ID = 1")
			require.ErrorIs(t, g.Check(t.Context()), worker.ErrDisplaced)
			assert.Equal(t, 1, rollbacks)
			assert.Regexp(t, `^[^\n]*level=ERROR [^\n]*has lost data[^\n]* worker=1\n$`, log.String())
			next := assign(t, a, standard)
			assertSkip(t, 1, next.ID)
			assert.Equal(t, next.ID+1, assign(t, a, standard).ID)

			require.NoError(t, pool.Close())
			err = next.Check(t.Context())
			assert.True(t, err != nil && !errors.Is(err, worker.ErrDisplaced), "on a closed pool: %v", err)
		})
	}
}

func TestAHolderMovesWhenJavaTakesItsWorkerID(t *testing.T) {
	t.Parallel()
	db := newStore(t, mysqltest.Any(t))
	a := newDisposable(t, db)
	hasty := worker.AssignerFunc(func(ctx context.Context, req worker.Request) (worker.Grant, error) {
		g, err := a.Assign(ctx, req)
		g.RenewEvery = 50 * time.Millisecond
		return g, err
	})
	assign(t, a, standard)
	restore := copyTables(t, db)
	g := start(t, hasty, uid.CachedConfig{})
	require.EqualValues(t, 2, g.Stats().Worker)
	restore()
	db.Run(javaInsert)

	poll.Until(t, "the holder has moved", func() bool { return g.Stats().Worker != 2 })
	assert.EqualValues(t, 1, g.Stats().StoreRollbacks)
	assertSkip(t, 2, g.Stats().Worker)
	id, err := g.Next()
	require.NoError(t, err)
	parts, err := g.Layout().Decompose(id)
	require.NoError(t, err)
	assert.Equal(t, g.Stats().Worker, parts.Worker, "the IDs that it had cached are gone")
}
