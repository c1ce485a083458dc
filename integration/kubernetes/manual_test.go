package kubernetes_test

// These tests run docs/kubernetes.md as it is written.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/kubernetes"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func snippet(t testing.TB, marker string) string {
	t.Helper()
	return doctest.Snippet(t, "docs/kubernetes.md", marker)
}

func apply(t testing.TB, s *kubetest.Server, namespace, manifest string) {
	t.Helper()
	s.Run(t, namespace, "kubectl apply --validate=strict -f - <<'END'\n"+manifest+"\nEND")
}

// applyManifest applies the manifest in a new namespace, and returns a token of its service account.
func applyManifest(t testing.TB, s *kubetest.Server) (namespace, token string) {
	t.Helper()
	namespace = s.Namespace(t)
	apply(t, s, namespace, snippet(t, "kind: RoleBinding"))
	awaitRight(t, s, namespace, "list", true)
	return namespace, s.Run(t, namespace, "kubectl create token uidgen")
}

// awaitRight waits for the server's cache of Roles to give or deny a right on Leases.
func awaitRight(t testing.TB, s *kubetest.Server, namespace, verb string, allowed bool) {
	t.Helper()
	review := fmt.Sprintf(`{"spec":{"user":"system:serviceaccount:%s:uidgen",
		"resourceAttributes":{"namespace":%[1]q,"verb":%q,"group":"coordination.k8s.io","resource":"leases"}}}`, namespace, verb)
	poll.Until(t, review, func() bool {
		answer := s.Do(t, http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
		return strings.Contains(answer, `"allowed":true`) == allowed
	})
}

func TestEachRightOfTheManifestIsNeeded(t *testing.T) {
	s := kubetest.Shared(t)
	namespace, token := applyManifest(t, s)
	cfg := kubernetes.Config{Server: s.URL(), Client: s.Client(t, token), Namespace: namespace}
	live := func() error {
		a := newAssigner(t, cfg)
		if err := a.Init(t.Context(), lease.Setup{Layout: uid.Wide()}); err != nil {
			return err
		}
		g, err := a.Assign(t.Context(), request)
		if err != nil {
			return err
		}
		return g.Lease.Release(t.Context(), time.Now())
	}
	cfg.Name = "all"
	require.NoError(t, live())

	verbs := strings.Fields(s.Run(t, namespace, "kubectl get role uidgen -o jsonpath='{.rules[*].verbs[*]}'"))
	require.Len(t, verbs, 3)
	for i, verb := range verbs {
		others, err := json.Marshal(slices.Delete(slices.Clone(verbs), i, i+1))
		require.NoError(t, err)
		s.Do(t, http.MethodPatch, "/apis/rbac.authorization.k8s.io/v1/namespaces/"+namespace+"/roles/uidgen",
			fmt.Sprintf(`{"rules":[{"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":%s}]}`, others))
		awaitRight(t, s, namespace, verb, false)
		cfg.Name = "without-" + verb
		require.ErrorContains(t, live(), fmt.Sprintf("the right %q on leases.coordination.k8s.io in namespace %q is missing", verb, namespace))
	}
}

// The example is of format 1, which must keep opening.
func TestTheLeaseOfTheManualOpens(t *testing.T) {
	s := kubetest.Shared(t)
	cfg := setUp(t, s.Config(t), 7, 1)
	apply(t, s, cfg.Namespace, snippet(t, "kind: Lease"))
	r := list(t, cfg)[0]
	require.Equal(t, []string{request.Layout, "uidgen-5d8f7c9b6-x2x4q"}, []string{r.Layout, r.Host})
	require.Equal(t, "2026-01-01T00:01:00Z", assign(t, cfg).Lease.Start().Format(time.RFC3339))
}

func TestMendingADamagedLease(t *testing.T) {
	s := kubetest.Shared(t)
	cfg := setUp(t, s.Config(t), 7, 1)
	holder := assign(t, cfg)
	s.Do(t, http.MethodPatch, leasePath(cfg, "uidgen-worker-7"), `{"metadata":{"labels":null,"annotations":{"uidgen/reserved-until-ms":""}}}`)
	require.Error(t, renew(t, holder))

	safeMs := time.Now().Add(time.Hour).UnixMilli()
	s.Run(t, cfg.Namespace, "SAFE_MS="+strconv.FormatInt(safeMs, 10)+"\n"+snippet(t, "kubectl annotate"))
	require.ErrorIs(t, renew(t, holder), worker.ErrLeaseLost, "it never asked for that reservation")
	require.Equal(t, safeMs, list(t, cfg)[0].ReservedUntilMs)
}
