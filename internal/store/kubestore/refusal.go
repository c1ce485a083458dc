package kubestore

// What the API server's refusals mean.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/uidgen/uidgen/worker/lease"
)

// maxRetryAfter keeps a gateway's mistake from stopping renewals for long.
const maxRetryAfter = time.Minute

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
func (a *api) explain(verb string, got reply) error {
	status := got.status
	r := &refusal{status: status}
	if json.Unmarshal(got.body, r) != nil || r.Message == "" {
		r.Message = fmt.Sprintf("%.200q", bytes.TrimSpace(got.body))
	}
	var err error = r
	switch {
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		status == http.StatusGone: // the list's next page has been compacted
		if wait := a.retryAfter(got.header); wait > 0 {
			return lease.RetryAfter(fmt.Errorf("%w; it asks for a pause of %v", r, wait), wait)
		}
		return err

	// A server that has just started gives these two until it has loaded its Roles and its
	// namespaces. A quota's or a policy's 403 is worded otherwise.
	case status == http.StatusForbidden && strings.Contains(r.Message, "cannot "+verb+" resource"):
		return fmt.Errorf("the right %q on leases.coordination.k8s.io in namespace %q is missing; "+
			"check the namespace's name, and bind a Role there with list, create and update: %w", verb, a.namespace, r)
	case status == http.StatusForbidden && strings.Contains(r.Message, "not yet ready to handle request"):
		return err

	// A server gives this while it cannot check tokens, and a pod's token is replaced soon after it expires.
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%w; check the credentials, and note that x-kube-server, or a Server without a Client, gets none; "+
			"after a restore of etcd, pods that are newer than the snapshot have void tokens, so stop them and run `uidgen recover`", r)

	case status == http.StatusNotFound && r.Details.Kind == "namespaces":
		err = fmt.Errorf("namespace %q does not exist; create it, or correct its name: %w", a.namespace, r)
	case status == http.StatusNotFound:
		err = fmt.Errorf("%w; check that the URL is that of a Kubernetes API server", r)
	case status >= 300 && status < 400:
		err = fmt.Errorf("%w; redirects are not followed, so give the API server's own URL", r)
	}
	return lease.Permanent(err)
}

// retryAfter returns the pause that a header asks for, in seconds or as a date. It is not
// positive if there is none.
func (a *api) retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		now, _ := a.clock.now()
		return min(date.Sub(now), maxRetryAfter).Round(time.Second)
	}
	seconds, _ := strconv.ParseUint(text, 10, 16) // 0 for other text, and the most for a number that is too large
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}
