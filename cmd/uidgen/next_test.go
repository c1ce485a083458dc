package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/store/backend"
)

func TestNextWaitsOnlyBrieflyForAConnection(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	host := server.Listener.Addr().String()
	require.NoError(t, server.Listener.Close())
	await := func(address string, patience time.Duration) error {
		return storeFlags{Store: setting{address, true}}.readStore(quiet, func(s *backend.Store) error { return awaitConnection(t.Context(), s, patience) })
	}
	kubernetes := "kubernetes://shop?x-kube-server=http://" + host
	for _, address := range []string{"mysql://app@" + host + "/ids", "postgres://app@" + host + "/ids", kubernetes} {
		assert.Regexp(t, `(?s)^cannot reach .*`+host, await(address, 50*time.Millisecond), address)
	}

	// Any answer ends the wait, since the generator's start then knows best what to do.
	waited := make(chan error)
	go func() { waited <- await(kubernetes, time.Minute) }()
	select {
	case err := <-waited:
		require.FailNow(t, "it did not wait", err)
	case <-time.After(200 * time.Millisecond):
	}
	var err error
	server.Listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", host)
	require.NoError(t, err)
	server.Start()
	defer server.Close()
	assert.NoError(t, <-waited)
}
