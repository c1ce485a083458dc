package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/cmd/uidgen/internal/plan"
	"github.com/uidgen/uidgen/uid"
)

const maxPlannedShards = 1 << 30

type planCmd struct {
	Rate   float64 `default:"1000" help:"IDs a second that one node needs, sustained."`
	Nodes  float64 `default:"10" help:"How many nodes run at once."`
	Years  float64 `default:"30" help:"How long the IDs must last from now."`
	JSSafe bool    `help:"Keep IDs within the 53 bits of a JavaScript number."`
	Shards int     `default:"1" help:"How many shards NextInShard serves. Each call takes up to that many IDs."`

	Order  time.Duration `placeholder:"D" help:"How finely the IDs of different nodes must sort by time: 1ms, which is the default, or 1s."`
	Since  *instant      `placeholder:"TIME" help:"The time of the oldest row that a backfill must give an ID, as in 2015-01-01T00:00:00Z."`
	Above  uid.ID        `placeholder:"ID" help:"The highest ID that you have stored. New IDs must be larger."`
	Layout uid.Layout    `placeholder:"L" help:"Report on this layout, in place of recommending one."`
}

func (*planCmd) Help() string {
	return `Prints the "uidgen init" line for a layout that fits, and then a report on it. It prefers milli, then another preset, then a layout of its own. It plans for twice the nodes, since old and new ones overlap in a rollout.

With --above, a layout of its own has an epoch so far back that its IDs start above yours. With --since too, that holds for the IDs of old rows as well. If no layout fits, the exit status is 1.

Examples:

	uidgen plan --nodes 2000 --years 68
	uidgen plan --rate 8300000 --order 1s
	uidgen plan --since 2015-01-01T00:00:00Z --shards 64
	uidgen plan --above 8135485820400533581`
}

func (c *planCmd) needs() plan.Needs {
	n := plan.Needs{Rate: c.Rate, Nodes: c.Nodes, Years: c.Years, JSSafe: c.JSSafe, Shards: c.Shards, Above: c.Above, Order: c.Order}
	if c.Since != nil {
		n.Since = &c.Since.Time
	}
	return n
}

// Validate is called by kong, which makes its error one of usage.
func (c *planCmd) Validate() error {
	switch {
	case c.Shards < 1 || c.Shards > maxPlannedShards:
		return fmt.Errorf("--shards or UIDGEN_SHARDS is %d; want 1 to %d", c.Shards, maxPlannedShards)
	case c.Layout.TimeBits != 0 && int64(c.Shards) > plan.ShardsOf(c.Layout):
		return fmt.Errorf("--shards or UIDGEN_SHARDS is %d, and layout %v allows 1 to %d, half of a tick's IDs; "+
			"for a layout that allows more, drop --layout and unset UIDGEN_LAYOUT", c.Shards, c.Layout, plan.ShardsOf(c.Layout))
	}
	return c.needs().Validate(time.Now())
}

func (c *planCmd) Run() error {
	text, err := c.plan(time.Now())
	_, printErr := fmt.Print(text)
	return cmp.Or(err, printErr)
}

func (c *planCmd) plan(now time.Time) (string, error) {
	if c.Layout.TimeBits != 0 {
		return c.needs().Check(c.Layout, now)
	}
	return c.needs().Recommend(now)
}
