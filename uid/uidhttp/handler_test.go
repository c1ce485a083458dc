package uidhttp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
	"github.com/uidgen/uidgen/uid/uidtest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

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
	base32 := uid.ID(270892177293320193).Base32()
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
		{"GET /livez", 200, `{"status":"ok"}`},
		{"GET /layout", 200, `{"layout":"30/20/13/1s@2025-01-01T00:00:00Z","timeBits":30,"workerBits":20,"seqBits":13,` +
			`"tickMs":1000,"epoch":"2025-01-01T00:00:00Z","end":"2059-01-10T13:37:04Z"}`},
		{"GET /parse/" + base32, 200, `"id":"270892177293320193"`},
		{"GET /parse/" + strings.ToLower(base32[:5]+"-"+base32[5:9]+"-"+base32[9:]), 200, `"id":"270892177293320193"`},
		{"GET /parse/1234567890123", 200, `"id":"1234567890123"`},
		{"GET /parse/0000000000005", 200, `"id":"5"`},
		{"GET /parse/0-000000000010", 200, `"id":"32"`},
		{"GET /parse/0000000000010", 400, "write 10 for decimal, or 0-000000000010 for base 32"},
		{"GET /parse/-1234567890123", 400, "negative"},
		{"GET /parse/" + base32[1:], 400, "base 32"},
		{"GET /parse/", 400, "decimal digits"},
		{"HEAD /ids?count=0", 400, badCount},
		{"GET /ids", 400, badCount},
		{"GET /ids?count=0", 400, badCount},
		{"GET /ids?count=-1", 400, badCount},
		{"GET /ids?count=100001", 400, badCount},
		{"GET /ids?count=1000000000000000000000", 400, badCount},
		{"GET /ids?count=1&count=2", 400, badCount},
		{"GET /?format=json&a=%zz", 200, one},
		{"GET /?format=xml", 400, "want json or text"},
		{"GET /?format=", 400, "want json or text"},
		{"GET /ids?count=1&format=text&format=json", 400, "want json or text"},
		{"GET /?shard=3&shards=16", 200, `{"id":"270892177293320195"}`},
		{"GET /?Shard=+03&SHARDS=16", 200, `{"id":"270892177293320195"}`},
		{"GET /ids?count=2&shard=3&shards=16", 200, `{"ids":["270892177293320195","270892177293320211"]}`},
		{"GET /?shard=0&shards=1", 200, one},
		{"GET /?shard=3", 400, "both shard and shards"},
		{"GET /ids?count=1&shards=3", 400, "both shard and shards"},
		{"GET /?shard=&shards=", 400, "shard must be one whole number"},
		{"GET /?shard=1&shards=0x10", 400, "shards must be one whole number"},
		{"GET /?shard=1&shard=2&shards=4", 400, "shard must be one whole number"},
		{"GET /?shard=1;shards=4", 400, "malformed"},
		{"GET /?shard=4&shards=4", 400, "want 0 to 3"},
		{"GET /?shard=-1&shards=4", 400, "want 0 to 3"},
		{"GET /?shard=0&shards=0", 400, "want 1 to 4096"},
		{"GET /?shard=0&shards=4097", 400, "want 1 to 4096"},
		{"HEAD /ids?count=100000&shard=0&shards=101", 400, "10000000 at most"},
		{"GET /api/segment/get/a", 404, "no such path"},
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
		assert.Equal(t, "*", w.Header().Get("Vary"), tt.request)
	}
}

func TestTextReplies(t *testing.T) {
	const first, second = "270892177293320192", "270892177293320193"
	for request, want := range map[string]string{
		"GET /?format=text":                    first + "\n",
		"POST /?format=+Text&shard=1&shards=2": second + "\n",
		"GET /ids?count=2&format=text":         first + "\n" + second + "\n",
		"GET /api/snowflake/get/orders":        first,
		"PUT /api/snowflake/get/a.b?format=x":  first,
		"DELETE /api/snowflake/get/%E5%8F%B6/": first,
	} {
		w := call(t.Context(), uidtest.New(), request)
		assert.Equal(t, http.StatusOK, w.Code, request)
		assert.Equal(t, want, w.Body.String(), request)
		assert.Equal(t, "text/plain; charset=utf-8", w.Header().Get("Content-Type"), request)
		assert.Equal(t, "no-store", w.Header().Get("Cache-Control"), request)
	}
}

// The counts lie around those of one draw and of one write.
func TestBatchesAreTheGeneratorsIDs(t *testing.T) {
	for _, count := range []int{1, 2, 1023, 1024, 1025, 2978, 2979, testsize.Pick(9000, 100_000)} {
		for _, shards := range []int{1, 3} {
			reference := uidtest.New().(*uidtest.Generator)
			var ids []string
			for range count {
				id, _ := reference.NextInShard(t.Context(), shards-1, shards)
				ids = append(ids, id.String())
			}
			for format, want := range map[string]string{
				"json": `{"ids":["` + strings.Join(ids, `","`) + "\"]}\n",
				"text": strings.Join(ids, "\n") + "\n",
			} {
				request := fmt.Sprintf("GET /ids?count=%d&format=%s&shard=%d&shards=%d", count, format, shards-1, shards)
				w := call(t.Context(), embedding{uidtest.New()}, request)
				require.True(t, want == w.Body.String(), request)
				require.Equal(t, fmt.Sprint(len(want)), w.Header().Get("Content-Length"), request)
			}
		}
	}
}

// An embedding generator has only the methods of the interface.
type embedding struct{ uid.Generator }

func TestNoIDsForAClientThatHasGone(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	g := uidtest.New()
	call(ctx, g, "GET /")
	call(ctx, g, "GET /ids?count=100000")
	assert.Zero(t, g.Stats().Issued)
}

func TestRequestsThatDrawNothing(t *testing.T) {
	g := uidtest.New()
	for _, request := range []string{"HEAD /ids?count=100000&shard=0&shards=100", "HEAD /?shard=0&shards=2", "GET /livez", "GET /layout"} {
		assert.Equal(t, http.StatusOK, call(t.Context(), g, request).Code, request)
	}
	assert.Zero(t, g.Stats().Issued)
	require.NoError(t, g.Close())
	assert.Equal(t, http.StatusOK, call(t.Context(), g, "GET /livez").Code)
}

// A stuck generator never gives an ID.
type stuck struct{ uid.Generator }

func (stuck) Fill(ctx context.Context, _ []uid.ID) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestEveryWaitEndsWithAReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for request, limit := range map[string]time.Duration{
			"GET /": 50 * time.Second, "GET /ids?count=5": 50 * time.Second, "GET /healthz": 2 * time.Second,
		} {
			began := time.Now()
			w := call(t.Context(), stuck{uidtest.New()}, request)
			assert.Equal(t, limit, time.Since(began), request)
			assert.Equal(t, http.StatusServiceUnavailable, w.Code, request)
			assert.Contains(t, w.Body.String(), "did not give the IDs in time", request)
		}

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		assert.Contains(t, call(ctx, stuck{uidtest.New()}, "GET /").Body.String(), "the server is shutting down")
	})
}
