package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
	"github.com/uidgen/uidgen/uid/uidprom"
	"github.com/uidgen/uidgen/worker"
)

const (
	defaultPort = "8543" // that of genid.js

	// drainTimeout leaves time for the release within Kubernetes' 30 seconds of grace.
	drainTimeout = 20 * time.Second
)

type serveCmd struct {
	Listen string `placeholder:"HOST:PORT" help:"Where to listen; :8543 is every interface. Default: 127.0.0.1 on port PORT from the environment, else 8543."`

	Generator generatorFlags `embed:"" group:"Generator:"`
	Workers   assignerFlags  `embed:"" group:"Worker IDs:"`
}

func (*serveCmd) Help() string {
	return `Answers /, /ids?count=N, /parse/{id}, /healthz and /metrics. It has no authentication. On SIGTERM or Ctrl-C it finishes its requests, releases its lease and exits with 0.

Example, in place of genid.js:

	uidgen serve --layout genidjs --worker-id 1`
}

func (c *serveCmd) Run(ctx context.Context) error {
	// Listening comes first, so that a port in use spends no worker ID.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.address())
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen HOST:PORT or PORT", err)
	}
	defer func() { _ = listener.Close() }()
	err = c.Workers.with(func(a worker.Assigner) error {
		return c.Generator.use(ctx, a, nil, func(g uid.Generator) error { return serve(ctx, listener, g) })
	})
	if ctx.Err() != nil {
		return nil // also when told to stop during the start-up
	}
	return err
}

func (c *serveCmd) address() string {
	if _, _, err := net.SplitHostPort(c.Listen); err == nil {
		return c.Listen
	}
	return net.JoinHostPort(cmp.Or(c.Listen, "127.0.0.1"), cmp.Or(unquote(os.Getenv("PORT")), defaultPort))
}

func serve(ctx context.Context, listener net.Listener, g uid.Generator) error {
	if err := prometheus.Register(uidprom.NewCollector(g)); err != nil {
		return err
	}
	ids, metrics := uidhttp.New(g), promhttp.Handler()
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/metrics" {
				metrics.ServeHTTP(w, r)
			} else {
				ids.ServeHTTP(w, r)
			}
		}),
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       time.Minute, // it also ends the request's context, and so a wait for IDs
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
	}
	slog.Info("serving", "url", "http://"+listener.Addr().String(), "layout", g.Layout(), "worker", g.Stats().Worker)

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		slog.Warn("closing connections that did not finish", "after", drainTimeout)
	}
	return server.Close()
}
