// Package kubernetes_test tests assigner/kubernetes on a real API server.
package kubernetes_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/kubernetes"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/internal/store/kubestore"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestMain(m *testing.M) {
	fleet.Child(openFleetStore)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer kubetest.Shutdown()
	defer clitest.Remove()
	m.Run()
}

var request = worker.Request{MaxID: 1023, Layout: uid.Wide().String()}

func newAssigner(t testing.TB, cfg kubernetes.Config) *lease.Assigner {
	t.Helper()
	a, err := kubernetes.New(cfg)
	require.NoError(t, err)
	return a
}

// setUp gives cfg's store a range of worker IDs. Of two, a start tries the lower first.
func setUp(t testing.TB, cfg kubernetes.Config, firstID, count int64) kubernetes.Config {
	t.Helper()
	require.NoError(t, newAssigner(t, cfg).Init(t.Context(), lease.Setup{Layout: uid.Wide(), FirstID: firstID, Count: count}))
	return cfg
}

func newStore(t testing.TB, cfg kubernetes.Config) *kubestore.Store {
	t.Helper()
	store, err := kubestore.New(kubestore.Config{Name: cfg.Name, Namespace: cfg.Namespace, Server: cfg.Server, Client: cfg.Client})
	require.NoError(t, err)
	return store
}

func assign(t testing.TB, cfg kubernetes.Config) worker.Grant {
	t.Helper()
	g, err := newAssigner(t, cfg).Assign(t.Context(), request)
	require.NoError(t, err)
	return g
}

// leasePath returns the API path of a Lease, or of them all if name is empty.
func leasePath(cfg kubernetes.Config, name string) string {
	return "/apis/coordination.k8s.io/v1/namespaces/" + cfg.Namespace + "/leases/" + name
}
