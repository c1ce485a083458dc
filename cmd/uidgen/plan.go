package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/plan"
	"github.com/uidgen/uidgen/uid"
)

type planCmd struct {
	Rate   float64 `default:"1000" help:"IDs a second that one node needs, sustained."`
	Nodes  float64 `default:"10" help:"How many nodes run at once."`
	Starts float64 `default:"1" help:"How often each node starts in a day."`
	Years  float64 `default:"30" help:"How long the IDs must last from now."`
	JSSafe bool    `help:"Keep IDs within the 53 bits of a JavaScript number."`

	Above  uid.ID     `placeholder:"ID" help:"The highest ID that you have stored. New IDs must be larger."`
	Layout uid.Layout `placeholder:"L" help:"Report on this layout, in place of recommending one."`
}

func (*planCmd) Help() string {
	return `Prefers a preset to a layout of its own, and disposable worker IDs to leases. Leases are planned for twice the nodes, since old and new ones overlap in a rollout.

With --above, a layout of its own has an epoch so far back that its IDs start above yours. If no layout fits, the exit status is 1.

Examples:

	uidgen plan --rate 500 --nodes 28 --starts 12 --years 68
	uidgen plan --above 8135485820400533581`
}

func (c *planCmd) needs() plan.Needs {
	return plan.Needs{Rate: c.Rate, Nodes: c.Nodes, Starts: c.Starts, Years: c.Years, JSSafe: c.JSSafe, Above: c.Above}
}

// Validate is called by kong, which makes its error one of usage.
func (c *planCmd) Validate() error { return c.needs().Validate() }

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
