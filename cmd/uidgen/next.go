package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/uidgen/uidgen/internal/batch"
	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/internal/text/decimal"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

const (
	idsPerWrite = 4096

	// connectPatience outlasts the restart of a server. A generator would wait for minutes, which is
	// too long for someone who has mistyped a host.
	connectPatience = 15 * time.Second
)

type nextCmd struct {
	Count   int64  `short:"n" default:"1" help:"How many IDs to print."`
	Format  word   `enum:"decimal,base32,json" default:"decimal" help:"decimal, base32, or json for one {\"id\":\"…\"} a line."`
	Shard   *int64 `placeholder:"S" help:"Print only IDs with id % N == S. It needs --shards."`
	Shards  *int64 `placeholder:"N" help:"How many shards there are, up to half of a tick's IDs. Each ID uses up that many."`
	Verbose bool   `help:"Log each worker ID that is taken and given back."`

	Generator generatorFlags `embed:"" group:"Generator:"`
	Workers   assignerFlags  `embed:""`
}

func (*nextCmd) Help() string {
	return `Prints one ID a line, in constant memory. At --max-lead it waits for the clock. If it cannot connect to the store, it says why, and tries for 15 seconds.

Examples:

	uidgen next --store local -n 3
	uidgen next --store postgres://app:secret@db/ids --shard 3 --shards 16
	uidgen next --store mysql://app:secret@db/ids --disposable`
}

// Validate runs while the flags are parsed, so its error counts as bad usage.
func (c *nextCmd) Validate() error {
	if c.Count < 1 {
		return fmt.Errorf("-n is %d; want 1 or more", c.Count)
	}
	return nil
}

func (c *nextCmd) Run(ctx context.Context) error {
	if !c.Verbose {
		logFrom(slog.LevelWarn)
	}
	if err := c.Workers.readStore(quiet, func(s *backend.Store) error { return awaitConnection(ctx, s, connectPatience) }); err != nil {
		return err
	}
	return c.Workers.with(ctx, &c.Generator, func(a worker.Assigner) error {
		shard, err := batch.NewShard(c.Shard, c.Shards, c.Generator.Layout)
		if err != nil {
			return usagef("--shard and --shards, or UIDGEN_SHARD and UIDGEN_SHARDS: %w", err)
		}
		return c.Generator.use(ctx, a, uid.WaitAtMaxLead, func(g uid.Generator) error {
			return interruptible(ctx, func() error { return c.print(ctx, g, batch.Batch{Shard: shard, Left: c.Count}) })
		})
	})
}

// awaitConnection returns once the store's server has answered, if only with an error.
func awaitConnection(ctx context.Context, s *backend.Store, patience time.Duration) error {
	for failures, began := 1, time.Now(); ; failures++ {
		_, err := call.Once(ctx, func(ctx context.Context) ([]lease.Record, error) {
			return s.Records.List(ctx, lease.LayoutID, lease.LayoutID, 1)
		})
		_, unreachable := errors.AsType[*net.OpError](err)
		switch {
		case ctx.Err() != nil || retry.IsPermanent(err) || !unreachable && !errors.Is(err, context.DeadlineExceeded):
			return ctx.Err()
		case time.Since(began) > patience:
			return fmt.Errorf("cannot reach %s: %w", s, err)
		case failures == 1:
			complain(fmt.Errorf("waiting up to %v for %s: %w", patience, s, err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(retry.Backoff(failures)):
		}
	}
}

func (c *nextCmd) print(ctx context.Context, g uid.Generator, b batch.Batch) error {
	ids := make([]uid.ID, idsPerWrite)
	var text []byte
	for ; b.Left > 0; b.Forget() {
		if err := b.Draw(ctx, g, ids); err != nil {
			return err
		}
		text = text[:0]
		for run := range b.Runs() {
			text = c.appendLines(text, run)
		}
		if _, err := os.Stdout.Write(text); err != nil {
			return err
		}
	}
	return nil
}

func (c *nextCmd) appendLines(b []byte, run decimal.Run) []byte {
	switch c.Format {
	case "base32":
		for i := range run.Count {
			b = append(uid.ID(run.First+i).AppendBase32(b), '\n')
		}
		return b
	case "json":
		return decimal.Format{Before: `{"id":"`, After: "\"}\n"}.Append(b, run)
	default:
		return decimal.Format{After: "\n"}.Append(b, run)
	}
}
