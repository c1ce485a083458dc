package mysql_test

// Servers that know only part of MySQL. Neither TiDB nor Vitess runs in these tests: a real
// server stands in for each, behind a connection that spoils the words which they refuse.

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/schema"
)

// refusing returns a pool whose server does not know the words. The server itself gives
// the error: 1193 for a variable, 1305 for a function, and 1064 for syntax.
func refusing(db *mysqltest.DB, words ...string) *mysqltest.DB {
	return wrapping(db, func(conn net.Conn) net.Conn { return spoiler{conn, words} })
}

// A spoiler changes the last letter of each of its words, so a packet keeps its length.
type spoiler struct {
	net.Conn
	words []string
}

func (c spoiler) Write(p []byte) (int, error) {
	for _, word := range c.words {
		p = bytes.ReplaceAll(p, []byte(word), []byte(word[:len(word)-1]+"Q"))
	}
	return c.Conn.Write(p)
}

func TestServersThatKnowPartOfMySQL(t *testing.T) {
	for name, c := range map[string]struct {
		words            []string
		refused, because string
	}{
		"as TiDB":   {[]string{"UUID_SHORT"}, "SELECT UUID_SHORT()", "UUID_SHORQ"},
		"as Vitess": {[]string{"COMMIT AND"}, "COMMIT AND NO CHAIN NO RELEASE", "Error 1064"},
	} {
		t.Run(name, func(t *testing.T) {
			db := mysqltest.Any(t).NewDB(t)
			standIn, trips := countingRoundTrips(refusing(db, c.words...))
			_, err := standIn.ExecContext(t.Context(), c.refused)
			require.ErrorContains(t, err, c.because, "the stand-in")

			require.NoError(t, schema.Apply(t.Context(), standIn.DB))
			assert.EqualValues(t, 1, assign(t, newDisposable(t, standIn), standard).ID)
			setUp(t, standIn, 1)
			held := assign(t, leasing(t, standIn), standard).Lease

			trips.Store(0)
			until, err := held.Reserve(t.Context(), time.Now())
			require.NoError(t, err)
			assert.EqualValues(t, 4, trips.Load(), "round trips of a renewal")
			assert.Equal(t, until.UnixMilli(), db.Int("SELECT MAX(RESERVED_UNTIL_MS) FROM WORKER_NODE_LEASE"))

			require.NoError(t, held.Release(t.Context(), time.Now()))
			found, err := openMySQLStore(t, standIn).Survey(t.Context(), 10)
			require.NoError(t, err)
			assert.Len(t, found.Leases, 2)
		})
	}
}

// A rewriter replaces old with new in what it sends. It pads new, so a packet keeps its length.
type rewriter struct {
	net.Conn
	old, new string
}

func (c rewriter) Write(p []byte) (int, error) {
	return c.Conn.Write(bytes.ReplaceAll(p, []byte(c.old), fmt.Appendf(nil, "%-*s", len(c.old), c.new)))
}

// Vitess applies SET TRANSACTION to the session, where MySQL applies it to one transaction.
func TestTheIsolationLevelIsLeftAsItWas(t *testing.T) {
	const set = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
	db := setUpStore(t, mysqltest.Any(t), 16)
	variable := "transaction_isolation"
	if isMariaDB(db) {
		variable = "tx_isolation"
	}
	asVitess := wrapping(db, func(conn net.Conn) net.Conn {
		return rewriter{rewriter{conn, "transaction_isolation", variable}, set, "SET transaction_isolation='REPEATABLE-READ'"}
	})
	for name, pool := range map[string]*mysqltest.DB{"as Vitess": asVitess, "as it is": db} {
		for _, level := range []string{"READ-UNCOMMITTED", "READ-COMMITTED", "REPEATABLE-READ", "SERIALIZABLE"} {
			t.Run(name+"/"+level, func(t *testing.T) {
				shared := oneConnection(pool)
				_, err := shared.ExecContext(t.Context(), "SET SESSION "+variable+" = '"+level+"'")
				require.NoError(t, err)
				kept := func() bool { return shared.Int("SELECT @@"+variable+" = '"+level+"'") == 1 }

				for _, a := range bothKinds(t, shared) {
					assign(t, a, standard)
					assert.True(t, kept(), "after a start by %T", a)
				}
				_, err = openMySQLStore(t, shared).HighestDisposable(t.Context())
				require.NoError(t, err)
				assert.True(t, kept(), "after a look at the counter")

				_, err = shared.ExecContext(t.Context(), set)
				require.NoError(t, err)
				assert.Equal(t, pool == db || level == "REPEATABLE-READ", kept(), "the stand-in")
			})
		}
	}
}

// An Aurora reader has innodb_read_only on, and read_only off.
func TestAServerWhoseEngineIsReadOnlyIsRefused(t *testing.T) {
	t.Parallel()
	server := mysqltest.New(t)
	db, empty := setUpStore(t, &server.Server, 1), server.NewDB(t)
	server.Stop(syscall.SIGTERM)
	server.Restart(t, "--innodb-read-only")
	t.Cleanup(func() { // so that the databases can be dropped
		server.Kill()
		server.Restart(t)
	})
	require.Zero(t, db.Int("SELECT @@read_only"))

	var calls sync.WaitGroup // each retries for some seconds, in case of a failover
	for _, a := range bothKinds(t, db) {
		calls.Go(func() {
			_, err := a.Assign(t.Context(), standard)
			assert.ErrorContains(t, err, "the server is read-only")
		})
	}
	assert.ErrorContains(t, schema.Apply(t.Context(), empty.DB), "connect to the writable primary")
	calls.Wait()
}

func TestAVariableThatDecidesMustExist(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	for _, variable := range []string{"@@read_only", "@@innodb_flush_log_at_trx_commit"} {
		_, err := newDisposable(t, refusing(db, variable)).Assign(t.Context(), standard)
		assert.ErrorContains(t, err, "Error 1193")
	}
}

func TestLeasesWorkWithNoIncarnation(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	standIn := refusing(db, "UUID_SHORT")
	setUp(t, standIn, 4)
	var log strings.Builder
	a := newLeased(t, standIn, assigner.LeasedConfig{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for range 4 {
		assert.False(t, assign(t, a, standard).Spare)
	}
	assert.Regexp(t, `^[^\n]*does not show when it may have lost data[^\n]*\n$`, log.String())
}
