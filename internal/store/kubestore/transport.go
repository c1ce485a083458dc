package kubestore

// How requests travel when the caller gives no client.
//
// A store has no Close, so stores share their transports. A program then keeps no more
// connections for many assigners than for one.

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/uidgen/uidgen/worker/lease"
)

var (
	// anonymous trusts the system's certificate authorities, and sends no credentials.
	anonymous = newTransport(nil)

	// byAuthority has an *http.Transport for each text that ca.crt has had.
	byAuthority sync.Map
)

// newTransport returns a transport that uses no proxy. It speaks only HTTP/1.1, where a
// call that times out closes its connection, so the next can reach another API server.
func newTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
	}
}

// An account is the folder of a pod's service account, and an [http.RoundTripper] with its
// credentials. It reads them for each request, since Kubernetes replaces the token about
// hourly, and ca.crt when the cluster's authority is rotated.
type account string

func (a account) RoundTrip(req *http.Request) (*http.Response, error) {
	token, err := a.read("token")
	if err != nil {
		return nil, lease.Permanent(err) // the body is in memory, and needs no closing
	}
	next, err := a.transport()
	if err != nil {
		return nil, lease.Permanent(err)
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return next.RoundTrip(req)
}

// CloseIdleConnections serves [http.Client.CloseIdleConnections].
func (a account) CloseIdleConnections() {
	if t, err := a.transport(); err == nil {
		t.CloseIdleConnections()
	}
}

// transport returns the one that trusts what ca.crt holds now.
func (a account) transport() (*http.Transport, error) {
	ca, err := a.read("ca.crt")
	if err != nil {
		return nil, err
	}
	t, known := byAuthority.Load(ca)
	if !known {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(ca)) {
			return nil, fmt.Errorf("reading the pod's service account: ca.crt in %s holds no certificate", a)
		}
		t, _ = byAuthority.LoadOrStore(ca, newTransport(roots))
	}
	return t.(*http.Transport), nil
}

func (a account) read(file string) (string, error) {
	path := filepath.Join(string(a), file)
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("reading the pod's service account: %w; check that automountServiceAccountToken is not false", err)
	}
	text := strings.TrimSpace(string(data))
	if text == "" {
		return "", fmt.Errorf("reading the pod's service account: %s is empty", path)
	}
	return text, nil
}
