package kubernetes_test

// These tests run "Recovery" of docs/operations.md.

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/drill"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
)

func adminShell(t *testing.T, s *kubetest.Server, namespace string) *clitest.Shell {
	return clitest.OnStore(t, "kubernetes://"+namespace+"?x-kube-server="+s.Proxy(t, s.AdminToken), "KUBERNETES_SERVICE_HOST=")
}

func TestRecoveryFromADeletion(t *testing.T) {
	t.Parallel()
	s := kubetest.Shared(t)
	namespace := s.Namespace(t)
	drill.RecoverAnEmptiedStore(t, adminShell(t, s, namespace), func() { s.Run(t, namespace, "kubectl delete leases --all") })
}

// A pod that is newer than the snapshot runs on a second store of the same cluster.
func TestRecoveryFromARestoreOfEtcd(t *testing.T) {
	s := kubetest.Shared(t)
	namespace, _ := applyManifest(t, s)
	require.NoError(t, uidgen.Init(t.Context(), "kubernetes://"+namespace+"/pods?x-kube-server="+s.Proxy(t, s.AdminToken), uidgen.Setup{Layout: uid.Wide()}))

	var young *uidgen.Generator
	drill.RecoverFromARestore(t, adminShell(t, s, namespace), false, func() func() {
		restoreEtcd := s.Etcd[0].Snapshot(t)
		s.Run(t, namespace, `kubectl run young --image=uidgen --overrides='{"spec":{"serviceAccountName":"uidgen"}}'`)
		token := s.Run(t, namespace, "kubectl create token uidgen --bound-object-kind=Pod --bound-object-name=young")
		address := "kubernetes://" + namespace + "/pods?x-lease-ttl=5s&x-kube-server=" + s.Proxy(t, token)
		var err error
		young, err = uidgen.Open(t.Context(), address, uid.CachedConfig{Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		t.Cleanup(func() { _ = young.Close() })
		return func() {
			s.Kill()
			restoreEtcd()
			s.Restart(t)
		}
	})

	batch := make([]uid.ID, 1<<23) // a tick, so that the ring runs out
	poll.Until(t, "the pod's token is refused", func() bool {
		err := young.Fill(t.Context(), batch)
		return err != nil && strings.Contains(err.Error(), "401")
	})
	assert.Zero(t, young.Stats().StoreRollbacks, "the page says that it cannot notice")
}
