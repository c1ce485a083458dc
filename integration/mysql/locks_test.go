package mysql_test

// Backups, failovers and other things that make a start wait.

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/worker"
)

// hold runs statements on a connection that keeps their locks until release or the test's end.
func hold(t *testing.T, db *mysqltest.DB, statements ...string) (release func()) {
	own := oneConnection(db)
	for _, statement := range statements {
		_, err := own.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
	return func() { _ = own.Close() }
}

// awaitIdle waits until the server has run the statements whose clients gave up.
func awaitIdle(t *testing.T, db *mysqltest.DB) {
	poll.Until(t, "the server is idle", func() bool {
		return db.Int("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND COMMAND <> 'Sleep'") == 1
	})
}

func TestWaitingForABackupSpendsNoWorkerIDs(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	server := mysqltest.New(t)
	for _, tt := range []struct {
		lock       string
		disposable bool // disposable starts wait too
	}{
		{"LOCK TABLES WORKER_NODE READ, WORKER_NODE_LEASE READ", true},
		{"LOCK TABLES WORKER_NODE READ LOCAL", true},
		{"LOCK TABLES WORKER_NODE_LEASE READ", false},
		{"FLUSH TABLES WITH READ LOCK", true},
	} {
		t.Run(tt.lock, func(t *testing.T) {
			db := newStore(t, &server.Server)
			starters := []worker.Assigner{newLeased(t, db, assigner.LeasedConfig{})}
			if tt.disposable {
				starters = append(starters, newDisposable(t, db.As("INSERT ON WORKER_NODE")))
			}
			assign(t, starters[0], request(4))

			release := hold(t, db, tt.lock)
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			var wg sync.WaitGroup
			for i := range 4 {
				wg.Go(func() {
					_, err := starters[i%len(starters)].Assign(ctx, request(4))
					assert.ErrorIs(t, err, context.DeadlineExceeded)
					assert.ErrorContains(t, err, "waiting for a write lock on table WORKER_NODE")
					assert.NotContains(t, fmt.Sprint(err), "server runs")
				})
			}
			wg.Wait()
			release()
			awaitIdle(t, db)
			assert.EqualValues(t, 2, assign(t, starters[0], request(4)).ID)
		})
	}
}

func TestARefusedLeaseInsertSpendsNoWorkerID(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	a := newLeased(t, db, assigner.LeasedConfig{})
	assign(t, a, request(4))
	user := db.As("SELECT, UPDATE ON WORKER_NODE_LEASE", "SELECT, INSERT ON WORKER_NODE")
	_, err := newLeased(t, user, assigner.LeasedConfig{}).Assign(t.Context(), request(4))
	require.ErrorContains(t, err, "GRANT")
	assert.EqualValues(t, 2, assign(t, a, request(4)).ID)
}

func TestATimeoutGetsNoGuess(t *testing.T) {
	t.Parallel()
	for name, lock := range map[string][]string{
		"a slow scan":  {"LOCK TABLES WORKER_NODE_LEASE WRITE"},
		"a locked row": {"START TRANSACTION", "SELECT * FROM WORKER_NODE_LEASE FOR UPDATE"},
	} {
		t.Run(name, func(t *testing.T) {
			db := newStore(t, mysqltest.Any(t))
			a := newLeased(t, db, assigner.LeasedConfig{})
			require.NoError(t, assign(t, a, request(4)).Lease.Release(t.Context(), time.Unix(1, 0)))
			hold(t, db, lock...)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := a.Assign(ctx, request(4))
			require.ErrorContains(t, err, "a statement did not finish in time")
			assert.NotContains(t, err.Error(), "DSN")
		})
	}
}

func TestALockedLeaseTableDoesNotStopADisposableStart(t *testing.T) {
	t.Parallel()
	db := newStore(t, mysqltest.Any(t))
	hold(t, db, "LOCK TABLES WORKER_NODE_LEASE WRITE")
	assert.EqualValues(t, 1, assign(t, newDisposable(t, db), request(20)).ID)
}

func TestStartsOutlastAMomentOfReadOnly(t *testing.T) {
	server := &mysqltest.Own(t).Server
	db, empty := newStore(t, server), server.NewDB(t)
	user, creator := db.As("SELECT, INSERT, UPDATE ON *"), empty.As("CREATE ON *")
	db.Run("SET GLOBAL read_only = 1")
	var wg sync.WaitGroup
	for _, a := range []worker.Assigner{newDisposable(t, user), newLeased(t, user, assigner.LeasedConfig{}), newLeased(t, db, assigner.LeasedConfig{})} {
		wg.Go(func() {
			_, err := a.Assign(t.Context(), request(20))
			assert.NoError(t, err)
		})
	}
	wg.Go(func() { assert.NoError(t, schema.Apply(t.Context(), creator.DB)) })
	time.Sleep(time.Second)
	db.Run("SET GLOBAL read_only = 0")
	wg.Wait()
}

// failFirstWrite makes a write fail whenever CALLS.N, which counts them, is 0. It stands in
// for a cluster or a proxy; package cluster runs real ones.
func failFirstWrite(db *mysqltest.DB, state string, number int) {
	db.Run("CREATE TABLE CALLS (N INT) ENGINE = MEMORY; INSERT INTO CALLS VALUES (0)") // not rolled back
	for i, event := range []string{"INSERT ON WORKER_NODE", "UPDATE ON WORKER_NODE_LEASE"} {
		db.Run(fmt.Sprintf(`CREATE TRIGGER FAIL_FIRST_%d BEFORE %s FOR EACH ROW BEGIN
			UPDATE CALLS SET N = N + 1;
			IF (SELECT N FROM CALLS) = 1 THEN SIGNAL SQLSTATE '%s' SET MYSQL_ERRNO = %d, MESSAGE_TEXT = 'Got error 149'; END IF;
		END`, i, event, state, number))
	}
}

func TestStartsOutlastTransientErrors(t *testing.T) {
	for number, state := range map[int]string{
		3101: "40000", 1180: "HY000", 1213: "40001", 1047: "08S01", 1205: "HY000", 1290: "HY000", 1836: "HY000", 1203: "42000", 9001: "HY000",
	} {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			db := newStore(t, &mysqltest.Own(t).Server)
			failFirstWrite(db, state, number)
			leased := newLeased(t, db, assigner.LeasedConfig{})
			for _, a := range []worker.Assigner{newDisposable(t, db), leased, leased} { // the last claims an old row
				db.Run("UPDATE CALLS SET N = 1;" + expireAll + "; UPDATE CALLS SET N = 0")
				assign(t, a, request(20))
				assert.EqualValues(t, 2, db.Int("SELECT N FROM CALLS"))
			}
		})
	}
}

