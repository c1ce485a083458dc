package kubestore

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/retry"
)

func TestRetryAfter(t *testing.T) {
	type marked interface {
		error
		RetryAfter() time.Duration
	}
	pauseFor := func(status int, header string) time.Duration {
		_, err := serving(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(status)
		}).List(t.Context(), 0, 1, 1)
		require.Equal(t, status, statusOf(err))
		require.False(t, retry.IsPermanent(err))
		if m, ok := errors.AsType[marked](err); ok {
			return m.RetryAfter()
		}
		return 0
	}
	date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
	for header, want := range map[string]time.Duration{
		"8": 8 * time.Second, "3600": time.Minute, "99999999999999999999": time.Minute, date(24 * time.Hour): time.Minute,
		"": 0, "0": 0, "-5": 0, "soon": 0, date(-time.Hour): 0,
	} {
		for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			got := pauseFor(status, header)
			assert.True(t, want <= got && got <= want+want/4, "%d with %q: %v", status, header, got)
		}
	}
	assert.InDelta(t, 40, pauseFor(http.StatusTooManyRequests, date(40*time.Second)).Seconds(), 15)
}

func TestOnlyAStartingServers403IsRetried(t *testing.T) {
	for message, permanent := range map[string]bool{
		`User \"u\" cannot list resource \"leases\"`: false,
		"not yet ready to handle request":            false,
		"exceeded quota: leases":                     true,
	} {
		_, err := answering(t, http.StatusForbidden, `{"message":"`+message+`"}`).List(t.Context(), 0, 1, 1)
		require.Error(t, err)
		assert.Equal(t, permanent, retry.IsPermanent(err), err)
	}
}
