package cluster

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestGroupReplication(t *testing.T) {
	nodes := groupReplication(t)
	testMultiPrimary(t, nodes, "group_replication_consistency")

	t.Run("a single primary gives an incarnation", func(t *testing.T) {
		store := newStore(t, nodes, "leased")
		require.Empty(t, incarnation(t, store[0]))
		nodes[0].run("SELECT group_replication_switch_to_single_primary_mode(@@server_uuid)")
		nodes[1].await("SELECT @@read_only", "1")
		assert.NotEmpty(t, incarnation(t, store[0]))
		assert.Empty(t, incarnation(t, store[1]), "a secondary")
	})
}

func TestGalera(t *testing.T) { testMultiPrimary(t, galera(t), "wsrep_sync_wait") }

func incarnation(t *testing.T, c driver.Connector) string {
	store, err := mysqlstore.New(open(t, c), mysqlstore.Config{})
	require.NoError(t, err)
	header, err := store.List(t.Context(), lease.LayoutID, lease.LayoutID, 1)
	require.NoError(t, err)
	return header[0].Incarnation
}

// readSetting is the session variable that makes a read wait for other nodes' writes.
func testMultiPrimary(t *testing.T, nodes []*node, readSetting string) {
	t.Run("a connection goes back as it came", func(t *testing.T) {
		db := open(t, newStore(t, nodes, "leased")[0])
		db.SetMaxOpenConns(1)
		session := func() (s string) {
			require.NoError(t, db.QueryRowContext(t.Context(), "SELECT CONCAT(CONNECTION_ID(), ' ', @@SESSION."+readSetting+")").Scan(&s))
			return s
		}
		before := session()
		a, err := assigners["leased"](db)
		require.NoError(t, err)
		_, err = a.Assign(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, before, session())
	})
	for name, newAssigner := range assigners {
		t.Run("starts/"+name, func(t *testing.T) {
			store := newStore(t, nodes, name)
			lag(t, nodes)
			race(t, spread(t, store), newAssigner, func() { awaitReleases(t, store) })
		})
	}
	t.Run("renewals", func(t *testing.T) {
		a, err := assigners["leased"](spread(t, newStore(t, nodes, "leased")))
		require.NoError(t, err)
		lag(t, nodes)
		renew(t, a)
	})
	t.Run("init closes the counter on every node", func(t *testing.T) {
		for _, c := range newStore(t, nodes, "leased") {
			a, err := assigner.NewDisposable(open(t, c), assigner.DisposableConfig{LeaseTable: "NO_LEASES"})
			require.NoError(t, err)
			_, err = a.Assign(t.Context(), request)
			require.ErrorContains(t, err, "`uidgen init` has set this database up")
		}
	})
}

// awaitReleases waits until every node shows every worker ID as free.
func awaitReleases(t *testing.T, nodes []driver.Connector) {
	for _, c := range nodes {
		db := open(t, c)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			var held int
			require.NoError(c, db.QueryRowContext(t.Context(), "SELECT COUNT(TOKEN) FROM WORKER_NODE_LEASE WHERE WORKER_ID >= 0").Scan(&held))
			assert.Zero(c, held, "leases are held after their release")
		}, 20*time.Second, 50*time.Millisecond)
	}
}

// spread returns a pool that keeps no connection, and opens each on the next node.
func spread(t *testing.T, nodes []driver.Connector) *sql.DB {
	db := open(t, &roundRobin{Connector: nodes[0], nodes: nodes})
	db.SetMaxIdleConns(0)
	return db
}

type roundRobin struct {
	driver.Connector
	nodes []driver.Connector
	turn  atomic.Int64
}

func (r *roundRobin) Connect(ctx context.Context) (driver.Conn, error) {
	return r.nodes[int(r.turn.Add(1))%len(r.nodes)].Connect(ctx)
}

// lag makes one node after another fall behind for a moment, until the test ends.
// Under the lock a node answers reads, but applies none of the others' writes.
func lag(t *testing.T, nodes []*node) {
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	wg.Go(func() {
		for ctx := context.Background(); t.Context().Err() == nil; time.Sleep(rand.N(300 * time.Millisecond)) {
			conn, err := nodes[rand.IntN(len(nodes))].admin.Conn(ctx)
			if !assert.NoError(t, err) {
				return
			}
			_, err = conn.ExecContext(ctx, "FLUSH TABLES WITH READ LOCK")
			assert.NoError(t, err)
			time.Sleep(rand.N(200 * time.Millisecond))
			_, err = conn.ExecContext(ctx, "UNLOCK TABLES")
			assert.NoError(t, err)
			assert.NoError(t, conn.Close())
		}
	})
}
