package uidhttp

// What a client and the log are told when there is no ID to give.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/uidgen/uidgen/uid"
)

var errQueueTooLong = errors.New("too many batches are waiting")

// A fault is a kind of failure. Its text is all that a client sees, since an error can
// name the store's host, database and user.
type fault struct {
	is   error
	text string
}

// An error is reported as the first fault that it matches. The last fault matches any error.
var faults = [...]fault{
	{uid.ErrTimeExhausted, "the layout has run out of time"},
	{uid.ErrStore, "the worker store is unavailable"},
	{uid.ErrMaxLead, "MaxLead reached; try later, or ask for fewer IDs"},
	{errQueueTooLong, "the IDs would take too long now; try later, or ask for fewer"},
	{uid.ErrClockBackwards, "the server's clock is behind"},
	{uid.ErrClosed, "the generator is closed"},
	{context.DeadlineExceeded, "the generator did not give the IDs in time"},
	{context.Canceled, "the server is shutting down, or the request was cancelled"},
	{nil, "no ID can be issued now"},
}

// unavailable reports a failure to draw IDs, as a 503 with Retry-After. If the layout has run out
// of time, no retry can help, and the reply has the status ended instead.
func (h *handler) unavailable(w http.ResponseWriter, err error, ended int) {
	kind := slices.IndexFunc(faults[:], func(f fault) bool { return f.is == nil || errors.Is(err, f.is) })
	f := faults[kind]
	if !errors.Is(f.is, context.Canceled) && h.logged[kind].Allows(time.Minute) { // do not log a client that has hung up
		h.log.Warn("uidhttp: a request got no IDs", "reply", f.text, "error", err)
	}
	wait := time.Second
	switch refused, ok := errors.AsType[retryError](err); {
	case errors.Is(f.is, uid.ErrTimeExhausted):
		fail(w, ended, f.text)
		return
	case ok:
		wait = max(wait, refused.retryAfter)
	case errors.Is(f.is, uid.ErrMaxLead):
		wait = max(wait, h.gen.Stats().MoreIn)
	}
	w.Header().Set("Retry-After", fmt.Sprintf("%.0f", math.Ceil(wait.Seconds())))
	fail(w, http.StatusServiceUnavailable, f.text)
}
