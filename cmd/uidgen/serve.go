package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

const (
	defaultPort = "8543" // that of genid.js

	// disposableLead keeps a client in a loop from using up the layout's time.
	disposableLead = 24 * time.Hour
)

type serveCmd struct {
	Listen        string `placeholder:"HOST:PORT" help:"Where to listen; :8543 is every interface. Default: 127.0.0.1 on port PORT from the environment, else 8543."`
	WaitAtMaxLead *bool  `help:"Cached: at --max-lead a request for one ID waits for the next tick, and does not get a 503. Default: true, except with --disposable."`

	Generator generatorFlags `embed:"" group:"Generator:"`
	Workers   assignerFlags  `embed:""`
}

func (*serveCmd) Help() string {
	return `Answers /, /ids?count=N, /api/snowflake/get/{key}, /parse/{id}, /layout, /healthz, /livez and /metrics. It has no authentication. It waits for up to three minutes for a store that is down, and meanwhile answers /livez with 200 and the rest with 503. On SIGTERM or Ctrl-C it finishes its requests, releases its lease and exits with 0.

Examples:

	uidgen serve --store local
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
	server, err := startServer(ctx, listener)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	defer func() { _ = server.Close() }()
	atMaxLead := func(r uid.Rejection) error { return fmt.Errorf("%w (%w)", r.Cause, uid.ErrBufferEmpty) }
	if *cmp.Or(c.WaitAtMaxLead, new(!c.Workers.Disposable)) {
		atMaxLead = uid.WaitAtMaxLead
	}
	if c.Workers.Disposable {
		c.Generator.MaxLead = cmp.Or(c.Generator.MaxLead, new(disposableLead))
	}
	err = c.Workers.with(ctx, &c.Generator, func(a worker.Assigner) error {
		return c.Generator.use(ctx, a, atMaxLead, func(g uid.Generator) error { return server.serve(ctx, g) })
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
