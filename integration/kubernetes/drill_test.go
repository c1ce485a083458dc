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
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// commandEnv points the command to a namespace.
func commandEnv(t *testing.T, s *kubetest.Server, namespace string) []string {
	return []string{
		"KUBERNETES_SERVICE_HOST=", "UIDGEN_ASSIGNER=kubernetes",
		"UIDGEN_KUBE_SERVER=" + s.Proxy(t, s.AdminToken), "UIDGEN_KUBE_NAMESPACE=" + namespace,
	}
}

func TestStarts(t *testing.T) {
	t.Parallel()
	s := kubetest.Shared(t)
	drill.Starts(t, func(t *testing.T) drill.Store {
		base := s.Config(t)
		return drill.Store{
			Open: func(cfg lease.Config) worker.Assigner {
				own := base
				own.FirstID, own.Count, own.Host, own.MustExist, own.Logger = cfg.FirstID, cfg.Count, cfg.Host, cfg.MustExist, cfg.Logger
				return newAssigner(t, own)
			},
			Env:     commandEnv(t, s, base.Namespace),
			Written: func() bool { return !strings.Contains(s.Do(t, http.MethodGet, leasePath(base, ""), ""), `"items":[]`) },
		}
	})
}

// The holder of worker ID 1 renews first, when worker ID 0 looks free.
func TestAllLeasesAreDeletedUnderTwoServices(t *testing.T) {
	t.Parallel()
	s := kubetest.Shared(t)
	namespace := s.Namespace(t)
	shell := clitest.New(t, commandEnv(t, s, namespace)...)
	services := []clitest.Service{shell.Serve("--listen 127.0.0.1:0"), shell.Serve("--listen 127.0.0.1:0 --lease-ttl 30s")}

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
	assert.Regexp(t, `(?s)\n0 +held .*\n1 +held .*\b2 of `, shell.OK("workers"))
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
