package uidhttp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
	"github.com/uidgen/uidgen/uid/uidtest"
)

// A watched generator calls fill in place of its own.
type watched struct {
	uid.Generator
	fill func(context.Context) error
}

func (w watched) Fill(ctx context.Context, _ []uid.ID) error { return w.fill(ctx) }

func TestAClientThatSentABodyCanHangUp(t *testing.T) {
	for _, path := range []string{"/", "/ids?count=100", "/api/snowflake/get/a"} {
		for _, body := range []io.Reader{strings.NewReader("{}"), iotest.OneByteReader(strings.NewReader("chunked"))} {
			client, hangUp := context.WithCancel(t.Context())
			ended := make(chan error, 1)
			server := httptest.NewServer(uidhttp.New(watched{uidtest.New(), func(ctx context.Context) error {
				hangUp()
				select {
				case <-ctx.Done():
				case <-time.After(10 * time.Second):
				}
				ended <- ctx.Err()
				return context.Canceled
			}}))
			req, err := http.NewRequestWithContext(client, http.MethodPost, server.URL+path, body)
			require.NoError(t, err)
			_, err = server.Client().Do(req) //nolint:bodyclose // there is no reply
			require.ErrorIs(t, err, context.Canceled)
			require.ErrorIs(t, <-ended, context.Canceled, path)
			server.Close()
		}
	}
}

func TestBodies(t *testing.T) {
	for status, body := range map[int]io.Reader{
		http.StatusOK:                    strings.NewReader(strings.Repeat("x", 1<<20)),
		http.StatusRequestEntityTooLarge: strings.NewReader(strings.Repeat("x", 1<<20+1)),
		http.StatusBadRequest:            iotest.ErrReader(io.ErrUnexpectedEOF),
	} {
		g, w := uidtest.New(), httptest.NewRecorder()
		uidhttp.New(g).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body))
		assert.Equal(t, status, w.Code)
		assert.Equal(t, status == http.StatusOK, g.Stats().Issued > 0)
	}
}

// Whatever the query, a request is served or refused, and its cost is bounded.
func FuzzQuery(f *testing.F) {
	f.Add("count=3&shard=1&shards=5&format=text")
	f.Add("count=9223372036854775807&shard=0&shards=4096;%zz")
	f.Fuzz(func(t *testing.T, query string) {
		g, w := uidtest.New(), httptest.NewRecorder()
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/ids", nil)
		r.URL.RawQuery = query
		uidhttp.New(g).ServeHTTP(w, r)
		require.Contains(t, []int{http.StatusOK, http.StatusBadRequest}, w.Code)
		require.Equal(t, w.Code == http.StatusOK, g.Stats().Issued > 0)
		require.Less(t, g.Stats().Issued, int64(11_000_000))
	})
}
