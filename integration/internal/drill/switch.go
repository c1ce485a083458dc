package drill

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Switch is a proxy on loopback that acts as a host name does: once it is moved, new connections
// reach another server, and the open ones stay where they are.
type Switch struct {
	listener net.Listener
	target   atomic.Pointer[string]
}

// NewSwitch returns a switch to the server at addr, which lasts until the test ends.
func NewSwitch(t *testing.T, addr string) *Switch {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s := &Switch{listener: listener}
	s.Move(addr)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go s.forward(client)
		}
	}()
	return s
}

// Addr returns the host and port that clients should connect to.
func (s *Switch) Addr() string { return s.listener.Addr().String() }

// Move sends new connections to addr.
func (s *Switch) Move(addr string) { s.target.Store(&addr) }

func (s *Switch) forward(client net.Conn) {
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", *s.target.Load())
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
