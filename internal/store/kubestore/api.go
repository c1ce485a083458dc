package kubestore

// The three calls to the API server, and what its refusals mean.

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/worker/lease"
)

// maxAnswer bounds a response. A full page of our Leases has about 0.5 MiB.
const maxAnswer = 16 << 20

// An api reaches the Leases of one namespace.
type api struct {
	client    *http.Client
	leases    *url.URL
	namespace string
	clock     serverClock
	skew      storekit.ClockCheck
	log       *slog.Logger
}

type page struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Continue string `json:"continue"`
	} `json:"metadata"`
	Items []object `json:"items"`
}

// An answer is what the server sends on success.
type answer interface {
	// genuine tells it from another server's JSON, which could pass for an empty store.
	genuine() bool
}

func (p page) genuine() bool   { return p.Kind == "LeaseList" }
func (o object) genuine() bool { return o.Kind == "Lease" }

func (a *api) list(ctx context.Context, query url.Values) (page, error) {
	return call[page](ctx, a, "list", http.MethodGet, a.leases.String()+"?"+query.Encode(), nil)
}

func (a *api) create(ctx context.Context, o object) (object, error) {
	return call[object](ctx, a, "create", http.MethodPost, a.leases.String(), &o)
}

func (a *api) update(ctx context.Context, o object) (object, error) {
	o, err := call[object](ctx, a, "update", http.MethodPut, a.leases.JoinPath(o.Metadata.Name).String(), &o)
	if status := statusOf(err); status == http.StatusConflict || status == http.StatusNotFound {
		err = lease.ErrConflict // 404: the Lease went with its namespace
	}
	return o, err
}

// call makes one request. verb is the right that it needs.
func call[T answer](ctx context.Context, a *api, verb, method, target string, o *object) (result T, err error) {
	var body []byte
	if o != nil {
		if body, err = json.Marshal(o); err != nil {
			return result, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "uidgen")

	asked := time.Now()
	resp, err := a.client.Do(req)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return result, lease.Permanent(fmt.Errorf("%w; give a Client that trusts the cluster's certificate authority", err))
	} else if err != nil {
		return result, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
	switch {
	case err != nil:
		return result, fmt.Errorf("reading the API server's answer: %w", err)
	case len(body) > maxAnswer:
		return result, lease.Permanent(fmt.Errorf("the API server's answer is over %d MiB; look for large annotations on the Leases", maxAnswer>>20))
	case resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusCreated:
		return result, a.explain(verb, resp.StatusCode, body)
	case json.Unmarshal(body, &result) != nil || !result.genuine():
		return result, lease.Permanent(fmt.Errorf("the answer of %s is not about Leases; check that Server is a Kubernetes API server", a.leases.Host))
	}
	// Only now, since an error may be a gateway's, with another clock.
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		a.clock.observe(date)
		a.skew.Compare(a.log, asked, date)
	}
	return result, nil
}

// A refusal is an answer other than success.
type refusal struct {
	status  int
	Message string `json:"message"`
	Details struct {
		Kind string `json:"kind"`
	} `json:"details"`
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the API server answered %d %s: %.500s", r.status, http.StatusText(r.status), r.Message)
}

// statusOf returns the HTTP status of a refusal, and 0 for other errors.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// explain returns the error for a refusal, with the way out where that is known.
func (a *api) explain(verb string, status int, body []byte) error {
	r := &refusal{status: status}
	if json.Unmarshal(body, r) != nil || r.Message == "" {
		r.Message = fmt.Sprintf("%.200q", bytes.TrimSpace(body))
	}
	var err error = r
	switch {
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		status == http.StatusGone: // the list's next page has been compacted
		return err
	case status == http.StatusForbidden && strings.Contains(r.Message, "cannot "+verb+" resource"): // not a quota or a policy
		err = fmt.Errorf("the right %q on leases.coordination.k8s.io in namespace %q is missing; "+
			"check the namespace's name, and bind a Role there with list, create and update: %w", verb, a.namespace, r)
	case status == http.StatusUnauthorized:
		err = fmt.Errorf("%w; check the credentials, and note that a Server without a Client gets none", r)
	case status == http.StatusNotFound && r.Details.Kind == "namespaces":
		err = fmt.Errorf("namespace %q does not exist; create it, or correct Namespace: %w", a.namespace, r)
	case status == http.StatusNotFound:
		err = fmt.Errorf("%w; check that Server is a Kubernetes API server", r)
	case status >= 300 && status < 400:
		err = fmt.Errorf("%w; redirects are not followed, so give the API server's own URL as Server", r)
	}
	return lease.Permanent(err)
}
