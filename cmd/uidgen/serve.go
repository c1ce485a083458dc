package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
	"github.com/uidgen/uidgen/worker"
)

const (
	defaultPort = "8543" // that of genid.js

	// drainTimeout leaves time for the release within Kubernetes' 30 seconds of grace.
	drainTimeout = 20 * time.Second

	// At a shutdown, an open connection is kept for lastRequestTimeout, so that its client can send
	// one more request and be told to close it. Closing it at once could lose a request in flight.
	lastRequestTimeout = time.Second

	// errorReplyTimeout is how long the requests that still run after the drain have to send their error.
	errorReplyTimeout = time.Second
)

type serveCmd struct {
	Listen        string `placeholder:"HOST:PORT" help:"Where to listen; :8543 is every interface. Default: 127.0.0.1 on port PORT from the environment, else 8543."`
	WaitAtMaxLead *bool  `help:"Cached: at --max-lead a request for one ID waits for the next tick, and does not get a 503. Default: true, except with --disposable."`

	Generator generatorFlags `embed:"" group:"Generator:"`
	Workers   assignerFlags  `embed:""`
}

func (*serveCmd) Help() string {
	return `Answers /, /ids?count=N, /api/snowflake/get/{key}, /parse/{id}, /layout, /healthz, /livez and /metrics. It has no authentication. On SIGTERM or Ctrl-C it finishes its requests, releases its lease and exits with 0.

Example:

	uidgen serve --store postgres://app:secret@db/ids --listen :8543`
}

// Validate runs while the flags are parsed, so its error counts as bad usage.
func (c *serveCmd) Validate() error {
	_, err := c.address()
	return err
}

func (c *serveCmd) Run(ctx context.Context) error {
	address, err := c.address()
	if err != nil {
		return err
	}
	// Listening comes first, so that a port in use spends no worker ID.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen HOST:PORT or PORT", err)
	}
	defer func() { _ = listener.Close() }()
	atMaxLead := func(r uid.Rejection) error { return fmt.Errorf("%w (%w)", r.Cause, uid.ErrBufferEmpty) }
	if *cmp.Or(c.WaitAtMaxLead, new(!c.Workers.Disposable)) {
		atMaxLead = uid.WaitAtMaxLead
	}
	if c.Workers.Disposable {
		c.Generator.MaxLead = cmp.Or(c.Generator.MaxLead, 24*time.Hour)
	}
	err = c.Workers.with(ctx, c.Generator.Layout, func(a worker.Assigner) error {
		return c.Generator.use(ctx, a, atMaxLead, func(g uid.Generator) error { return serve(ctx, listener, g) })
	})
	if ctx.Err() != nil {
		return nil // also when told to stop during the start-up
	}
	return err
}

func (c *serveCmd) address() (string, error) {
	if _, _, err := net.SplitHostPort(c.Listen); err == nil {
		return c.Listen, nil
	}
	port := cmp.Or(unquote(os.Getenv("PORT")), defaultPort)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("PORT is %q; want a decimal number from 0 to 65535", port)
	}
	return net.JoinHostPort(cmp.Or(c.Listen, "127.0.0.1"), port), nil
}

func serve(ctx context.Context, listener net.Listener, g uid.Generator) error {
	files, err := fileLimit()
	if err != nil {
		return fmt.Errorf("reading the limit on open files: %w", err)
	}
	conns := limitConns(endStalledWrites(listener, stallTimeout), connLimit(files))
	requests, endRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer endRequests()
	server := &http.Server{
		Handler:        conns.takeTurns(withMetrics(uidhttp.New(g), g)),
		ConnState:      conns.track,
		BaseContext:    func(net.Listener) context.Context { return requests },
		ReadTimeout:    5 * time.Second, // no route needs a body
		WriteTimeout:   time.Minute,     // more than uidhttp waits for IDs
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 32 << 10,
	}
	slog.Info("serving", "url", "http://"+listener.Addr().String(), "layout", g.Layout(), "worker", g.Stats().Worker,
		"maxConnections", conns.limit)

	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(conns) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	defer time.AfterFunc(drainTimeout, endRequests).Stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout+errorReplyTimeout)
	defer cancel()
	conns.drain(lastRequestTimeout)
	<-stopped //nolint:errcheck // it says only that the listener is closed
	if err := server.Shutdown(ctx); err != nil {
		slog.Warn("closing connections that did not finish", "after", drainTimeout)
	}
	return server.Close()
}
