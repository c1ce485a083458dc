package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/uid"
)

type boundsCmd struct {
	From     instant `required:"" placeholder:"TIME" help:"The start: a time with its zone, as in 2026-01-01T00:00:00Z, or now, or a span from now, as in -24h."`
	To       instant `required:"" placeholder:"TIME" help:"The end, whose whole tick is included, except with --half-open."`
	HalfOpen bool    `help:"Print the bounds for lo <= id < hi, from --from up to but not including --to. Use it for partitions."`
	storedLayoutFlags
}

func (*boundsCmd) Help() string {
	return `Prints the lowest and the highest ID, for WHERE id BETWEEN lowest AND highest. Two such ranges that meet share a tick; with --half-open they neither overlap nor leave a gap. IDs that were issued on borrowed time fall later than the moment of their use, by the generator's lead. It needs a store or --layout.

Examples:

	uidgen bounds --store local --from -24h --to now
	uidgen bounds --layout milli --half-open --from 2026-01-01T00:00:00Z --to 2026-02-01T00:00:00Z`
}

func (c *boundsCmd) Run(ctx context.Context) error {
	if err := c.readLayout(ctx); err != nil {
		return err
	}
	lo, hi, err := c.bounds()
	if err == nil {
		_, err = fmt.Println(lo, hi)
	}
	return err
}

func (c *boundsCmd) bounds() (lo, hi uid.ID, err error) {
	l, from, to := c.Layout, c.From.Time, c.To.Time
	if to.Before(from) {
		return 0, 0, usageError{errors.New("--to is before --from; swap the two")}
	}
	bounds, last := l.Range, l.End()
	if !c.HalfOpen {
		bounds, last = l.Bounds, last.Add(-time.Nanosecond)
	}
	if to.Before(l.Epoch) || from.After(last) {
		outside := fmt.Errorf("the range is outside layout %v, which ends at %s", l, l.End().Format(time.RFC3339))
		if !c.HalfOpen { // BETWEEN has no empty range
			return 0, 0, usageError{outside}
		}
		note("%v, so it holds no ID", outside)
		return l.Range(from, to)
	}
	// No ID lies outside the layout, so a range that reaches past it loses none by the cut.
	if from.Before(l.Epoch) {
		from = l.Epoch
		note("--from is before the epoch of layout %v, so the range starts there", l)
	}
	if to.After(last) {
		to = last
		note("--to is past the end of layout %v, so the range ends there", l)
	}
	return bounds(from, to)
}
