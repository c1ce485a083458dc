package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/uidgen/uidgen/internal/batch"
	"github.com/uidgen/uidgen/internal/text/decimal"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

const idsPerWrite = 4096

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
	return `Prints one ID a line, in constant memory. At --max-lead it waits for the clock.

Examples:

	uidgen next -n 3 --store mysql://app:secret@db/ids
	uidgen next --shard 3 --shards 16`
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
	return c.Workers.with(ctx, c.Generator.Layout, func(a worker.Assigner) error {
		return c.Generator.use(ctx, a, uid.WaitAtMaxLead, func(g uid.Generator) error {
			shard, err := batch.NewShard(c.Shard, c.Shards, g.Layout())
			if err != nil {
				return usageError{fmt.Errorf("--shard and --shards, or UIDGEN_SHARD and UIDGEN_SHARDS: %w", err)}
			}
			return interruptible(ctx, func() error { return c.print(ctx, g, batch.Batch{Shard: shard, Left: c.Count}) })
		})
	})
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
