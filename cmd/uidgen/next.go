package main

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

type nextCmd struct {
	Count  int64 `short:"n" default:"1" help:"How many IDs to print."`
	Format word  `enum:"decimal,base32,json" default:"decimal" help:"decimal, base32, or json for one {\"id\":\"…\"} a line."`

	Generator generatorFlags `embed:"" group:"Generator:"`
	Workers   assignerFlags  `embed:"" group:"Worker IDs:"`
}

func (*nextCmd) Help() string {
	return `Prints one ID a line, in constant memory. At --max-lead it waits for the clock.

Example:

	uidgen next -n 3 --dsn 'app:secret@tcp(db:3306)/ids'`
}

func (c *nextCmd) Run(ctx context.Context) error {
	if c.Count < 1 {
		return fmt.Errorf("-n is %d; want 1 or more", c.Count)
	}
	return c.Workers.with(func(a worker.Assigner) error {
		return c.Generator.use(ctx, a, waitOutLead, func(g uid.Generator) error {
			return interruptible(ctx, func() error { return c.print(ctx, g) })
		})
	})
}

func (c *nextCmd) print(ctx context.Context, g uid.Generator) error {
	ids := make([]uid.ID, min(c.Count, 4096))
	var text []byte
	for left := c.Count; left > 0; left -= int64(len(ids)) {
		ids = ids[:min(int64(len(ids)), left)]
		if err := g.Fill(ctx, ids); err != nil {
			return err
		}
		text = text[:0]
		for _, id := range ids {
			text = append(c.appendID(text, id), '\n')
		}
		if _, err := os.Stdout.Write(text); err != nil {
			return err
		}
	}
	return nil
}

func (c *nextCmd) appendID(b []byte, id uid.ID) []byte {
	switch c.Format {
	case "base32":
		return id.AppendBase32(b)
	case "json":
		return append(strconv.AppendInt(append(b, `{"id":"`...), int64(id), 10), `"}`...)
	default:
		return strconv.AppendInt(b, int64(id), 10)
	}
}
