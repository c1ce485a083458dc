package kubestore

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newAuthority returns a certificate for loopback that signs itself, and its ca.crt.
func newAuthority(t *testing.T) (*tls.Certificate, string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// countingServer returns a server that has not started, and the number of its connections so far.
func countingServer(t *testing.T) (*httptest.Server, *atomic.Int64) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, emptyList) }))
	t.Cleanup(server.Close)
	opened := new(atomic.Int64)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	return server, opened
}

func TestARotatedAuthorityIsTrusted(t *testing.T) {
	var serves atomic.Pointer[tls.Certificate]
	server, _ := countingServer(t)
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{*serves.Load()}}, nil
	}}
	server.StartTLS()
	oldCert, oldCA := newAuthority(t)
	newCert, newCA := newAuthority(t)
	cfg := podOf(t, server)
	serves.Store(oldCert)
	mount(t, cfg, "ca.crt", oldCA)
	s, err := New(cfg)
	require.NoError(t, err)
	list := func() error { _, err := s.List(t.Context(), 0, 1, 1); return err }
	require.NoError(t, list())

	serves.Store(newCert)
	server.CloseClientConnections()
	require.ErrorContains(t, list(), "unknown authority")
	mount(t, cfg, "ca.crt", newCA)
	require.NoError(t, list())

	serves.Store(oldCert)
	server.CloseClientConnections()
	require.ErrorContains(t, list(), "unknown authority", "the old one is no longer trusted")
}

func TestStoresShareAConnection(t *testing.T) {
	plain, plainOpened := countingServer(t)
	plain.Start()
	cluster, clusterOpened := countingServer(t)
	cluster.StartTLS()
	pod := podOf(t, cluster)
	for range 20 {
		require.NoError(t, use(t, Config{Name: "uidgen", Namespace: "ids", Server: plain.URL}))
		require.NoError(t, use(t, pod))
	}
	assert.EqualValues(t, 1, plainOpened.Load())
	assert.EqualValues(t, 1, clusterOpened.Load())
}
