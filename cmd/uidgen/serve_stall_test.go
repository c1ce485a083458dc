package main

import (
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stallPair returns both ends of a connection whose buffers hold far less than a megabyte.
func stallPair(t *testing.T, timeout time.Duration) (server, client net.Conn) {
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = l.Close() }()
	client, err = new(net.Dialer).DialContext(t.Context(), "tcp", l.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	server, err = endStalledWrites(l, timeout).Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	require.NoError(t, server.(*stallConn).SetWriteBuffer(64<<10))
	require.NoError(t, client.(*net.TCPConn).SetReadBuffer(64<<10))
	return server, client
}

// sip reads 64 KiB every 20 ms, until the connection ends.
func sip(c net.Conn) {
	for err := error(nil); err == nil; time.Sleep(20 * time.Millisecond) {
		_, err = io.CopyN(io.Discard, c, 64<<10)
	}
}

func TestAWriteWithNoProgressFails(t *testing.T) {
	t.Parallel()
	server, _ := stallPair(t, 100*time.Millisecond)
	require.NoError(t, server.SetWriteDeadline(time.Now().Add(time.Minute)))
	began := time.Now()
	_, err := server.Write(make([]byte, 8<<20))
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.Less(t, time.Since(began), 30*time.Second)
}

func TestASlowReaderHasUntilTheDeadline(t *testing.T) {
	t.Parallel()
	server, client := stallPair(t, time.Second)
	go sip(client)
	text := make([]byte, 5<<20) // it takes more than the timeout
	n, err := server.Write(text)
	require.NoError(t, err)
	assert.Equal(t, len(text), n)

	require.NoError(t, server.SetWriteDeadline(time.Now().Add(50*time.Millisecond)))
	_, err = server.Write(text)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
}
