package kubernetes_test

// These tests play the kubelet: they run the example Deployment as the API server has stored it.

import (
	"context"
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/kubernetes"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/uid"
)

// A deployment has the fields that the tests act on.
type deployment struct {
	Replicas int
	Strategy struct {
		RollingUpdate struct{ MaxUnavailable, MaxSurge int }
	}
	Template struct {
		Spec struct {
			ServiceAccountName            string
			TerminationGracePeriodSeconds int
			Containers                    []container
		}
	}
}

type container struct {
	Args  []string
	Env   []struct{ Name, Value string }
	Ports []struct {
		Name          string
		ContainerPort int
	}
	Lifecycle struct {
		PreStop struct{ Sleep struct{ Seconds int } }
	}
	StartupProbe, LivenessProbe, ReadinessProbe probe
}

type probe struct{ HTTPGet struct{ Path, Port string } }

// A pod is the container's process. It listens on loopback, and reaches the API server
// through a proxy that adds the token of the pod's service account.
type pod struct {
	container
	cmd *exec.Cmd
	url string
}

// deploy takes the manual's steps in a new namespace: the rights, init, and the example.
func deploy(t *testing.T, s *kubetest.Server) (namespace string) {
	t.Helper()
	namespace, token := applyManifest(t, s) // with this token, init has only the rights that a Job would have
	script := strings.NewReplacer("shop", namespace, "http://127.0.0.1:8001", s.Proxy(t, token)).Replace(snippet(t, "uidgen init"))
	r := clitest.Finish(t, clitest.New(t, "KUBERNETES_SERVICE_HOST=").Script(script))
	require.Zero(t, r.Status, r.Stderr)
	s.Run(t, namespace, "kubectl apply --validate=strict -f ../../examples/kubernetes.yml")
	return namespace
}

func readDeployment(t *testing.T, s *kubetest.Server, namespace string) (d deployment) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(s.Run(t, namespace, "kubectl get deployment uidgen -o jsonpath={.spec}")), &d))
	return d
}

// startPods starts as many pods as the Deployment wants, with more options in their address.
func startPods(t *testing.T, s *kubetest.Server, namespace string, options ...string) (pods []*pod) {
	t.Helper()
	d := readDeployment(t, s, namespace)
	for range d.Replicas {
		pods = append(pods, d.startPod(t, s, namespace, options...))
	}
	return pods
}

func (d deployment) startPod(t *testing.T, s *kubetest.Server, namespace string, options ...string) *pod {
	t.Helper()
	c := d.Template.Spec.Containers[0]
	require.Equal(t, 8543, c.Ports[0].ContainerPort, "where the image listens")
	proxy := s.Proxy(t, s.Run(t, namespace, "kubectl create token "+d.Template.Spec.ServiceAccountName))
	addr, err := proc.FreeAddr()
	require.NoError(t, err)
	p := &pod{container: c, cmd: clitest.New(t).Command(strings.Join(c.Args, " ")), url: "http://" + addr}
	for _, v := range c.Env {
		if v.Value == "kubernetes://" { // a real pod reads its namespace from a mounted file
			v.Value += namespace + "?x-kube-server=" + proxy + strings.Join(options, "")
		}
		p.cmd.Env = append(p.cmd.Env, v.Name+"="+v.Value)
	}
	p.cmd.Env = append(p.cmd.Env, "UIDGEN_LISTEN="+addr, "KUBERNETES_SERVICE_HOST=")
	p.cmd.Stderr = t.Output()
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() { _ = p.stop(syscall.SIGKILL) })
	p.await(t, c.StartupProbe, true)
	return p
}

func (p *pod) get(ctx context.Context, path string) string {
	return testserver.Get(ctx, http.DefaultClient, p.url+path)
}

func (p *pod) await(t *testing.T, probe probe, pass bool) {
	t.Helper()
	require.Equal(t, p.Ports[0].Name, probe.HTTPGet.Port)
	require.Eventually(t, func() bool {
		return strings.Contains(p.get(t.Context(), probe.HTTPGet.Path), `"status":"ok"`) == pass
	}, time.Minute, 50*time.Millisecond, probe.HTTPGet.Path)
}

func (p *pod) draw(t *testing.T, into *idlog.Log) {
	t.Helper()
	var batch struct{ IDs []uid.ID }
	body := p.get(t.Context(), "/ids?count=100000")
	require.NoError(t, json.Unmarshal([]byte(body), &batch))
	require.NotEmpty(t, batch.IDs, body)
	into.Add(p.url, batch.IDs...)
}

func (p *pod) stop(sig syscall.Signal) error {
	_ = p.cmd.Process.Signal(sig)
	return p.cmd.Wait()
}

func TestTheDeploymentServes(t *testing.T) {
	s := kubetest.Shared(t)
	namespace := deploy(t, s)
	var ids idlog.Log
	pods := startPods(t, s, namespace)
	for _, p := range pods {
		p.await(t, p.ReadinessProbe, true)
		p.draw(t, &ids)
	}
	ids.Check(t)
	for _, p := range pods {
		require.NoError(t, p.stop(syscall.SIGTERM))
	}
	records := list(t, kubernetes.Config{Server: s.URL(), Client: s.Client(t, s.AdminToken), Namespace: namespace})
	require.Len(t, records, 3)
	for _, r := range records {
		assert.False(t, r.Held(), "worker ID %d was not released", r.ID)
	}
}

func TestAFrozenAPIServerMakesAPodUnreadyButNotDead(t *testing.T) {
	s := kubetest.Shared(t)
	namespace := deploy(t, s)
	s.Run(t, namespace, "kubectl scale deployment uidgen --replicas=1")
	p := startPods(t, s, namespace, "&x-lease-ttl=1s")[0]

	s.Freeze(t)
	defer s.Thaw(t)
	p.await(t, p.ReadinessProbe, false)
	p.await(t, p.LivenessProbe, true)
	s.Thaw(t)
	p.await(t, p.ReadinessProbe, true)
}
