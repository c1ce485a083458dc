package kubestore

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// inPod makes a pod's files, variables and API server. The server reports each request's credentials.
func inPod(t *testing.T) (Config, *httptest.Server, <-chan string) {
	seen := make(chan string, 1)
	server := httptest.NewTLSServer(reportCredentials(seen))
	t.Cleanup(server.Close)
	return podOf(t, server), server, seen
}

// podOf makes the files and variables of a pod whose API server is server.
func podOf(t *testing.T, server *httptest.Server) Config {
	host, port, err := net.SplitHostPort(server.Listener.Addr().String())
	require.NoError(t, err)
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)

	cfg := Config{Name: "uidgen", AccountDir: t.TempDir()}
	mount(t, cfg, "namespace", "ids\n")
	mount(t, cfg, "token", "secret\n")
	mount(t, cfg, "ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return cfg
}

func reportCredentials(seen chan<- string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Authorization")
		_, _ = io.WriteString(w, emptyList)
	}
}

func mount(t *testing.T, cfg Config, file, text string) {
	require.NoError(t, os.WriteFile(filepath.Join(cfg.AccountDir, file), []byte(text), 0o600))
}

func use(t *testing.T, cfg Config) error {
	s, err := New(cfg)
	if err == nil {
		_, err = s.List(t.Context(), 0, 1, 1)
	}
	return err
}

func TestThePodsTokenGoesOnlyToItsOwnCluster(t *testing.T) {
	cfg, server, seen := inPod(t)
	require.NoError(t, use(t, cfg))
	require.Equal(t, "Bearer secret", <-seen)

	ownClient := cfg
	ownClient.Client = server.Client()
	require.NoError(t, use(t, ownClient))
	require.Empty(t, <-seen)

	seenByNamed := make(chan string, 1)
	named := httptest.NewServer(reportCredentials(seenByNamed))
	defer named.Close()
	cfg.Server = named.URL
	require.NoError(t, use(t, cfg))
	require.Empty(t, <-seenByNamed)

	// No request would show this, since Go's proxy settings never apply to loopback.
	require.Nil(t, newTransport(nil).Proxy)
}

func TestABadAccountFileIsNamed(t *testing.T) {
	for _, file := range []string{"namespace", "token", "ca.crt"} {
		cfg, _, _ := inPod(t)
		mount(t, cfg, file, "\n")
		require.ErrorContains(t, use(t, cfg), file+" is empty")
		require.NoError(t, os.Remove(filepath.Join(cfg.AccountDir, file)))
		require.ErrorContains(t, use(t, cfg), "automountServiceAccountToken")
	}
	cfg, _, _ := inPod(t)
	mount(t, cfg, "ca.crt", "text")
	require.ErrorContains(t, use(t, cfg), "holds no certificate")
}

func TestAnIPv6ClusterAddress(t *testing.T) {
	cfg, _, _ := inPod(t)
	t.Setenv("KUBERNETES_SERVICE_HOST", "::1")
	s, err := New(cfg)
	require.NoError(t, err)
	require.Equal(t, "::1", s.api.leases.Hostname())
}
