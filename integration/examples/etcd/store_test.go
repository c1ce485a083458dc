package etcd_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/uidgen/uidgen/examples/etcd"
	"github.com/uidgen/uidgen/integration/internal/etcdtest"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/storebench"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

func TestMain(m *testing.M) {
	fleet.Child(openFleetStore)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

const (
	prefix   = "/uidgen/"
	firstKey = prefix + "0000000000000000000"
)

var request = worker.Request{Layout: uid.Standard().String()}

func connect(t testing.TB, cfg clientv3.Config) etcd.Store {
	t.Helper()
	cfg.Logger = zap.NewNop()
	client, err := clientv3.New(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return etcd.Store{KV: client, Prefix: prefix}
}

func open(t testing.TB, c etcdtest.Cluster) etcd.Store {
	return connect(t, clientv3.Config{Endpoints: c.Addrs()})
}

func newAssigner(t testing.TB, s etcd.Store, cfg lease.Config) *lease.Assigner {
	t.Helper()
	a, err := lease.New(s, cfg)
	require.NoError(t, err)
	return a
}

// setUp returns an assigner of s, which it gives one worker ID.
func setUp(t testing.TB, s etcd.Store) *lease.Assigner {
	t.Helper()
	a := newAssigner(t, s, lease.Config{})
	require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: uid.Standard(), Count: 1}))
	return a
}

func get(t testing.TB, s etcd.Store, key string) *clientv3.GetResponse {
	t.Helper()
	resp, err := s.KV.Get(t.Context(), key)
	require.NoError(t, err)
	return resp
}

// A deleting store lets leasetest delete a record.
type deleting struct{ etcd.Store }

func (d deleting) Delete(ctx context.Context, id int64) error {
	_, err := d.KV.Delete(ctx, fmt.Sprintf("%s%019d", d.Prefix, id))
	return err
}

func TestStoreKeepsTheRules(t *testing.T) {
	require.NoError(t, leasetest.TestStore(t.Context(), deleting{open(t, etcdtest.Start(t, 1))}))
}

func TestAReusedRevisionIsNoMatch(t *testing.T) {
	c := etcdtest.Start(t, 1)
	s := open(t, c)
	swap := func(old lease.Record, token string) (r lease.Record, err error) {
		r.Token = token
		r.Version, err = s.Swap(t.Context(), old, r, time.Minute)
		return r, err
	}
	free, err := swap(lease.Record{}, "")
	require.NoError(t, err)
	restore := c[0].Snapshot(t)
	forgotten, err := swap(free, "A")
	require.NoError(t, err)
	revision := get(t, s, firstKey).Kvs[0].ModRevision

	restore()
	s = open(t, c)
	_, err = swap(free, "B")
	require.NoError(t, err)
	require.Equal(t, revision, get(t, s, firstKey).Kvs[0].ModRevision, "the revision should come again")
	_, err = swap(forgotten, "A")
	require.ErrorIs(t, err, lease.ErrConflict)
}

func TestRecoveryFromASnapshot(t *testing.T) {
	c := etcdtest.Start(t, 1)
	run := func(log *idlog.Log, name string) (highest uid.ID) {
		g, err := uid.NewCached(t.Context(), newAssigner(t, open(t, c), lease.Config{}), uid.CachedConfig{MaxLead: time.Hour})
		require.NoError(t, err)
		ids := make([]uid.ID, 5_000_000) // borrows ten minutes
		require.NoError(t, g.Fill(t.Context(), ids))
		log.Add(name, ids...)
		require.NoError(t, g.Close())
		return ids[len(ids)-1]
	}
	setUp(t, open(t, c))
	restore := c[0].Snapshot(t)

	var careless, careful idlog.Log
	run(&careless, "before")
	restore()
	run(&careless, "after")
	duplicates, _ := careless.Audit()
	require.Positive(t, duplicates, "without Recover, a restore should repeat IDs")

	restore()
	highest := run(&careful, "before")
	restore()
	require.NoError(t, newAssigner(t, open(t, c), lease.Config{}).Recover(t.Context(), lease.Recovery{Setup: lease.Setup{After: highest}}))
	run(&careful, "after")
	careful.Check(t)
}

func TestABadValueIsNamed(t *testing.T) {
	s := open(t, etcdtest.Start(t, 1))
	a := setUp(t, s)
	for _, value := range []string{
		"", "null", "leader-7", `{"format":1,"id":0}`, `{"format":2,"id":0,"reservedUntilMs":5}`, `{"format":1,"id":3,"reservedUntilMs":5}`,
	} {
		_, err := s.KV.Put(t.Context(), firstKey, value)
		require.NoError(t, err)
		_, err = a.Assign(t.Context(), request)
		require.ErrorContains(t, err, firstKey, value)
	}
}

func TestTheRightToItsPrefixIsEnough(t *testing.T) {
	c := etcdtest.Start(t, 1, "--bcrypt-cost=4")
	for _, command := range []string{
		"user add root:secret", "user grant-role root root",
		"role add ids", "role grant-permission ids --prefix readwrite " + prefix,
		"user add service:secret", "user grant-role service ids", "auth enable",
	} {
		c[0].Ctl(t, strings.Fields(command)...)
	}
	s := connect(t, clientv3.Config{Endpoints: c.Addrs(), Username: "service", Password: "secret"})
	storebench.StartAtOnce(t, storebench.Store{Open: func() *lease.Assigner { return newAssigner(t, s, lease.Config{}) }}, 2)

	s.Prefix = "/other/"
	_, err := s.List(t.Context(), 0, 1, 1)
	require.ErrorContains(t, err, "permission denied")
	require.True(t, retry.IsPermanent(err))
}

func TestAFullClusterGrantsNothing(t *testing.T) {
	s := open(t, etcdtest.Start(t, 1, "--quota-backend-bytes=131072"))
	g, err := setUp(t, s).Assign(t.Context(), request)
	require.NoError(t, err)
	writes := 0
	for ; err == nil && writes < 100_000; writes++ {
		_, err = g.Lease.Reserve(t.Context(), time.Now())
	}
	require.ErrorContains(t, err, "database space exceeded")
	require.NotErrorIs(t, err, worker.ErrLeaseLost)
	t.Log(writes, "writes")
}

// measuredStore counts writes by the cluster's revision.
func measuredStore(t testing.TB) storebench.Store {
	c := etcdtest.Start(t, 1)
	s := open(t, c)
	return storebench.Store{
		Open:   func() *lease.Assigner { return newAssigner(t, open(t, c), lease.Config{}) },
		Writes: func() int64 { return get(t, s, firstKey).Header.Revision },
	}
}

func BenchmarkEtcd(b *testing.B) { storebench.Run(b, measuredStore) }

func TestARenewalIsOneWrite(t *testing.T) {
	writes, _ := storebench.Renew(t, measuredStore(t), 10)
	require.EqualValues(t, 10, writes)
}
