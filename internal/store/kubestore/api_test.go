package kubestore

// Answers that a real API server does not give on demand. The integration module has the rest.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/worker/lease"
)

const emptyList = `{"kind":"LeaseList"}`

var existing = lease.Record{Version: `{"uid":"u","resourceVersion":"1"}`}

func serving(t *testing.T, h http.HandlerFunc) *Store {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	s, err := New(Config{Name: "uidgen", Namespace: "ids", Server: server.URL})
	require.NoError(t, err)
	return s
}

func answering(t *testing.T, status int, body string) *Store {
	return serving(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func TestAClockFarFromTheServersIsLogged(t *testing.T) {
	for offset, want := range map[time.Duration]string{0: "^$", time.Hour + 30*time.Second: "behind=1h0m", -time.Hour - 30*time.Second: "ahead=1h0m"} {
		s := serving(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", time.Now().Add(offset).UTC().Format(http.TimeFormat))
			_, _ = io.WriteString(w, emptyList)
		})
		var log strings.Builder
		s.api.log = slog.New(slog.NewTextHandler(&log, nil))
		_, err := s.List(t.Context(), 0, 1, 1)
		require.NoError(t, err)
		assert.Regexp(t, want, log.String())
	}
}

func TestOnlyLastingErrorsArePermanent(t *testing.T) {
	for status, permanent := range map[int]bool{
		408: false, 410: false, 429: false, 500: false, 502: false, 503: false, 504: false,
		202: true, 400: true, 401: false, 403: true, 413: true, 422: true,
	} {
		s := answering(t, status, `{"message":"the cause"}`)
		_, listErr := s.List(t.Context(), 0, 1, 1)
		_, createErr := s.Swap(t.Context(), lease.Record{}, lease.Record{}, time.Minute)
		_, updateErr := s.Swap(t.Context(), existing, lease.Record{}, time.Minute)
		for _, err := range []error{listErr, createErr, updateErr} {
			assert.ErrorContains(t, err, fmt.Sprintf("%d %s: the cause", status, http.StatusText(status)))
			assert.Equal(t, permanent, retry.IsPermanent(err), err)
			assert.NotErrorIs(t, err, lease.ErrConflict)
		}
	}
}

func TestAnUpdateOfWhatIsGoneIsAConflict(t *testing.T) {
	_, err := answering(t, http.StatusNotFound, `{"details":{"kind":"namespaces"}}`).Swap(t.Context(), existing, lease.Record{}, time.Minute)
	require.ErrorIs(t, err, lease.ErrConflict)
}

func TestAVersionWithoutItsConditionsIsNotSent(t *testing.T) {
	s := serving(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	for _, version := range []string{"7", "null", `{"uid":"u"}`, `{"resourceVersion":"1"}`} {
		_, err := s.Swap(t.Context(), lease.Record{Version: version}, lease.Record{}, time.Minute)
		assert.ErrorIs(t, err, lease.ErrConflict, version)
	}
}

func TestAnotherServersSuccessIsNoSuccess(t *testing.T) {
	for _, body := range []string{"", "<html>Sign in</html>", "null", "{}", "[]", `{"kind":"Status"}`} {
		s := answering(t, http.StatusOK, body)
		_, err := s.List(t.Context(), 0, 1, 1)
		assert.ErrorContains(t, err, "check that the URL is", body)
		_, err = s.Swap(t.Context(), existing, lease.Record{}, time.Minute)
		assert.ErrorContains(t, err, "check that the URL is", body)
	}
}

func TestAWriteThatWasAlteredIsNoSuccess(t *testing.T) {
	s := serving(t, func(w http.ResponseWriter, r *http.Request) {
		var o object
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&o))
		o.Metadata.Annotations[reservedKey] = "1"
		assert.NoError(t, json.NewEncoder(w).Encode(o))
	})
	_, err := s.Swap(t.Context(), existing, lease.Record{ReservedUntilMs: 1}, time.Minute)
	require.NoError(t, err)
	_, err = s.Swap(t.Context(), existing, lease.Record{ReservedUntilMs: 2}, time.Minute)
	require.ErrorContains(t, err, "was not stored as it was sent")
}

func TestAnswersAndErrorsAreBounded(t *testing.T) {
	_, err := serving(t, func(w http.ResponseWriter, _ *http.Request) {
		for err, spaces := error(nil), strings.Repeat(" ", 1<<16); err == nil; {
			_, err = io.WriteString(w, spaces)
		}
	}).List(t.Context(), 0, 1, 1)
	require.ErrorContains(t, err, "over 16 MiB")

	_, err = answering(t, http.StatusBadGateway, strings.Repeat("<p>\n", 10_000)).List(t.Context(), 0, 1, 1)
	require.Less(t, len(err.Error()), 600)
	require.NotContains(t, err.Error(), "\n")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer server.Close()

	own := &http.Client{}
	for _, client := range []*http.Client{nil, own} {
		s, err := New(Config{Name: "uidgen", Namespace: "ids", Server: server.URL, Client: client})
		require.NoError(t, err)
		_, err = s.Swap(t.Context(), existing, lease.Record{}, time.Minute)
		require.ErrorContains(t, err, "redirects are not followed")
	}
	require.Nil(t, own.CheckRedirect, "the caller's client was changed")
}

func TestAServersPathIsKept(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/clusters/a/apis/coordination.k8s.io/v1/namespaces/ids/leases", r.URL.Path)
		_, _ = io.WriteString(w, emptyList)
	}))
	defer server.Close()
	s, err := New(Config{Name: "uidgen", Namespace: "ids", Server: " " + server.URL + "/clusters/a/\r\n"})
	require.NoError(t, err)
	_, err = s.List(t.Context(), 0, 1, 1)
	require.NoError(t, err)

	server.Close()
	_, err = s.List(t.Context(), 0, 1, 1)
	require.False(t, err == nil || errors.Is(err, lease.ErrConflict) || retry.IsPermanent(err), "a server that is down gave %v", err)
}