// A cluster rolls back a write that reaches a node before the one that it follows.
func TestRenewalAndReleaseOutlastALostRace(t *testing.T) {
	for _, number := range []int{1213, 3101, 1180} {
		db := newStore(t, &mysqltest.Own(t).Server)
		held := assign(t, newLeased(t, db, assigner.LeasedConfig{}), request(20)).Lease
		failFirstWrite(db, "40001", number)
		_, err := held.Reserve(t.Context(), time.Now())
		require.NoError(t, err)
		db.Run("UPDATE CALLS SET N = 0")
		require.NoError(t, held.Release(t.Context(), time.Now()))
		assert.EqualValues(t, 2, db.Int("SELECT N FROM CALLS"))
		assert.Zero(t, db.Int("SELECT COUNT(TOKEN) FROM WORKER_NODE_LEASE"))
	}
}

// Under these settings a plain read in a transaction would lock every row that it saw.
func TestAPausedStarterLocksNoLease(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	held := assign(t, newLeased(t, db, assigner.LeasedConfig{}), request(4)).Lease
	isolation := "transaction_isolation"
	if isMariaDB(db) {
		isolation = "tx_isolation"
	}
	var pauses int
	strict := onEverySend(db.With(func(c *mysql.Config) {
		c.Params = map[string]string{"autocommit": "0", isolation: "'SERIALIZABLE'"}
	}), "COMMIT", func() {
		pauses++
		_, err := held.Reserve(t.Context(), time.Now())
		assert.NoError(t, err)
	})
	assign(t, newLeased(t, strict, assigner.LeasedConfig{}), request(4))
	assert.GreaterOrEqual(t, pauses, 2)
}
