package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/drill"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
)

func TestAllLeasesAreDeletedUnderTwoServices(t *testing.T) {
	t.Parallel()
	s := kubetest.Shared(t)
	namespace := s.Namespace(t)
	shell := clitest.OnStore(t, address(namespace, "", s.Proxy(t, s.AdminToken))+"&x-lease-ttl=15s", "KUBERNETES_SERVICE_HOST=")
	shell.OK("init --layout wide --id-count 2")
	services := []clitest.Service{shell.Serve("--listen 127.0.0.1:0"), shell.Serve("--listen 127.0.0.1:0")}

	var ids idlog.Log
	defer ids.Check(t)
	drawAndCount := func(rollbacks int) (all bool) {
		all = true
		for _, service := range services {
			a := service.Get("/ids?count=100")
			require.Equal(t, http.StatusOK, a.Status, a.Body)
			var batch struct{ IDs []uid.ID }
			require.NoError(t, json.Unmarshal([]byte(a.Body), &batch))
			ids.Add(service.URL, batch.IDs...)
			all = all && strings.Contains(service.Get("/metrics").Body, fmt.Sprintf("\nuidgen_store_rollbacks_total %d\n", rollbacks))
		}
		return all
	}
	require.True(t, drawAndCount(0))
	s.Run(t, namespace, "kubectl delete leases --all")
	poll.Until(t, "both count the loss", func() bool { return drawAndCount(1) })
	assert.Regexp(t, `(?s)\n0 +held .*\n1 +held `, shell.OK("workers"))
	clitest.Refuses(t, shell.Run("next"), "`uidgen recover`")
}

func TestALostReplyAndThenSlowCalls(t *testing.T) {
	t.Parallel()
	cfg := kubetest.Shared(t).Config(t)
	server := cfg.Client.Transport
	var armed, slow atomic.Bool
	cfg.Client = &http.Client{Transport: kubetest.Transport(func(r *http.Request) (*http.Response, error) {
		reply, err := server.RoundTrip(r)
		var delay <-chan time.Time // never, for the reply that is lost
		switch {
		case err != nil:
			return nil, err
		case r.Method == http.MethodPut && armed.Swap(false):
			slow.Store(true)
		case slow.Load():
			delay = time.After(1100 * time.Millisecond)
		default:
			return reply, nil
		}
		select {
		case <-delay:
			return reply, nil
		case <-r.Context().Done():
			_ = reply.Body.Close()
			return nil, r.Context().Err()
		}
	})}
	drill.LostReply(t, newAssigner(t, cfg), func() { armed.Store(true) })
	assert.True(t, slow.Swap(false), "a reply was lost")
}

func TestACallerOutlastsADeadConnection(t *testing.T) {
	t.Parallel()
	s := kubetest.Shared(t)
	cfg, proxy := s.Config(t), fleet.NewProxy(t, s.Addr)
	cfg.Server = "https://" + proxy.Addr()
	drill.Thaw(t, newAssigner(t, cfg), proxy.Silence)
}
