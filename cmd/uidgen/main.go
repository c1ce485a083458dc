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
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/uid"
)

//nolint:staticcheck // kong reads every set tag of a field, where staticcheck allows a key once
type cli struct {
	Init    initCmd    `cmd:"" set:"layout=the store's, or milli for a new one" help:"Set up a store of worker IDs, once."`
	Next    nextCmd    `cmd:"" set:"maxLead=2s, or 0 with --disposable, where that means no cap" set:"layout=the store's, or standard with --disposable" help:"Print new IDs."`
	Serve   serveCmd   `cmd:"" set:"maxLead=2s, or 24h with --disposable, where 0 means no cap" set:"layout=the store's, or standard with --disposable" help:"Serve IDs and metrics over HTTP."`
	Parse   parseCmd   `cmd:"" help:"Split IDs into time, worker and sequence."`
	Bounds  boundsCmd  `cmd:"" help:"Print the ID range of a time range."`
	Workers workersCmd `cmd:"" help:"Show a store's range, floor and worker IDs."`
	Recover recoverCmd `cmd:"" help:"Make a store safe after it has lost data."`
	Retire  retireCmd  `cmd:"" help:"Take a worker ID out of use."`
	Plan    planCmd    `cmd:"" help:"Recommend a layout, or report on one."`
	Schema  schemaCmd  `cmd:"" help:"Print or apply the schema for MySQL or PostgreSQL."`
	Bench   benchCmd   `cmd:"" set:"maxLead=no cap" set:"layout=standard" help:"Measure a generator's settings on this machine."`

	Help       helpCmd          `cmd:"" help:"Explain a command."`
	Completion completionCmd    `cmd:"" help:"Print a script for shell completion."`
	Version    kong.VersionFlag `env:"-" help:"Print the version."`
}

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// A usageError is a mistake in flags or variables that shows only once a command
// runs. Most show sooner, in the Validate methods that kong calls.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func main() { os.Exit(run()) }

func newParser(c *cli) *kong.Kong {
	return kong.Must(c, append(decimalNumbers(),
		kong.Name("uidgen"), kong.Vars{"version": versionLine()}, kong.WithHyphenPrefixedParameters(true),
		kong.DefaultEnvars("UIDGEN"), kong.PostBuild(shareFormat),
		kong.Description("Unique, time-ordered 64-bit IDs. Example: uidgen next --store local -n 3"))...)
}

func run() int {
	logFrom(slog.LevelInfo)
	parser := newParser(new(cli))
	var commands []string
	for _, c := range parser.Model.Children {
		commands = append(commands, c.Name)
	}
	kongplete.Complete(parser, kongplete.WithPredictor("command", complete.PredictSet(commands...)))
	command, err := parser.Parse(shieldNegativeIDs(os.Args[1:]))
	if err != nil {
		complain(fmt.Errorf(`%w; see "uidgen --help"`, err))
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
	case errors.As(err, new(usageError)) || errors.Is(err, uid.ErrInvalidConfig):
		complain(err)
		return exitUsage
	default:
		complain(err)
		return exitFailure
	}
}

func logFrom(level slog.Level) {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
}

// packageNames matches the prefixes of the library's errors, which tell the command's user nothing.
var packageNames = regexp.MustCompile(`(?m)(^|: |\()((uid|lease|worker|assigner|invalid config): )+`)

func complain(err error) { note("%s", forPeople(err.Error())) }

func forPeople(message string) string {
	return packageNames.ReplaceAllString(address.HidePasswords(message), "$1")
}

// note writes a line for people, apart from the output that programs read.
func note(format string, args ...any) { fmt.Fprintf(os.Stderr, "uidgen: "+format+"\n", args...) }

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
