package uidhttp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
	"github.com/uidgen/uidgen/uid/uidtest"
)

func ExampleNew() {
	mux := http.NewServeMux()
	mux.Handle("/uid/", http.StripPrefix("/uid", uidhttp.New(uidtest.New())))

	w := httptest.NewRecorder()
	mux.ServeHTTP(w, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/uid/ids?count=2", nil))
	fmt.Print(w.Body)
	// Output: {"ids":["270892177293320192","270892177293320193"]}
}

func call(ctx context.Context, g uid.Generator, request string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	uidhttp.New(g).ServeHTTP(w, httptest.NewRequestWithContext(ctx, method, target, nil))
	return w
}

func TestRoutes(t *testing.T) {
	const one, badCount = "{\"id\":\"270892177293320192\"}\n", "from 1 to 100000"
	for _, tt := range []struct {
		request string
		status  int
		body    string
	}{
		{"GET /", 200, one},
		{"POST /?cachebuster=1", 200, one},
		{"POST /ids?count=1", 200, "{\"ids\":[\"270892177293320192\"]}\n"},
		{"GET /parse/270892177293320193", 200, `{"id":"270892177293320193","time":"2026-01-01T00:00:00Z","worker":1,"sequence":1}`},
		{"GET /parse/%20%225%22", 200, `"sequence":5`},
		{"GET /healthz", 200, `{"status":"ok"}`},
		{"GET /ids", 400, badCount},
		{"GET /ids?count=0", 400, badCount},
		{"GET /ids?count=-1", 400, badCount},
		{"GET /ids?count=100001", 400, badCount},
		{"GET /ids?count=1000000000000000000000", 400, badCount},
		{"GET /ids?count=1&count=2", 400, badCount},
		{"GET /parse/-5", 400, "negative"},
		{"GET /parse/%3Cscript%3E", 400, `\u003cscript\u003e`},
		{"GET /favicon.ico", 404, "no such path"},
		{"DELETE /", 405, "GET, HEAD, POST"},
		{"POST /healthz", 405, "GET, HEAD"},
	} {
		w := call(t.Context(), uidtest.New(), tt.request)
		assert.Equal(t, tt.status, w.Code, tt.request)
		assert.Contains(t, w.Body.String(), tt.body, tt.request)
		assert.True(t, json.Valid(w.Body.Bytes()), tt.request)
		assert.Equal(t, "application/json", w.Header().Get("Content-Type"), tt.request)
		assert.Equal(t, "no-store", w.Header().Get("Cache-Control"), tt.request)
	}
}

func TestBatchesAreTheGeneratorsIDs(t *testing.T) {
	for _, count := range []int{1023, 1024, 1025, 1559, 1560, 100_000} {
		want := make([]uid.ID, count)
		require.NoError(t, uidtest.New().Fill(t.Context(), want))
		var got struct{ IDs []uid.ID }
		require.NoError(t, json.Unmarshal(call(t.Context(), uidtest.New(), fmt.Sprint("GET /ids?count=", count)).Body.Bytes(), &got))
		require.Equal(t, want, got.IDs)
	}
}

// A failing generator gives out after a number of IDs.
type failing struct {
	uid.Generator
	after int64
	err   error
}

func (f failing) Fill(ctx context.Context, dst []uid.ID) error {
	if f.Stats().Issued >= f.after {
		return f.err
	}
	return f.Generator.Fill(ctx, dst)
}

func TestLackOfIDs(t *testing.T) {
	for _, tt := range []struct {
		request    string
		after      int64
		err        error
		status     int
		retryAfter string
	}{
		{"GET /", 0, uid.ErrBufferEmpty, 503, "1"},
		{"GET /", 0, errors.New("store is down"), 503, "1"},
		{"GET /ids?count=100000", 90_000, uid.ErrClockBackwards, 503, "1"},
		{"GET /healthz", 0, uid.ErrClosed, 503, "1"},
		{"GET /", 0, uid.ErrTimeExhausted, 500, ""},
		{"GET /healthz", 0, uid.ErrTimeExhausted, 503, ""},
	} {
		w := call(t.Context(), failing{uidtest.New(), tt.after, tt.err}, tt.request)
		assert.Equal(t, tt.status, w.Code)
		assert.Equal(t, tt.retryAfter, w.Header().Get("Retry-After"))
		assert.JSONEq(t, fmt.Sprintf(`{"error":%q}`, tt.err), w.Body.String())
	}
}

func TestNoIDsForAClientThatHasGone(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	g := uidtest.New()
	call(ctx, g, "GET /")
	call(ctx, g, "GET /ids?count=100000")
	assert.Zero(t, g.Stats().Issued)
}
