package kubernetes_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/kubernetes"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/integration/internal/storebench"
	"github.com/uidgen/uidgen/worker/lease"
)

// measuredStore counts every request as a write, so a renewal that also read would show.
// It uses the manifest's account, since the server exempts an administrator from rate limits.
func measuredStore(t testing.TB) storebench.Store {
	s := kubetest.Shared(t)
	namespace, token := applyManifest(t, s)
	var requests atomic.Int64
	return storebench.Store{Writes: requests.Load, Open: func() *lease.Assigner {
		client := intercept(s.Client(t, token), func(*http.Request) { requests.Add(1) }, nil)
		return newAssigner(t, kubernetes.Config{Server: s.URL(), Client: client, Namespace: namespace})
	}}
}

func BenchmarkKubernetes(b *testing.B) { storebench.Run(b, measuredStore) }

// An address has no credentials, so this goes through a proxy that adds them.
func BenchmarkKubernetesOpen(b *testing.B) {
	s := kubetest.Shared(b)
	namespace, token := applyManifest(b, s)
	storebench.Open(b, address(namespace, "", s.Proxy(b, token)))
}

func TestARenewalIsOneRequest(t *testing.T) {
	requests, _ := storebench.Renew(t, measuredStore(t), 10)
	require.EqualValues(t, 10, requests)
}

func TestGeneratorsStartAtOnce(t *testing.T) { storebench.StartAtOnce(t, measuredStore(t), 20) }
