package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/uidgen/uidgen/cmd/uidgen/internal/plan"
	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/internal/text/human"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/uid"
)

// setupFlags are the flags of init, which recover needs for an emptied store.
type setupFlags struct {
	Layout  uid.Layout `placeholder:"L" help:"A preset (standard, wide, twitter, genidjs, mini) or a form like 41/10/12/1ms@2020-01-01T00:00:00Z. Default for init: wide."`
	FirstID int64      `placeholder:"N" help:"The first worker ID that the store leases. Default: 0."`
	IDCount int64      `placeholder:"N" help:"How many worker IDs it leases. Default: all that the layout holds."`
}

func (f setupFlags) Validate(ctx *kong.Context) error { return refuseBlankLayout(ctx, f.Layout) }

func (f setupFlags) setup(after uid.ID) backend.Setup {
	return backend.Setup{Layout: f.Layout, FirstID: f.FirstID, Count: f.IDCount, After: after}
}

type initCmd struct {
	Setup setupFlags `embed:""`
	After uid.ID     `placeholder:"ID" help:"Make every ID larger than this one, such as the highest that you have stored."`
	adminFlags
}

func (*initCmd) Help() string {
	return `Creates the store's tables or folder, and records its layout and its worker IDs there. After that, a service needs only the address. Running it again does no harm, but keep it out of a service's start: it would take a store that has lost its data for a new one.

It can adopt a store that is in use, if you give that store's --layout. Once a MySQL database is set up, it refuses disposable worker IDs.

Examples:

	uidgen init --store mysql://app:secret@db/ids
	uidgen init --store postgres://app:secret@db/ids --first-id 512 --id-count 512`
}

func (c *initCmd) Run(ctx context.Context) error {
	return c.with(func(_ store, s *backend.Store) error {
		res, err := s.Init(ctx, c.Setup.setup(c.After))
		if err != nil {
			return err
		}
		var b strings.Builder
		switch {
		case res.Before == res.Header:
			fmt.Fprintf(&b, "Nothing has changed, since %s was set up already.\n\n", s)
		case res.Before.IsSetUp():
			fmt.Fprintf(&b, "Changed the setup of %s.\n\n", s)
		default:
			fmt.Fprintf(&b, "Set up %s.\n\n", s)
		}
		describeSetup(&b, res)
		if was := res.Before.Setup; res.Before.IsSetUp() && !was.Contains(res.Header.Setup) {
			fmt.Fprintf(&b, "The range is now wider than it was, %v. If another store still leases any of the added worker IDs, "+
				"run init again at once with --first-id %d --id-count %d.\n", was, was.First, was.Count)
		}
		if res.Header.FloorMs > time.Now().UnixMilli() {
			b.WriteString(whenStartsResume(res.Header.FloorMs))
		}
		_, err = fmt.Print(b.String())
		return err
	})
}

func describeSetup(b *strings.Builder, res backend.Result) {
	l, ids := res.Layout, res.Header.Setup
	fmt.Fprintf(b, "The layout is %v, and has IDs for the dates from %s to %s.\n", l, l.Epoch.Format(time.DateOnly), l.End().Format(time.DateOnly))
	fmt.Fprintf(b, "Each process can issue %s IDs a second.\n", human.Grouped(plan.RateOf(l)))
	fmt.Fprintf(b, "The worker IDs are %v, one for each process that runs at once.\n", ids)
	b.WriteString("No other store may lease the same worker IDs, or the two will issue the same IDs. A copy of this store is another store.\n")
	if res.Header.FloorMs > 0 {
		fmt.Fprintf(b, "The floor is %s. No new ID has an earlier time.\n", stampMs(res.Header.FloorMs))
	}
}

// whenStartsResume is about a floor in the future.
func whenStartsResume(floorMs int64) string {
	wait := max(time.Until(unixms.Time(floorMs)), 0).Round(time.Second)
	return fmt.Sprintf("Processes can start from %s, which is in %v, or sooner by their MaxLead and MaxWait.\n", stampMs(floorMs), wait)
}

func stampMs(ms int64) string { return unixms.Time(ms).Format(time.RFC3339Nano) }
