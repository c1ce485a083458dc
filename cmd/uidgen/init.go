package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/uidgen/uidgen/cmd/uidgen/internal/plan"
	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/internal/text/human"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

// setupFlags are the flags of init, which recover needs for an emptied store.
type setupFlags struct {
	layoutFlag
	FirstID *int64 `placeholder:"N" help:"The first worker ID that the store leases. Default: the store's, or 0."`
	IDCount *int64 `placeholder:"N" help:"How many worker IDs it leases. Default: the store's, or all that the layout holds."`
}

func (f setupFlags) Validate(ctx *kong.Context) error { return f.refuseBlank(ctx) }

func (f setupFlags) hasRange() bool { return f.FirstID != nil || f.IDCount != nil }

// setup returns what the flags ask of a store. An omitted flag keeps the store's value.
func (f setupFlags) setup(store lease.State, after uid.ID) lease.Setup {
	s := lease.Setup{Layout: f.Layout, After: after}
	if f.hasRange() {
		s.FirstID, s.Count = *cmp.Or(f.FirstID, &store.FirstID), *cmp.Or(f.IDCount, &store.Count)
		if s.FirstID == 0 && s.Count == 0 { // which would mean no range at all
			s.Count = 1 << cmp.Or(f.Layout, store.Layout).WorkerBits
		}
	}
	return s
}

// After has no variable. It lets init widen a range, so one that was left over could repeat IDs.
type initCmd struct {
	Setup setupFlags `embed:""`
	After uid.ID     `env:"-" placeholder:"ID" help:"Make every ID larger than this one, such as the highest that you have stored. It has no variable."`
	storeFlags
}

func (*initCmd) Help() string {
	return `Creates the store's tables or folder, and records its layout and its worker IDs there. After that, a service needs only the address. Running it again does no harm, and a flag that you leave out keeps the store's value. But keep it out of a service's start: it would take a store that has lost its data for a new one.

It can adopt a store that is in use, if you give that store's layout and range. Once a MySQL database is set up, it refuses disposable worker IDs.

Examples:

	uidgen init --store mysql://app:secret@db/ids
	uidgen init --store postgres://app:secret@db/ids --layout milli --first-id 512 --id-count 512`
}

func (c *initCmd) Run(ctx context.Context) error {
	if c.After == 0 && os.Getenv("UIDGEN_AFTER") != "" {
		note("init does not read UIDGEN_AFTER; if the store's IDs must be above it, give --after")
	}
	return c.withStore(lease.Config{}, func(s *backend.Store) error {
		before, err := s.State(ctx)
		if err != nil {
			return err
		}
		if err := s.Init(ctx, c.Setup.setup(before, c.After)); err != nil {
			return err
		}
		now, err := s.State(ctx)
		if err != nil {
			return err
		}
		var b strings.Builder
		changed := !sameRange(before, now) || !before.Floor.Equal(now.Floor)
		switch {
		case before.Count == 0:
			fmt.Fprintf(&b, "Set up %s.\n\n", s)
		case changed:
			fmt.Fprintf(&b, "Changed the setup of %s.\n\n", s)
		default:
			fmt.Fprintf(&b, "Nothing has changed, since %s was set up already.\n\n", s)
		}
		describeSetup(&b, now)
		if !now.Floor.IsZero() {
			fmt.Fprintf(&b, "The floor is %s. No new lease starts earlier.\n", stamp(now.Floor))
		}
		if now.Floor.After(time.Now()) {
			b.WriteString(whenStartsResume(now.Floor))
		}
		if wasInUse := before.Layout != (uid.Layout{}); wasInUse && changed {
			b.WriteString(mustRestart)
		}
		_, err = fmt.Print(b.String())
		return err
	})
}

const mustRestart = "Processes that are running keep their worker IDs and their time, so they must restart to obey the new setup.\n"

func sameRange(a, b lease.State) bool { return a.FirstID == b.FirstID && a.Count == b.Count }

func describeSetup(b *strings.Builder, state lease.State) {
	l := state.Layout
	fmt.Fprintf(b, "The layout is %v, and has IDs for the dates from %s to %s.\n", l, l.Epoch.Format(time.DateOnly), l.End().Format(time.DateOnly))
	fmt.Fprintf(b, "Each process can issue %s IDs a second.\n", human.Grouped(plan.RateOf(l)))
	fmt.Fprintf(b, "The worker IDs are %d to %d, one for each process that runs at once.\n", state.FirstID, state.FirstID+state.Count-1)
	b.WriteString("No other store may lease the same worker IDs, or the two will issue the same IDs. A copy of this store is another store.\n")
}

// whenStartsResume is about a floor in the future.
func whenStartsResume(floor time.Time) string {
	return fmt.Sprintf("Processes can start from %s, which is in %v. One that starts sooner waits for up to two minutes.\n", stamp(floor), max(time.Until(floor), 0).Round(time.Second))
}

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }
