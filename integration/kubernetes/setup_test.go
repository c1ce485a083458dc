package kubernetes_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/integration/internal/setuptest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// address names an ID space behind a proxy that adds the credentials.
func address(namespace, name, proxy string) string {
	return "kubernetes://" + namespace + "/" + name + "?x-kube-server=" + proxy
}

func TestSetup(t *testing.T) {
	setuptest.Run(t, func(t *testing.T) setuptest.Store {
		s := kubetest.Shared(t)
		base := s.Config(t)
		return setuptest.Store{
			Address:  address(base.Namespace, "", s.Proxy(t, s.AdminToken)),
			Assigner: func() *lease.Assigner { return newAssigner(t, base) },
			Exists:   func() bool { return !strings.Contains(s.Do(t, http.MethodGet, leasePath(base, ""), ""), `"items":[]`) },
			Copy:     func() func() { return s.Etcd.CopyKeys(t, "/registry/leases/"+base.Namespace+"/") },
			Drop:     func() { s.Do(t, http.MethodDelete, leasePath(base, ""), "") },
		}
	})
}

func TestSetupWithTheRightsOfTheManifest(t *testing.T) {
	t.Parallel()
	s := kubetest.Shared(t)
	namespace, token := applyManifest(t, s)
	proxy := s.Proxy(t, token)
	orders := setuptest.New(t, setuptest.Store{Address: address(namespace, "orders", proxy)}).With("x-lease-ttl=1h")
	orders.Init(uidgen.Setup{})
	orders.ExpectTTL(time.Hour)
	orders.Shell.OK("retire 1000")

	assert.ErrorIs(t, orders.With("x-lease-table=ids").OpenError(), uid.ErrInvalidConfig)
	unnamed := setuptest.New(t, setuptest.Store{Address: address(namespace, "", proxy)})
	assert.ErrorContains(t, unnamed.OpenError(), "`uidgen init`", "each name is a store of its own")
}

// The sender of a write that a proxy has sent twice gets the second answer, which is a conflict.
func TestAWriteThatIsSentTwiceRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	s := kubetest.Shared(t)
	server := s.Client(t, s.AdminToken).Transport
	var armed atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.Addr})
	proxy.Transport = kubetest.Transport(func(r *http.Request) (*http.Response, error) {
		if r.Method != http.MethodGet && armed.Swap(false) {
			body, err := io.ReadAll(r.Body)
			assert.NoError(t, err)
			first := r.Clone(r.Context())
			first.Body, r.Body = io.NopCloser(bytes.NewReader(body)), io.NopCloser(bytes.NewReader(body))
			if reply, err := server.RoundTrip(first); assert.NoError(t, err) {
				assert.Less(t, reply.StatusCode, 300)
				_ = reply.Body.Close()
			}
		}
		return server.RoundTrip(r)
	})
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	f := setuptest.New(t, setuptest.Store{Address: address(s.Namespace(t), "", front.URL)})
	sentTwice := func(write func()) {
		armed.Store(true)
		write()
		require.False(t, armed.Load(), "nothing was written")
	}

	sentTwice(func() { f.Init(uidgen.Setup{}) })
	sentTwice(func() { f.Shell.OK("retire 1000") })

	// The holder starts with an hour in hand, so that only this test raises its reservation.
	var held worker.Lease
	store := f.Connect()
	farAhead := worker.AssignerFunc(func(ctx context.Context, req worker.Request) (grant worker.Grant, err error) {
		if grant, err = store.Assign(ctx, req); err == nil {
			held = grant.Lease
			_, err = held.Reserve(ctx, time.Now().Add(time.Hour))
		}
		return grant, err
	})
	var h *setuptest.Holder
	sentTwice(func() { h = f.Hold(farAhead) })
	f.Draw(h)
	sentTwice(func() { h.Expect(0, 0) })

	// A higher reservation that got a conflict could be a cloned process's, so it costs the lease.
	h.Between(func() {
		sentTwice(func() {
			_, err := held.Reserve(t.Context(), time.Now().Add(2*time.Hour))
			require.ErrorIs(t, err, worker.ErrLeaseLost)
		})
	})
	h.Expect(1, 0)
	require.NoError(t, h.Close())

	g := f.Open(uid.CachedConfig{})
	f.Draw(g)
	sentTwice(func() { require.NoError(t, g.Close()) })
	assert.Zero(t, g.Stats().StoreRollbacks)
	assert.Zero(t, f.Shell.Census().Floor)
}
