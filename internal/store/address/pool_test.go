package address

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listen serves each connection to a port on loopback, which it returns with its host.
func listen(t testing.TB, serve func(net.Conn)) string {
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer func() { _ = conn.Close() }()
				serve(conn)
			}()
		}
	}()
	return l.Addr().String()
}

func silent(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

// answerStartup is a PostgreSQL server without TLS that only answers the first message.
func answerStartup(conn net.Conn, answer func(params map[string]string) []pgproto3.BackendMessage) {
	b := pgproto3.NewBackend(conn, conn)
	first, _ := b.ReceiveStartupMessage()
	startup, ok := first.(*pgproto3.StartupMessage)
	if !ok {
		_, _ = conn.Write([]byte("N"))
		return
	}
	for _, m := range answer(startup.Parameters) {
		b.Send(m)
	}
	_ = b.Flush()
	_, _ = b.Receive()
}

func welcome(conn net.Conn) {
	answerStartup(conn, func(map[string]string) []pgproto3.BackendMessage {
		return []pgproto3.BackendMessage{new(pgproto3.AuthenticationOk), &pgproto3.ReadyForQuery{TxStatus: 'I'}}
	})
}

func TestAFileThatNamesAnotherStoreIsRefused(t *testing.T) {
	host, other := listen(t, func(net.Conn) {}), listen(t, func(net.Conn) { t.Error("the other store was dialled") })
	for _, scheme := range []string{"mysql", "postgres"} {
		first := scheme + "://blue.ref:pw@" + host + "/ids?x-lease-table=a"
		path := write(t, first)
		a, err := ReadFile(path)
		require.NoError(t, err)
		for change, moves := range map[[2]string]bool{
			{":pw", ":new"}: false, {"blue", "green"}: false, {"?", "?sslmode=require&x-lease-ttl=5m&"}: false,
			{host, other}: true, {"/ids", "/orders"}: true, {"table=a", "table=b"}: true, {first, "file:ids"}: true,
			{".ref", ".other"}: scheme == "postgres", {"?", "?search_path=b&"}: scheme == "postgres",
		} {
			require.NoError(t, os.WriteFile(path, []byte(strings.Replace(first, change[0], change[1], 1)), 0o600))
			_, err := a.db.Connect(t.Context())
			require.Error(t, err)
			assert.Equal(t, moves, strings.Contains(err.Error(), "another store"), "%s: %s: %v", scheme, change, err)
		}
	}
}

// A fakeConn is a connector too, whose connections are itself.
type fakeConn struct {
	driver.Conn
	driver.Connector
	name   string
	closed int
}

func (c *fakeConn) Connect(context.Context) (driver.Conn, error) { return c, nil }
func (c *fakeConn) Close() error                                 { c.closed++; return nil }

func TestConnectionsLastAThirdOfTheTTL(t *testing.T) {
	for options, want := range map[string]time.Duration{"": 20 * time.Second, "x-lease-ttl=6s": 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			a, err := Parse("mysql://db/ids?" + options)
			require.NoError(t, err)
			a.db.Connector, a.db.reread = new(fakeConn), func() (Address, error) { return a, nil }
			db, err := a.OpenDB()
			require.NoError(t, err)
			defer func() { _ = db.Close() }()

			require.NoError(t, db.PingContext(t.Context()))
			time.Sleep(want - time.Millisecond)
			require.NoError(t, db.PingContext(t.Context()))
			assert.Zero(t, db.Stats().MaxLifetimeClosed)
			time.Sleep(2 * time.Millisecond)
			require.NoError(t, db.PingContext(t.Context()))
			assert.EqualValues(t, 1, db.Stats().MaxLifetimeClosed)
		})
	}
}

func TestAHostNameWhoseFirstAddressIsSilent(t *testing.T) {
	a, err := Parse("postgres://app@db.example/ids")
	require.NoError(t, err)
	c, addrs := a.db.Connector.(postgresConnector), []string{listen(t, silent), listen(t, welcome)}
	c.cfg.LookupFunc = func(context.Context, string) ([]string, error) { return addrs, nil }
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	conn, err := c.Connect(ctx)
	require.NoError(t, err)
	assert.NoError(t, ctx.Err())
	assert.NoError(t, conn.Close())
}

func TestFirstToConnect(t *testing.T) {
	for targets, want := range map[string]string{
		"quick silent":        "quick after 0s",
		"refuses quick":       "quick after 0s",
		"silent silent quick": "quick after 2s",
		"slow silent":         "slow after 3s",
		"slow quick":          "quick after 3s", // it waits to close the other
		"refuses silent":      "refused\ncontext deadline exceeded after 5s",
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			start, slow := time.Now(), &fakeConn{name: "slow"}
			conn, err := firstToConnect(ctx, strings.Fields(targets), func(ctx context.Context, target string) (driver.Conn, error) {
				switch target {
				case "refuses":
					return nil, errors.New("refused")
				case "silent":
					<-ctx.Done()
					return nil, ctx.Err()
				case "slow":
					time.Sleep(3 * time.Second)
					return slow, nil
				}
				return &fakeConn{name: target}, nil
			})
			if err == nil {
				err = errors.New(conn.(*fakeConn).name)
			}
			assert.Equal(t, want, err.Error()+" after "+time.Since(start).String(), targets)
			assert.Equal(t, targets == "slow quick", slow.closed == 1, targets)
		})
	}
}
