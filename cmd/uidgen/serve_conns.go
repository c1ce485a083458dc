package main

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	mostConns = 10_000

	// spareFiles are the descriptors kept for the store and the runtime.
	spareFiles = 64

	// idleGrace gives a client that has just connected time to send its request.
	idleGrace = 250 * time.Millisecond
	roomPoll  = 5 * time.Millisecond
)

// connLimit returns how many connections a process with that many descriptors can hold.
func connLimit(files uint64) int { return int(min(mostConns, files-min(spareFiles, files/2))) }

// A connLimiter is a listener that keeps at most limit connections open. Unlike
// netutil.LimitListener, it closes an idle one to make room, so that idle clients
// cannot lock the others out. Its track method must be the server's ConnState.
type connLimiter struct {
	net.Listener
	limit  int
	closed context.Context
	close  context.CancelFunc

	mu        sync.Mutex
	idleSince map[net.Conn]time.Time // every open connection; zero during a request
}

func limitConns(l net.Listener, limit int) *connLimiter {
	c := &connLimiter{Listener: l, limit: limit, idleSince: make(map[net.Conn]time.Time)}
	c.closed, c.close = context.WithCancel(context.Background())
	return c
}

// Accept takes the connection first, so that none is closed unless a client waits.
func (c *connLimiter) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	for err == nil && !c.makeRoom() {
		select {
		case <-c.closed.Done():
			_ = conn.Close()
			return nil, net.ErrClosed
		case <-time.After(roomPoll):
		}
	}
	return conn, err
}

func (c *connLimiter) Close() error {
	c.close()
	return c.Listener.Close()
}

// makeRoom reports whether there is room for one more connection. At the limit it
// closes the one that has been idle for longest.
func (c *connLimiter) makeRoom() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idleSince) < c.limit {
		return true
	}
	var oldest net.Conn
	cutoff := time.Now().Add(-idleGrace)
	for conn, since := range c.idleSince {
		if !since.IsZero() && since.Before(cutoff) {
			oldest, cutoff = conn, since
		}
	}
	if oldest != nil {
		delete(c.idleSince, oldest)
		_ = oldest.Close()
	}
	return oldest != nil
}

// track notes a connection's state. One that has sent only part of its headers is idle.
func (c *connLimiter) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch _, open := c.idleSince[conn]; {
	case state == http.StateNew, open && state == http.StateIdle:
		c.idleSince[conn] = time.Now()
	case open && state == http.StateActive:
		c.idleSince[conn] = time.Time{}
	default:
		delete(c.idleSince, conn)
	}
}

func (c *connLimiter) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.idleSince)
}

// drain stops listening, and waits up to timeout for the connections to end.
func (c *connLimiter) drain(timeout time.Duration) {
	_ = c.Close()
	for began := time.Now(); c.count() > 0 && time.Since(began) < timeout; {
		time.Sleep(roomPoll)
	}
}

// takeTurns ends each connection after its reply while the limit is reached, since
// busy clients are never idle for long enough to be closed. It does so during a drain too.
func (c *connLimiter) takeTurns(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.count() >= c.limit || c.closed.Err() != nil {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}
