package kubernetes_test

// Reaching the API server: credentials, namespaces and the pod's defaults.

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/kubernetes"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/internal/store/kubestore"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestRefusalsNameTheirCause(t *testing.T) {
	s := kubetest.Shared(t)
	t.Run("no namespace", func(t *testing.T) {
		cfg := s.Config(t)
		cfg.Namespace = "nowhere"
		refused(t, cfg, "check that it is the right one")
		require.ErrorContains(t, newAssigner(t, cfg).Init(t.Context(), lease.Setup{}), `namespace "nowhere" does not exist`)
	})
	t.Run("a namespace that is being deleted", func(t *testing.T) {
		cfg := setUp(t, s.Config(t), 0, 2)
		s.Do(t, http.MethodDelete, "/api/v1/namespaces/"+cfg.Namespace, "")
		_, err := newAssigner(t, cfg).Assign(t.Context(), request)
		require.ErrorContains(t, err, "being terminated")
		require.NotContains(t, err.Error(), "Role")
	})
	t.Run("a wrong token", func(t *testing.T) {
		cfg := s.Config(t)
		cfg.Client = s.Client(t, "wrong")
		_, err := newStore(t, cfg).List(t.Context(), 0, 0, 1)
		require.Regexp(t, "401.*check the credentials.*restore of etcd", err)
	})
	t.Run("an unknown authority", func(t *testing.T) {
		cfg := s.Config(t)
		cfg.Client = nil
		refused(t, cfg, "a Client that trusts")
	})
	t.Run("a wrong path", func(t *testing.T) {
		cfg := s.Config(t)
		cfg.Server += "/wrong"
		refused(t, cfg, "check that the URL is")
	})
}

func TestAStartOutlastsATokenThatIsRefusedForAMoment(t *testing.T) {
	s := kubetest.Shared(t)
	cfg := setUp(t, s.Config(t), 0, 2)
	good, bad, requests := cfg.Client.Transport, s.Client(t, "wrong").Transport, 0
	cfg.Client = &http.Client{Transport: kubetest.Transport(func(r *http.Request) (*http.Response, error) {
		if requests++; requests <= 2 {
			return bad.RoundTrip(r)
		}
		return good.RoundTrip(r)
	})}
	assign(t, cfg)
}

func TestThroughKubectlProxy(t *testing.T) {
	s := kubetest.Shared(t)
	namespace := s.Namespace(t)
	proxy := s.Shell(namespace, "exec kubectl proxy --address=127.0.0.1 --port=0")
	stdout, err := proxy.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, proxy.Start())
	defer func() {
		_ = proxy.Process.Kill()
		_ = proxy.Wait()
	}()
	var addr string
	_, err = fmt.Fscanf(stdout, "Starting to serve on %s", &addr)
	require.NoError(t, err)
	require.NoError(t, renew(t, assign(t, setUp(t, kubernetes.Config{Server: "http://" + addr, Namespace: namespace}, 0, 2))))
}

func TestAPodUsesItsOwnAccount(t *testing.T) {
	s := kubetest.Shared(t)
	namespace, token := applyManifest(t, s)
	ca, err := os.ReadFile(s.CAFile)
	require.NoError(t, err)
	dir := t.TempDir()
	mount := func(file, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
	}
	mount("ca.crt", string(ca))
	mount("namespace", namespace)
	mount("token", token+"\n")
	host, port, err := net.SplitHostPort(s.Addr)
	require.NoError(t, err)
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)

	store, err := kubestore.New(kubestore.Config{Name: "uidgen", AccountDir: dir})
	require.NoError(t, err)
	a, err := lease.New(store, lease.Config{})
	require.NoError(t, err)
	require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: uid.Wide(), Count: 1}))
	g, err := a.Assign(t.Context(), request)
	require.NoError(t, err)
	require.Contains(t, s.Run(t, namespace, "kubectl get leases"), firstLease)

	mount("token", "expired")
	require.ErrorContains(t, renew(t, g), "401")
	mount("token", s.Run(t, namespace, "kubectl create token uidgen"))
	require.NoError(t, renew(t, g))
}
