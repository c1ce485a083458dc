package mysql_test

// Backups, failovers and other things that make a start wait.

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/schema"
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

func TestABackupsLock(t *testing.T) {
	t.Parallel()
	for _, lock := range []string{
		"LOCK TABLES WORKER_NODE READ, WORKER_NODE_LEASE READ",
		"LOCK TABLES WORKER_NODE WRITE, WORKER_NODE_LEASE WRITE",
		"FLUSH TABLES WITH READ LOCK",
	} {
		t.Run(lock, func(t *testing.T) {
			t.Parallel()
			server := mysqltest.Any(t)
			if strings.HasPrefix(lock, "FLUSH") { // it stops the whole server
				testsize.LongOnly(t)
				server = &mysqltest.New(t).Server
			}
			db := setUpStore(t, server, 4)
			user := db.As("SELECT, INSERT, UPDATE ON *")
			held := assign(t, leasing(t, user), standard).Lease
			kinds := bothKinds(t, user)

			// Each call's time ends while it is waiting for the lock, and after the server has first given up.
			release := hold(t, db, lock)
			ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
			defer cancel()
			var wg sync.WaitGroup
			for i := range 4 {
				wg.Go(func() {
					_, err := kinds[i%2].Assign(ctx, standard)
					assert.ErrorIs(t, err, context.DeadlineExceeded)
					assert.NotContains(t, fmt.Sprint(err), "server runs")
				})
			}
			_, err := held.Reserve(ctx, time.Now())
			require.ErrorContains(t, err, "a backup or an open transaction holds a lock")
			wg.Wait()
			awaitIdle(t, db) // no abandoned statement keeps its connection until the lock ends
			release()

			assert.EqualValues(t, 1, assign(t, kinds[0], standard).ID, "no worker ID was spent")
			for range 3 {
				assign(t, kinds[1], standard) // no claim has landed afterwards
			}
		})
	}
}

func TestATimeoutGetsNoGuess(t *testing.T) {
	t.Parallel()
	db := setUpStore(t, mysqltest.Any(t), 1)
	a := leasing(t, db)
	require.NoError(t, assign(t, a, standard).Lease.Release(t.Context(), time.Unix(1, 0)))
	hold(t, db, "START TRANSACTION", "SELECT * FROM WORKER_NODE_LEASE FOR UPDATE")
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := a.Assign(ctx, standard)
	require.ErrorContains(t, err, "a statement did not finish in time")
	assert.NotContains(t, err.Error(), "server runs")
}

func TestStartsOutlastAMomentOfReadOnly(t *testing.T) {
	server := &mysqltest.Own(t).Server
	db, empty := setUpStore(t, server, 2), server.NewDB(t)
	user, creator := db.As("SELECT, INSERT, UPDATE ON *"), empty.As("CREATE ON *")
	db.Run("SET GLOBAL read_only = 1")
	var wg sync.WaitGroup
	for _, a := range append(bothKinds(t, user), leasing(t, db)) {
		wg.Go(func() {
			_, err := a.Assign(t.Context(), standard)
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
			db := setUpStore(t, &mysqltest.Own(t).Server, 1)
			assign(t, leasing(t, db), standard) // so that the next claim is an UPDATE
			failFirstWrite(db, state, number)
			for _, a := range bothKinds(t, db) {
				db.Run("UPDATE CALLS SET N = 1;" + expireAll + "; UPDATE CALLS SET N = 0")
				assign(t, a, standard)
				assert.Greater(t, db.Int("SELECT N FROM CALLS"), int64(1))
			}
		})
	}
}

// A cluster rolls back a write that reaches a node before the one that it follows.
func TestRenewalAndReleaseOutlastALostRace(t *testing.T) {
	for _, number := range []int{1213, 3101, 1180} {
		db := setUpStore(t, &mysqltest.Own(t).Server, 1)
		held := assign(t, leasing(t, db), standard).Lease
		failFirstWrite(db, "40001", number)
		_, err := held.Reserve(t.Context(), time.Now())
		require.NoError(t, err)
		db.Run("UPDATE CALLS SET N = 0")
		require.NoError(t, held.Release(t.Context(), time.Now()))
		assert.EqualValues(t, 2, db.Int("SELECT N FROM CALLS"))
		assert.Zero(t, db.Int("SELECT COUNT(TOKEN) FROM WORKER_NODE_LEASE WHERE WORKER_ID > 0"))
	}
}

// Under these settings a plain read in a transaction would lock every row that it saw.
func TestAPausedStarterLocksNoLease(t *testing.T) {
	db := setUpStore(t, mysqltest.Any(t), 2)
	held := assign(t, leasing(t, db), standard).Lease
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
	assign(t, leasing(t, strict), standard)
	assert.GreaterOrEqual(t, pauses, 2)
}
