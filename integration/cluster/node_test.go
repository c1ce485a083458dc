// Package cluster tests the MySQL assigners on more than one server: multi-primary
// clusters, and a primary with a replica behind a read/write splitter.
package cluster

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"log/slog"
	"net"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// A node is one server process on loopback. It ends with its test.
type node struct {
	*mysqltest.Local
	t     *testing.T
	admin *sql.DB
}

// newNodes prepares n servers of program, mysqld or mariadbd, with the same empty data.
func newNodes(t *testing.T, program string, n int) (nodes []*node) {
	for _, server := range mysqltest.Prepare(t, program, n) {
		n := &node{Local: server, t: t}
		n.admin = open(t, n.connector(""))
		nodes = append(nodes, n)
	}
	return nodes
}

func freeAddr(t *testing.T) string {
	addr, err := proc.FreeAddr()
	require.NoError(t, err)
	return addr
}

func (n *node) port() string {
	_, port, _ := net.SplitHostPort(n.Addr())
	return port
}

// start starts the server, and does not wait for it.
func (n *node) start(options ...string) {
	require.NoError(n.t, n.Start(append(options, "--server-id="+n.port())...))
}

func awaitStart(nodes []*node) {
	for _, n := range nodes {
		require.NoError(n.t, n.Await(n.Ready))
	}
}

func (n *node) connector(database string) driver.Connector {
	cfg := mysql.NewConfig()
	cfg.User, cfg.Net, cfg.Addr, cfg.DBName, cfg.Logger = "root", "tcp", n.Addr(), database, new(mysql.NopLogger)
	c, err := mysql.NewConnector(cfg)
	require.NoError(n.t, err)
	return c
}

func open(t *testing.T, c driver.Connector) *sql.DB {
	db := sql.OpenDB(c)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (n *node) run(statements ...string) {
	n.t.Helper()
	for _, s := range statements {
		_, err := n.admin.ExecContext(context.Background(), s)
		require.NoError(n.t, err, s)
	}
}

// await waits until a query gives want.
func (n *node) await(query, want string) {
	n.t.Helper()
	require.NoError(n.t, n.Await(func(ctx context.Context) error {
		var got string
		err := n.admin.QueryRowContext(ctx, query).Scan(&got)
		if err == nil && got != want {
			return fmt.Errorf("%s gives %q; want %q", query, got, want)
		}
		return err
	}))
}

// newStore makes a database for one kind of assigner on the first node, waits until all have
// it, and returns a connector to it for each node. Leases get no worker ID to spare.
func newStore(t *testing.T, nodes []*node, kind string) (connectors []driver.Connector) {
	name := testserver.ScratchName()
	nodes[0].run("CREATE DATABASE " + name)
	db, setups := open(t, nodes[0].connector(name)), "0"
	require.NoError(t, schema.Apply(t.Context(), db))
	if kind == "leased" {
		a, err := assigner.NewLeased(db, assigner.LeasedConfig{})
		require.NoError(t, err)
		require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: layout, Count: starters}))
		setups = "1"
	}
	for _, n := range nodes {
		n.await("SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = '"+name+"'", "2")
		n.await("SELECT COUNT(*) FROM "+name+".WORKER_NODE_LEASE", setups)
		connectors = append(connectors, n.connector(name))
	}
	return connectors
}
