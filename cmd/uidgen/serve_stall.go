package main

import (
	"errors"
	"net"
	"os"
	"time"
)

// stallTimeout is how long a client that has stopped reading keeps its connection.
const stallTimeout = 5 * time.Second

// endStalledWrites wraps a TCP listener, so that a write fails once it has made no
// progress for that long. A plain deadline would cut off a slow reader too.
func endStalledWrites(l net.Listener, timeout time.Duration) net.Listener {
	return stallListener{l, timeout}
}

type stallListener struct {
	net.Listener
	timeout time.Duration
}

func (l stallListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &stallConn{TCPConn: conn.(*net.TCPConn), timeout: l.timeout}, nil
}

// A stallConn has one writer, as a connection of an HTTP/1 server does.
type stallConn struct {
	*net.TCPConn
	timeout  time.Duration
	deadline time.Time // the server's own, or zero
	stepEnd  time.Time // the socket's deadline
}

func (c *stallConn) SetWriteDeadline(t time.Time) error {
	c.deadline = t
	return nil
}

// Write tries in short steps, since a write shows its progress only by returning.
func (c *stallConn) Write(p []byte) (written int, err error) {
	now := time.Now()
	for progress := now; now.Sub(progress) < c.timeout && (c.deadline.IsZero() || now.Before(c.deadline)); {
		if !now.Before(c.stepEnd) {
			c.stepEnd = now.Add(c.timeout / 10)
			if err := c.TCPConn.SetWriteDeadline(c.stepEnd); err != nil {
				return written, err
			}
		}
		n, err := c.TCPConn.Write(p[written:])
		if written += n; !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
		if now = time.Now(); n > 0 {
			progress = now
		}
	}
	_ = c.SetLinger(0) // or the system would keep what is unsent after the close
	return written, os.ErrDeadlineExceeded
}
