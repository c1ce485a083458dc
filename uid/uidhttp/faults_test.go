package uidhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
	"github.com/uidgen/uidgen/uid/uidtest"
)

const secret = "user=app database=ids host=db.internal:5432"

// A failing generator gives out after a number of IDs, with an error that has the secret.
type failing struct {
	uid.Generator
	after int64
	err   error
}

func (f *failing) Fill(ctx context.Context, dst []uid.ID) error {
	if f.Stats().Issued >= f.after {
		return fmt.Errorf("%w: %s", f.err, secret)
	}
	return f.Generator.Fill(ctx, dst)
}

func TestAReplyNamesOnlyTheKindOfFault(t *testing.T) {
	for _, tt := range []struct {
		request    string
		after      int64
		err        error
		status     int
		retryAfter string
		kind       string
	}{
		{"GET /", 0, errors.Join(uid.ErrBufferEmpty, uid.ErrStore), 503, "1", "the worker store is unavailable"},
		{"GET /healthz", 0, errors.Join(context.DeadlineExceeded, uid.ErrStore), 503, "1", "the worker store is unavailable"},
		{"GET /api/snowflake/get/a", 0, errors.New("a handler's own error"), 503, "1", "no ID can be issued now"},
		{"GET /ids?count=100000", 9000, uid.ErrClockBackwards, 503, "1", "the server's clock is behind"},
		{"GET /?format=text", 0, uid.ErrMaxLead, 503, "1", "MaxLead reached; try later, or ask for fewer IDs"},
		{"GET /healthz", 0, uid.ErrClosed, 503, "1", "the generator is closed"},
		{"GET /", 0, uid.ErrTimeExhausted, 500, "", "the layout has run out of time"},
		{"GET /healthz", 0, uid.ErrTimeExhausted, 503, "", "the layout has run out of time"},
	} {
		w := call(t.Context(), &failing{uidtest.New(), tt.after, tt.err}, tt.request)
		assert.Equal(t, tt.status, w.Code, tt.kind)
		assert.Equal(t, tt.retryAfter, w.Header().Get("Retry-After"), tt.kind)
		assert.JSONEq(t, fmt.Sprintf(`{"error":%q}`, tt.kind), w.Body.String())
	}
}

// logged returns a service that fails, and logs to w.
func logged(t *testing.T, w io.Writer) (service, *failing) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(w, nil)))
	g := &failing{uidtest.New(), 0, uid.ErrStore}
	return service{t, g, uidhttp.New(g)}, g
}

func TestTheLogHasEachKindsDetailsOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		s, g := logged(t, &log)
		for range 90 {
			for _, g.err = range []error{uid.ErrStore, uid.ErrClosed, context.Canceled} {
				s.get("/")
			}
			time.Sleep(time.Second)
		}
		synctest.Wait()
		assert.Equal(t, 4, strings.Count(log.String(), secret), "two of each fault, and none for a client that left")
	})
}

func TestABlockedLogHoldsUpNoReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, w := io.Pipe()
		defer func() { _ = unread.Close() }()
		s, _ := logged(t, w)
		r := s.get("/")
		assert.Equal(t, http.StatusServiceUnavailable, r.status)
		assert.Zero(t, r.took)
	})
}
