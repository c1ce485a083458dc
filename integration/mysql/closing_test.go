package mysql_test

// `uidgen init` closes the counter of disposable worker IDs.

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// javaInsert is what the Java library runs at a start.
const javaInsert = "INSERT INTO WORKER_NODE (HOST_NAME, PORT, TYPE, LAUNCH_DATE, MODIFIED, CREATED) VALUES ('java', '8080', 2, CURDATE(), NOW(), NOW())"

func requireClosed(t *testing.T, db *mysqltest.DB) {
	t.Helper()
	_, err := newDisposable(t, db.As("INSERT ON WORKER_NODE")).Assign(t.Context(), standard)
	require.ErrorContains(t, err, "`uidgen init` has set this database up")
	require.NotErrorIs(t, err, uid.ErrStore)
	if result, err := db.ExecContext(t.Context(), javaInsert); err == nil {
		id, err := result.LastInsertId()
		require.NoError(t, err)
		require.Greater(t, id, int64(1)<<62, "Java gets a worker ID that fits no layout")
	}
}

func TestInitClosesTheCounter(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ column, options string }{
		"BIGINT":          {"BIGINT", ""},
		"BIGINT UNSIGNED": {"BIGINT UNSIGNED", ""},
		"INT":             {"INT", ""},
		"INT UNSIGNED":    {"INT UNSIGNED", ""},
		"x-lease-table":   {"BIGINT", "?x-lease-table=order_ids"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newStore(t, mysqltest.Any(t))
			db.Run("ALTER TABLE WORKER_NODE MODIFY ID " + tt.column + " NOT NULL AUTO_INCREMENT")
			s := clitest.OnStore(t, db.URL()+tt.options)
			s.OK("init")
			requireClosed(t, db)
			assert.Empty(t, s.Run("init").Stderr)
			assert.Empty(t, s.Workers(), "the closing row is no worker")

			// With the setup gone, those rows are no sign that the counter was in use.
			db.Run("DROP TABLE IF EXISTS WORKER_NODE_LEASE, order_ids")
			s.OK("init")
		})
	}
}

func TestADisposableStartThatRacesWithInit(t *testing.T) {
	t.Parallel()
	for name, insertOnly := range map[string]func(*testing.T, *mysqltest.DB) (commit func() error){
		"ours": func(t *testing.T, db *mysqltest.DB) func() error {
			paused, resume, done := make(chan struct{}), make(chan struct{}), make(chan error)
			a := newDisposable(t, onSend(db, "COMMIT", func() { close(paused); <-resume }, func() {}))
			go func() {
				_, err := a.Assign(t.Context(), standard)
				done <- err
			}()
			<-paused
			return func() error { close(resume); return <-done }
		},
		"Java's": func(t *testing.T, db *mysqltest.DB) func() error {
			tx, err := db.BeginTx(t.Context(), nil)
			require.NoError(t, err)
			_, err = tx.ExecContext(t.Context(), javaInsert)
			require.NoError(t, err)
			return tx.Commit
		},
	} {
		// The start inserts after init's first check, and commits only once init has ended.
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newStore(t, mysqltest.Any(t))
			user := db.As("INSERT ON WORKER_NODE")
			var commit func() error
			racing := onSend(db, "'uidgen init', '1'", func() { commit = insertOnly(t, user) }, func() {})
			err := leasing(t, racing).Init(t.Context(), lease.Setup{})
			require.NoError(t, commit())
			require.ErrorIs(t, err, lease.ErrInUse)
		})
	}
}

func TestManyDisposableStartsRaceWithInit(t *testing.T) {
	t.Parallel()
	db := newStore(t, mysqltest.Any(t))
	a := newDisposable(t, db.As("INSERT ON WORKER_NODE"))
	var wg sync.WaitGroup
	granted := make(chan int64, 16)
	racing := onSend(db, "'uidgen init', '1'", func() {
		for range cap(granted) {
			wg.Go(func() {
				if g, err := a.Assign(t.Context(), standard); err == nil {
					granted <- g.ID
				}
			})
		}
	}, func() {})
	err := leasing(t, racing).Init(t.Context(), lease.Setup{})
	wg.Wait()
	assert.True(t, err != nil || len(granted) == 0, "init and %d starts have passed", len(granted))
}

func TestASetupWhoseCounterIsOpen(t *testing.T) {
	t.Parallel()
	db := setUpStore(t, mysqltest.Any(t), 4)
	a := newDisposable(t, db.As("INSERT ON WORKER_NODE", "SELECT ON WORKER_NODE_LEASE"))
	_, err := a.Assign(t.Context(), standard)
	require.ErrorContains(t, err, "`uidgen init` has set this database up")

	release := hold(t, db, "LOCK TABLES WORKER_NODE_LEASE WRITE")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err = a.Assign(ctx, standard)
	release()
	require.ErrorIs(t, err, uid.ErrStore, "it waits until it can see the setup")
	require.Zero(t, db.Int("SELECT COUNT(*) FROM WORKER_NODE"))

	assert.Contains(t, clitest.OnStore(t, db.As("SELECT, INSERT, UPDATE ON WORKER_NODE_LEASE").URL()).Run("init").Stderr, "could not close the counter")
	db.Run("DROP TABLE WORKER_NODE")
	clitest.OnStore(t, db.URL()).OK("init")
	requireClosed(t, db)
}

// The last release's manual gave a second layout a second lease table, and no counter of its own.
func TestASecondLeaseTableLeavesACounterInUseOpen(t *testing.T) {
	t.Parallel()
	db := setUpStore(t, mysqltest.Any(t), 4)
	db.Run("RENAME TABLE WORKER_NODE_LEASE TO order_ids")
	assign(t, newDisposable(t, db), standard)
	r := clitest.OnStore(t, db.URL()+"?x-lease-table=order_ids").Run("init")
	assert.Zero(t, r.Status)
	assert.Contains(t, r.Stderr, "x-table")
	assert.EqualValues(t, 2, assign(t, newDisposable(t, db), standard).ID)
}

func TestRecipeThatOpensTheCounter(t *testing.T) {
	t.Parallel()
	db := newStore(t, mysqltest.Any(t))
	require.NoError(t, newLeased(t, db, assigner.LeasedConfig{}).Init(t.Context(), lease.Setup{Layout: uid.Standard(), Count: 1024}))
	requireClosed(t, db)
	db.Run(doctest.Snippet(t, "docs/mysql.md", "AUTO_INCREMENT = "))
	assert.EqualValues(t, 1024, assign(t, newDisposable(t, db), worker.Request{MaxID: 2047}).ID) // too few to skip any
}
