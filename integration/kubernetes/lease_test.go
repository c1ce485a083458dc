package kubernetes_test

// What becomes of Leases that people and other programs touch.

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/kubernetes"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

const firstLease = "uidgen-worker-0"

func renew(t *testing.T, g worker.Grant) error {
	_, err := g.Lease.Reserve(t.Context(), time.Now())
	return err
}

func list(t *testing.T, cfg kubernetes.Config) []lease.Record {
	t.Helper()
	records, err := newStore(t, cfg).List(t.Context(), 0, 1023, 1024)
	require.NoError(t, err)
	return records
}

// refused checks that a start fails for good, with an error that has all the words.
func refused(t *testing.T, cfg kubernetes.Config, words ...string) {
	t.Helper()
	_, err := newAssigner(t, cfg).Assign(t.Context(), request)
	for _, word := range words {
		require.ErrorContains(t, err, word)
	}
}

func TestADeletedLeaseIsWrittenBack(t *testing.T) {
	s := kubetest.Shared(t)
	cfg := setUp(t, s.Config(t), 0, 2)
	g := assign(t, cfg)
	s.Do(t, http.MethodDelete, leasePath(cfg, firstLease), "")

	require.NoError(t, renew(t, g))
	records := list(t, cfg)
	require.Len(t, records, 1)
	require.True(t, records[0].Held())
	require.Greater(t, assign(t, cfg).Lease.Start().UnixMilli(), records[0].ReservedUntilMs, "a new lease starts at the floor")
}

func TestABadLeaseIsNamedAndLeftAlone(t *testing.T) {
	s := kubetest.Shared(t)
	note := func(key, value string) string {
		return fmt.Sprintf(`{"metadata":{"annotations":{"uidgen/%s":%s}}}`, key, value)
	}
	for name, c := range map[string]struct{ patch, want string }{
		"no label":       {`{"metadata":{"labels":null}}`, "lost its label uidgen/name=uidgen"},
		"another label":  {`{"metadata":{"labels":{"uidgen/name":"other"}}}`, "lost its label uidgen/name=uidgen"},
		"no annotations": {`{"metadata":{"annotations":null}}`, "damaged"},
		"no reservation": {note("reserved-until-ms", "null"), "uidgen/reserved-until-ms"},
		"a float":        {note("reserved-until-ms", `"1.8e12"`), `uidgen/reserved-until-ms is "1.8e12"`},
		"no layout":      {note("layout", "null"), "uidgen/layout"},
		"a newer format": {note("format", `"2"`), "upgrade the program"},
		"no spec":        {`{"spec":null}`, "spec.renewTime"},
		"foreign":        {`{"metadata":{"labels":null,"annotations":null}}`, "belongs to another program"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := setUp(t, s.Config(t), 0, 2)
			g := assign(t, cfg)
			s.Do(t, http.MethodPatch, leasePath(cfg, firstLease), c.patch)
			before := s.Do(t, http.MethodGet, leasePath(cfg, firstLease), "")

			refused(t, cfg, `"`+firstLease+`"`, c.want)
			err := renew(t, g)
			require.ErrorContains(t, err, c.want)
			require.True(t, retry.IsPermanent(err))
			require.Equal(t, before, s.Do(t, http.MethodGet, leasePath(cfg, firstLease), ""))

			setUp(t, cfg, 1, 1) // a range without it is not disturbed
			require.EqualValues(t, 1, assign(t, cfg).ID)
		})
	}
}

func TestALeaseThatOnlyHasOurLabelIsNamed(t *testing.T) {
	s := kubetest.Shared(t)
	cfg := setUp(t, s.Config(t), 0, 4)
	s.Do(t, http.MethodPost, leasePath(cfg, ""), `{"metadata":{"name":"uidgen-worker-007","labels":{"uidgen/name":"uidgen"}}}`)
	refused(t, cfg, `"uidgen-worker-007"`, "remove the label")
}

func TestIDSpacesInOneNamespaceStayApart(t *testing.T) {
	s := kubetest.Shared(t)
	cfg := s.Config(t)
	s.Do(t, http.MethodPost, leasePath(cfg, ""), `{"metadata":{"name":"a-0"}}`) // a leader election
	names := []string{"a", "a-worker", "a-worker-0", "a-layout", "0", strings.Repeat("a", 63)}
	for _, cfg.Name = range names {
		assert.Zero(t, assign(t, setUp(t, cfg, 0, 1)).ID, cfg.Name)
	}
	for _, cfg.Name = range names {
		assert.Len(t, list(t, cfg), 1, cfg.Name)
	}
}

func TestWhatOthersAddSurvivesEveryWrite(t *testing.T) {
	s := kubetest.Shared(t)
	cfg := setUp(t, s.Config(t), 0, 1)
	g := assign(t, cfg)
	s.Do(t, http.MethodPatch, leasePath(cfg, firstLease), `{"metadata":{
		"labels":{"team":"ids"}, "annotations":{"note":"<keep> \"this\""}, "finalizers":["example.com/keep"],
		"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"owner","uid":"1"}]}}`)
	s.Do(t, http.MethodDelete, leasePath(cfg, firstLease), "") // the finalizer blocks it

	require.NoError(t, renew(t, g))
	require.NoError(t, renew(t, g))
	require.NoError(t, g.Lease.Release(t.Context(), time.Now()))
	require.NoError(t, renew(t, assign(t, cfg)))

	require.Equal(t, `ids <keep> "this" example.com/keep owner`, s.Run(t, cfg.Namespace, "kubectl get lease "+firstLease+
		" -o jsonpath='{.metadata.labels.team} {.metadata.annotations.note} {.metadata.finalizers[0]} {.metadata.ownerReferences[0].name}'"))
}

func TestAListFollowsThePages(t *testing.T) {
	cfg := setUp(t, kubetest.Shared(t).Config(t), 0, 16)
	for range 7 {
		assign(t, cfg)
	}
	requests := 0
	cfg.Client = intercept(cfg.Client, func(r *http.Request) {
		requests++
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "limit=500", "limit=3", 1)
	}, nil)
	require.Len(t, list(t, cfg), 7)
	require.GreaterOrEqual(t, requests, 3)
}

// intercept returns a client that shows each request and each response to a function, if there is one.
func intercept(client *http.Client, before func(*http.Request), after func(*http.Response)) *http.Client {
	return &http.Client{Transport: kubetest.Transport(func(r *http.Request) (*http.Response, error) {
		if r = r.Clone(r.Context()); before != nil {
			before(r)
		}
		resp, err := client.Transport.RoundTrip(r)
		if err == nil && after != nil {
			after(resp)
		}
		return resp, err
	})}
}

// The process cannot change its own clock, so the server's is made to seem wrong.
func TestExpiryFollowsTheServersClock(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			cfg := setUp(t, kubetest.Shared(t).Config(t), 0, 1)
			cfg.TTL = 10 * time.Minute
			cfg.Client = intercept(cfg.Client, nil, func(resp *http.Response) {
				date, err := http.ParseTime(resp.Header.Get("Date"))
				assert.NoError(t, err)
				resp.Header.Set("Date", date.Add(skew).Format(http.TimeFormat))
			})
			holder := assign(t, cfg)
			_, err := newAssigner(t, cfg).Assign(t.Context(), request)
			require.ErrorIs(t, err, worker.ErrExhausted)

			skew += 11 * time.Minute
			assign(t, cfg)
			require.ErrorIs(t, renew(t, holder), worker.ErrLeaseLost)
		})
	}
}
