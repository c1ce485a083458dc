// Command uidgen issues, reads and serves unique, time-ordered 64-bit IDs.
// Run "uidgen --help" for its subcommands.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type cli struct {
	Next    nextCmd    `cmd:"" set:"maxLead=0" help:"Print new IDs."`
	Parse   parseCmd   `cmd:"" help:"Split IDs into time, worker and sequence."`
	Bounds  boundsCmd  `cmd:"" help:"Print the ID range of a time range."`
	Plan    planCmd    `cmd:"" help:"Recommend a layout and an assigner, or report on a layout."`
	Schema  schemaCmd  `cmd:"" help:"Print or apply the MySQL schema."`
	Workers workersCmd `cmd:"" help:"List a store's workers and leases."`
	Bench   benchCmd   `cmd:"" set:"maxLead=0" help:"Measure a generator's settings on this machine."`
	Serve   serveCmd   `cmd:"" set:"maxLead=24h" help:"Serve IDs and metrics over HTTP."`
}

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// password finds the secret in a DSN that was given where no DSN belongs.
var password = regexp.MustCompile(`([\w.%-]+):\S*@(tcp|unix|/|\S*/)`)

func main() { os.Exit(run()) }

func run() int {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	parser := kong.Must(new(cli), kong.Name("uidgen"), kong.DefaultEnvars("UIDGEN"), kong.WithHyphenPrefixedParameters(true),
		kong.Description("Unique, time-ordered 64-bit IDs. Example: uidgen next -n 3 | uidgen parse"))
	command, err := parser.Parse(shieldNegativeIDs(os.Args[1:]))
	if err != nil {
		complain(errors.New(password.ReplaceAllString(err.Error(), "$1:***@$2") + `; see "uidgen --help"`))
		return exitUsage
	}

	// A closed pipe must come back as an error, so that the lease is released.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills
	command.BindTo(ctx, (*context.Context)(nil))

	switch err := command.Run(); {
	case err == nil || errors.Is(err, syscall.EPIPE):
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return exitInterrupted
	default:
		complain(err)
		return exitFailure
	}
}

func complain(err error) { fmt.Fprintln(os.Stderr, "uidgen:", err) }

// interruptible runs f, which may block on standard input or output, and gives up
// on it when ctx ends.
func interruptible(ctx context.Context, f func() error) error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		// Unless it is blocked, f notices too and ends on a whole line.
		select {
		case err := <-done:
			return errors.Join(ctx.Err(), err)
		case <-time.After(200 * time.Millisecond):
			return ctx.Err()
		}
	}
}
