// Package kubetest starts a real Kubernetes API server on loopback, over an etcd of its own.
// There are no nodes and no controllers, so it stores a Deployment but runs no pod.
package kubetest

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/uidgen/uidgen/integration/internal/etcdtest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
)

// A Server is a kube-apiserver process, which tests may break.
type Server struct {
	testserver.Daemon
	Etcd etcdtest.Cluster

	Addr       string // host:port
	CAFile     string // the certificates that clients should trust
	AdminToken string // has every right

	dir string
}

var shared Server

// Shared returns the server of this test binary. A test must leave it running.
func Shared(t testing.TB) *Server {
	t.Helper()
	testserver.Need(t, startShared())
	return &shared
}

var startShared = sync.OnceValue(shared.launch)

// Shutdown stops the server, if there is one. Call it from TestMain.
func Shutdown() {
	shared.Kill()
	shared.Etcd.Kill()
	_ = os.RemoveAll(shared.dir)
}

func (s *Server) launch() (err error) {
	if s.dir, err = os.MkdirTemp("", "uidgen-kube"); err != nil {
		return err
	}
	if s.Etcd, err = etcdtest.StartIn(s.dir, 1); err != nil {
		return err
	}
	if s.Addr, err = proc.FreeAddr(); err != nil {
		return err
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	s.CAFile, s.AdminToken = filepath.Join(s.dir, "apiserver.crt"), rand.Text()
	keyFile, tokenFile := filepath.Join(s.dir, "accounts.key"), filepath.Join(s.dir, "tokens.csv")
	host, port, err := net.SplitHostPort(s.Addr)
	if err := errors.Join(err,
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600),
		os.WriteFile(tokenFile, []byte(s.AdminToken+",admin,admin,system:masters\n"), 0o600),
		s.writeKubeconfig(),
	); err != nil {
		return err
	}
	s.Daemon = testserver.Daemon{Program: "kube-apiserver", Ready: s.ready, Args: []string{
		"--etcd-servers=http://" + s.Etcd[0].Addr, "--cert-dir=" + s.dir,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port, "--endpoint-reconciler-type=none",
		"--token-auth-file=" + tokenFile, "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile, "--service-account-issuer=" + s.URL(),
	}}
	return s.Boot()
}

// ready knows the server by its certificate, which the server writes as it starts.
func (s *Server) ready(ctx context.Context) error {
	admin, err := NewClient(s.CAFile, s.AdminToken)
	if err != nil {
		return err
	}
	if body := testserver.Get(ctx, admin, s.URL()+"/readyz"); body != "ok" {
		return fmt.Errorf("/readyz shows %q", body)
	}
	return nil
}

// URL returns the server's HTTPS URL.
func (s *Server) URL() string { return "https://" + s.Addr }
