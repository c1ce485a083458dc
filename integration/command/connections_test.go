package command_test

// What `uidgen serve` does with the connections of its clients.

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/poll"
)

func dial(t *testing.T, s clitest.Service) (net.Conn, error) {
	// With small segments and a small window, the system cannot take in a whole large reply.
	narrow := net.Dialer{Control: func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) {
			assert.NoError(t, syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096))
			assert.NoError(t, syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 512))
		})
	}}
	conn, err := narrow.DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, err
}

func send(t *testing.T, conn net.Conn, path string) {
	_, err := io.WriteString(conn, "GET "+path+" HTTP/1.1\r\nHost: test\r\n\r\n")
	require.NoError(t, err)
}

func TestClientsThatStopReadingLockNobodyOut(t *testing.T) {
	t.Parallel()
	shell := clitest.OnStore(t, "local")
	s := shell.Start(shell.Script("ulimit -n 32 && exec uidgen serve --listen 127.0.0.1:0 --layout wide")) // 16 connections
	began := time.Now()
	for range 16 {
		conn, err := dial(t, s)
		require.NoError(t, err)
		send(t, conn, "/ids?count=100000")
	}
	assert.Equal(t, http.StatusOK, s.Get("/livez").Status)
	assert.Greater(t, time.Since(began), 5*time.Second, "the clients did not take up every connection")
	assert.Less(t, time.Since(began), 40*time.Second, "well before the minute that a reply may take")
}

func TestAShutdownAnswersAnOpenConnectionOnceMore(t *testing.T) {
	t.Parallel()
	s := clitest.OnStore(t, "local").Serve("--listen 127.0.0.1:0")
	conn, err := dial(t, s)
	require.NoError(t, err)
	closes := func() bool {
		send(t, conn, "/")
		reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, reply.StatusCode)
		require.NoError(t, reply.Body.Close())
		return reply.Close
	}
	require.False(t, closes())
	require.NoError(t, s.Cmd.Process.Signal(syscall.SIGTERM))
	poll.Until(t, "the port is closed", func() bool {
		_, err := dial(t, s)
		return err != nil
	})
	assert.True(t, closes())
	assert.NoError(t, s.Cmd.Wait())
}
