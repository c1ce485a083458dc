package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
)

const (
	// startTimeout is how long a request waits for the generator to start, which is usually enough.
	startTimeout = 2 * time.Second

	// drainTimeout leaves time for the release within Kubernetes' 30 seconds of grace.
	drainTimeout = 20 * time.Second

	// At a shutdown, an open connection is kept for lastRequestTimeout, so that its client can send
	// one more request and be told to close it. Closing it at once could lose a request in flight.
	lastRequestTimeout = time.Second

	// errorReplyTimeout is how long the requests that still run after the drain have to send their error.
	errorReplyTimeout = time.Second
)

// A server answers from before its generator has started, since that can wait for minutes.
type server struct {
	http.Server
	conns       *connLimiter
	stopped     chan error
	endRequests context.CancelFunc

	ready  chan struct{} // closed once routes is set
	routes http.Handler
}

func startServer(ctx context.Context, listener net.Listener) (*server, error) {
	files, err := fileLimit()
	if err != nil {
		return nil, fmt.Errorf("reading the limit on open files: %w", err)
	}
	requests, endRequests := context.WithCancel(context.WithoutCancel(ctx))
	s := &server{
		conns:   limitConns(endStalledWrites(listener, stallTimeout), connLimit(files)),
		stopped: make(chan error, 1), endRequests: endRequests, ready: make(chan struct{}),
	}
	s.Server = http.Server{
		Handler:        s.conns.takeTurns(http.HandlerFunc(s.route)),
		ConnState:      s.conns.track,
		BaseContext:    func(net.Listener) context.Context { return requests },
		ReadTimeout:    5 * time.Second, // no route needs a body
		WriteTimeout:   time.Minute,     // more than uidhttp waits for IDs
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 32 << 10,
	}
	go func() { s.stopped <- s.Serve(s.conns) }()
	return s, nil
}

func (s *server) route(w http.ResponseWriter, r *http.Request) {
	select {
	case <-s.ready:
		s.routes.ServeHTTP(w, r)
	default:
		s.routeWhileStarting(w, r)
	}
}

// routeWhileStarting says that the service is alive but not ready. A restart would not end its wait.
func (s *server) routeWhileStarting(w http.ResponseWriter, r *http.Request) {
	status, body := http.StatusOK, `{"status":"ok"}`
	if r.URL.Path != "/livez" {
		select {
		case <-s.ready:
			s.routes.ServeHTTP(w, r)
			return
		case <-time.After(startTimeout):
			status, body = http.StatusServiceUnavailable, `{"error":"the service is starting, and has no worker ID yet"}`
			w.Header().Set("Retry-After", "1")
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Vary", "*")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, body) // it fails only if the client has gone
}

// serve issues the IDs of g until ctx ends, and then lets the requests finish.
func (s *server) serve(ctx context.Context, g uid.Generator) error {
	s.routes = withMetrics(uidhttp.New(g), g)
	close(s.ready)
	slog.Info("serving", "url", "http://"+s.conns.Addr().String(), "layout", g.Layout(), "worker", g.Stats().Worker,
		"maxConnections", s.conns.limit)
	select {
	case err := <-s.stopped:
		return err
	case <-ctx.Done():
	}
	defer time.AfterFunc(drainTimeout, s.endRequests).Stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout+errorReplyTimeout)
	defer cancel()
	s.conns.drain(lastRequestTimeout)
	<-s.stopped //nolint:errcheck // it says only that the listener is closed
	if err := s.Shutdown(ctx); err != nil {
		slog.Warn("closing connections that did not finish", "after", drainTimeout)
	}
	return s.Close()
}
