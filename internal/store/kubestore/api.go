package kubestore

// The three calls to the API server.

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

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
	skew      lease.ClockCheck
	log       *slog.Logger
	timedOut  atomic.Bool // the last call did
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
	got, err := a.exchange(req)
	switch {
	case err != nil:
		return result, err
	case len(got.body) > maxAnswer:
		return result, lease.Permanent(fmt.Errorf("the API server's answer is over %d MiB; look for large annotations on the Leases", maxAnswer>>20))
	case got.status != http.StatusOK && got.status != http.StatusCreated:
		return result, a.explain(verb, got)
	case json.Unmarshal(got.body, &result) != nil || !result.genuine():
		return result, lease.Permanent(fmt.Errorf("the answer of %s is not about Leases; check that the URL is that of a Kubernetes API server", a.leases.Host))
	}
	// Only now, since an error may be a gateway's, with another clock.
	if date, err := http.ParseTime(got.header.Get("Date")); err == nil {
		a.clock.observe(date)
		a.skew.Compare(a.log, asked, date)
	}
	return result, nil
}

// A reply is a response that has been read, up to one byte past maxAnswer.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (a *api) exchange(req *http.Request) (_ reply, err error) {
	// A timeout closes an HTTP/1.1 connection, but HTTP/2 would stay on a silent one. A
	// client may hide its connections, or have other requests on them, so this one also asks
	// to be its connection's last. Neither step cuts a request of the caller's.
	if a.timedOut.Load() {
		a.client.CloseIdleConnections()
		req.Close = true
	}
	defer func() {
		e, ok := errors.AsType[net.Error](err)
		a.timedOut.Store(ok && e.Timeout() || err != nil && req.Context().Err() != nil)
	}()

	resp, err := a.client.Do(req)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return reply{}, lease.Permanent(fmt.Errorf("%w; give a Client that trusts the cluster's certificate authority", err))
	} else if err != nil {
		return reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
	if err != nil {
		return reply{}, fmt.Errorf("reading the API server's answer: %w", err)
	}
	return reply{resp.StatusCode, resp.Header, body}, nil
}
