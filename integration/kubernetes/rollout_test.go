package kubernetes_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/uid"
)

func TestThePodPassesRestrictedPodSecurity(t *testing.T) {
	s := kubetest.Shared(t)
	namespace := deploy(t, s)
	s.Run(t, namespace, "kubectl label namespace "+namespace+" pod-security.kubernetes.io/enforce=restricted")
	create := func() (string, error) {
		out, err := s.Shell(namespace, `kubectl get deployment uidgen -o jsonpath='{.spec.template.spec}' |
			sed 's/.*/{"apiVersion":"v1","kind":"Pod","metadata":{"name":"uidgen"},"spec":&}/' |
			kubectl create --dry-run=server -f -`).CombinedOutput()
		return string(out), err
	}
	out, err := create()
	require.NoError(t, err, out)

	s.Run(t, namespace, `kubectl patch deployment uidgen --type=json -p '[{"op":"remove","path":"/spec/template/spec/securityContext"}]'`)
	out, _ = create()
	require.Contains(t, out, `violates PodSecurity "restricted`, "the server must be enforcing it")
}

// The test plays the Deployment's controller and the Service too. The Service picks a pod
// for each connection, and learns late that one is ending.
func TestARolloutLosesNoRequest(t *testing.T) {
	const (
		serviceLag = 2 * time.Second
		shutdown   = 21*time.Second + 3*time.Second // the longest drain, and MaxWait for the release
	)
	s := kubetest.Shared(t)
	namespace := deploy(t, s)
	d := readDeployment(t, s, namespace)
	preStop := time.Duration(d.Template.Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds) * time.Second
	require.Zero(t, d.Strategy.RollingUpdate.MaxUnavailable, "the test starts each new pod first")
	require.Greater(t, time.Duration(d.Template.Spec.TerminationGracePeriodSeconds)*time.Second, preStop+shutdown)

	old := startPods(t, s, namespace)
	endpoints := make([]atomic.Pointer[pod], len(old))
	for i, p := range old {
		endpoints[i].Store(p)
	}
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(endpoints[rand.N(len(old))].Load().url, "http://"))
	}

	var ids idlog.Log
	var clients, ending sync.WaitGroup
	running, stop := context.WithCancel(t.Context())
	defer clients.Wait()
	defer stop()
	for i := range 12 {
		client := &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: i < 2}}
		clients.Go(func() {
			for ; running.Err() == nil; time.Sleep(5 * time.Millisecond) {
				id, err := postOnce(t.Context(), client)
				if !assert.NoError(t, err) {
					return
				}
				ids.Add(id.String(), id)
			}
		})
	}
	for i, p := range old {
		next := d.startPod(t, s, namespace)
		next.await(t, next.ReadinessProbe, true)
		time.AfterFunc(serviceLag, func() { endpoints[i].Store(next) })
		ending.Go(func() {
			time.Sleep(preStop)
			assert.NoError(t, p.stop(syscall.SIGTERM))
		})
	}
	ending.Wait()
	stop()
	clients.Wait()
	ids.Check(t)
}

// postOnce sends a body that cannot be read again, so that net/http hides no failure by a retry.
func postOnce(ctx context.Context, client *http.Client) (uid.ID, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://uidgen/", io.NopCloser(strings.NewReader("{}")))
	if err != nil {
		return 0, err
	}
	reply, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		return 0, errors.Join(err, fmt.Errorf("%s: %s", reply.Status, body))
	}
	var one struct{ ID uid.ID }
	err = json.Unmarshal(body, &one)
	return one.ID, err
}
