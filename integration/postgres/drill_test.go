package postgres

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/drill"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/internal/testsize"
)

func TestADumpIsRestored(t *testing.T) {
	t.Parallel()
	db := pgtest.Own(t).NewDB(t) // a container's may be newer than pg_dump
	drill.Mishap{Address: db.DSN(), Forgets: true, AwaitMove: testsize.Pick(false, true), Prepare: func() func() { return dump(t, db) }}.Run(t)
}

// The old primary goes on answering, and so the holders renew there until their pools reconnect.
func TestAStandbyThatLacksCommitsIsPromoted(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	primary := pgtest.New(t)
	db, standby, host := primary.Admin(t), primary.NewStandby(t), drill.NewSwitch(t, primary.Addr())
	drill.Mishap{Address: db.At(host.Addr()).DSN(), Forgets: true, Prepare: func() func() {
		promote := fallBehind(t, db, standby)
		return func() {
			promote()
			host.Move(standby.Addr())
		}
	}}.Run(t)
}

// fallBehind lets a standby catch up with its primary, and then stops its replication.
func fallBehind(t *testing.T, primary *pgtest.DB, standby *pgtest.Local) (promote func()) {
	replica := standby.Admin(t)
	await(t, replica, fmt.Sprintf("pg_last_wal_replay_lsn() >= '%s'", primary.Text("SELECT pg_current_wal_lsn()::text")))
	standby.Set(t, "primary_conninfo", "")
	await(t, replica, "NOT EXISTS (SELECT FROM pg_stat_wal_receiver)")
	return func() { require.Equal(t, "true", replica.Text("SELECT pg_promote()::text")) }
}

func TestTheServerStartsAgain(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	for name, sig := range map[string]syscall.Signal{"after a shutdown": syscall.SIGINT, "after a kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := pgtest.New(t)
			drill.Mishap{Address: server.Admin(t).DSN(), Prepare: func() func() {
				return func() {
					server.Stop(sig)
					server.Restart(t)
				}
			}}.Run(t)
		})
	}
}

func TestALostReplyAndThenSlowRoundTrips(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	server := pgtest.Any(t)
	proxy, direct := fleet.NewProxy(t, server.Addr()), withEmptyTable(t, server)
	cfg, err := pgx.ParseConfig(direct.At(proxy.Addr()).WithParam("sslmode", "disable").DSN())
	require.NoError(t, err)
	var armed atomic.Bool
	cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return &replyLoser{Conn: conn, armed: &armed, proxy: proxy}, err
	}
	db := stdlib.OpenDB(*cfg)
	t.Cleanup(func() { _ = db.Close() })
	a, err := postgres.New(db, postgres.Config{})
	require.NoError(t, err)

	direct.Run("CREATE TABLE writes (reserved bigint)")
	atCommit(direct, "INSERT INTO writes VALUES (NEW.reserved_until_ms)")
	drill.LostReply(t, a, func() {
		direct.Run("DELETE FROM writes")
		armed.Store(true)
	})
	assert.GreaterOrEqual(t, direct.Int("SELECT count(*) FROM writes"), int64(3), "the unanswered write arrived, and two renewals")
	proxy.Heal()
}

// A replyLoser drops the reply to the first UPDATE after it is armed, and slows all later ones.
type replyLoser struct {
	net.Conn
	armed *atomic.Bool
	proxy *fleet.Proxy
	deaf  atomic.Bool
}

func (c *replyLoser) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("UPDATE ONLY")) && c.armed.Swap(false) {
		c.deaf.Store(true)
		c.proxy.Delay(450*time.Millisecond, 0)
	}
	return c.Conn.Write(p)
}

func (c *replyLoser) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.deaf.Load() {
			return n, err
		}
	}
}

func TestACallerOutlastsADeadConnection(t *testing.T) {
	t.Parallel()
	server := pgtest.Any(t)
	for _, driver := range drivers {
		t.Run(driver, func(t *testing.T) {
			proxy := fleet.NewProxy(t, server.Addr())
			drill.Thaw(t, newAssigner(t, server.NewDB(t).Through(driver).At(proxy.Addr()), postgres.Config{}), proxy.Silence)
		})
	}
}

func TestAStartPassesOverALockedRow(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		t.Parallel()
		drill.LockedRecord(t, newAssigner(t, db, postgres.Config{}), func(id int64) {
			tx, err := db.BeginTx(t.Context(), nil)
			require.NoError(t, err)
			_, err = tx.ExecContext(t.Context(), "SELECT FROM worker_node_lease WHERE worker_id = $1 FOR UPDATE", id)
			require.NoError(t, err)
		})
	})
}
