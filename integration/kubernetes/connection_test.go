package kubernetes_test

// An API server that is starting, and a connection to it that goes silent.

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/kubernetes"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
)

// A Role that is bound late looks to a client like one that the server has yet to load.
func TestAStartOutlastsAMissingRole(t *testing.T) {
	s := kubetest.Shared(t)
	namespace, token := applyManifest(t, s)
	setUp(t, kubernetes.Config{Server: s.URL(), Namespace: namespace, Client: s.Client(t, token)}, 0, 2)
	binding := "/apis/rbac.authorization.k8s.io/v1/namespaces/" + namespace + "/rolebindings/uidgen"
	s.Do(t, http.MethodPatch, binding, `{"subjects":[]}`)
	awaitRight(t, s, namespace, "list", false)

	next, refused := s.Client(t, token).Transport, make(chan struct{})
	report := sync.OnceFunc(func() { close(refused) })
	a := newAssigner(t, kubernetes.Config{Server: s.URL(), Namespace: namespace, Client: &http.Client{
		Transport: kubetest.Transport(func(r *http.Request) (*http.Response, error) {
			defer report()
			return next.RoundTrip(r)
		}),
	}})
	started := make(chan error, 1)
	go func() {
		_, err := a.Assign(t.Context(), request)
		started <- err
	}()
	<-refused
	s.Do(t, http.MethodPatch, binding, `{"subjects":[{"kind":"ServiceAccount","name":"uidgen"}]}`)
	require.NoError(t, <-started)
}

// A link is a transport that speaks HTTP/2 without pings, and whose connections can go silent.
type link struct {
	*http.Transport
	token    string
	opened   atomic.Int64
	swept    atomic.Bool
	silenced atomic.Int64 // this many of the first connections send nothing
}

func newLink(t *testing.T, s *kubetest.Server) *link {
	ca, err := os.ReadFile(s.CAFile)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	l := &link{token: s.AdminToken}
	l.Transport = &http.Transport{
		ForceAttemptHTTP2: true,
		TLSClientConfig:   &tls.Config{RootCAs: roots},
		DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return linkConn{conn, l, l.opened.Add(1)}, err
		},
	}
	t.Cleanup(l.CloseIdleConnections)
	return l
}

func (l *link) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+l.token)
	return l.Transport.RoundTrip(r)
}

func (l *link) CloseIdleConnections() {
	l.swept.Store(true)
	l.Transport.CloseIdleConnections()
}

type linkConn struct {
	net.Conn
	link   *link
	number int64
}

func (c linkConn) Write(p []byte) (int, error) {
	if c.number <= c.link.silenced.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestASilentHTTP2ConnectionIsLeft(t *testing.T) {
	s := kubetest.Shared(t)
	for name, c := range map[string]struct{ wrapped, watching bool }{
		"idle":                   {},
		"behind a wrapper":       {wrapped: true}, // as client-go's, which hides CloseIdleConnections
		"with a caller's stream": {watching: true},
	} {
		t.Run(name, func(t *testing.T) {
			l, cfg := newLink(t, s), setUp(t, s.Config(t), 0, 2)
			cfg.Client = &http.Client{Transport: l}
			if c.wrapped {
				cfg.Client.Transport = kubetest.Transport(l.RoundTrip)
			}
			g := assign(t, cfg)
			var events *json.Decoder
			if c.watching {
				req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL()+leasePath(cfg, "")+"?watch=1", nil)
				require.NoError(t, err)
				watch, err := cfg.Client.Do(req)
				require.NoError(t, err)
				defer func() { _ = watch.Body.Close() }()
				require.Equal(t, 2, watch.ProtoMajor)
				events = json.NewDecoder(watch.Body)
			}
			require.EqualValues(t, 1, l.opened.Load())

			l.silenced.Store(1)
			briefly := func() error {
				ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
				defer cancel()
				_, err := g.Lease.Reserve(ctx, time.Now())
				return err
			}
			require.ErrorIs(t, briefly(), context.DeadlineExceeded)
			// This call is lost too, unless the connection is idle by now: the transport
			// forgets a cancelled request in the background.
			_ = briefly()
			assert.Equal(t, !c.wrapped, l.swept.Load(), "idle connections were closed")
			require.NoError(t, renew(t, g))

			// The connection still receives, so the caller's watch sees that renewal.
			for event := (struct{ Type string }{}); c.watching && event.Type != "MODIFIED"; {
				require.NoError(t, events.Decode(&event), "the caller's stream was cut")
			}

			require.NoError(t, renew(t, g))
			opened := l.opened.Load()
			require.NoError(t, renew(t, g))
			assert.Equal(t, opened, l.opened.Load(), "a connection that answers is kept")
		})
	}
}
