package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

// The first four flags have no variables, since a service's UIDGEN_AFTER or UIDGEN_MAX_LEAD says
// nothing of the others that share its store.
type recoverCmd struct {
	MaxLead       time.Duration `env:"-" placeholder:"DURATION" help:"The largest MaxLead of any generator on the store. It is 2s with uidgen.Open and with --store, unless you changed it."`
	After         uid.ID        `env:"-" placeholder:"ID" help:"The highest ID that was issued. Use it if some generator has no cap on its lead."`
	HighestWorker int64         `env:"-" placeholder:"N" help:"MySQL: also move the counter of disposable worker IDs past N."`
	Lower         bool          `env:"-" help:"Let the floor fall, as after a process with a wrong clock has raised it by years."`

	Setup setupFlags `embed:"" group:"For a store that was emptied, the flags that init had:"`
	storeFlags
}

func (*recoverCmd) Help() string {
	return `Run it after a store has lost data, in a restore or a failover. It raises the store's floor, the earliest time that a new lease can have, past all time that any process can have reserved. Running processes go on, new ones can start in about a minute, and none needs a new setting. Running it twice does no harm.

It needs --max-lead or --after. If your services set a lease TTL, give it the same one.

Examples:

	uidgen recover --store mysql://app:secret@db/ids --max-lead 2s
	uidgen recover --store mysql://app:secret@db/ids --highest-worker 5000`
}

func (c *recoverCmd) Run(ctx context.Context) error {
	return c.withStore(lease.Config{}, func(s *backend.Store) error {
		if c.HighestWorker != 0 {
			return c.raiseCounter(ctx, s)
		}
		before, _ := s.State(ctx) // Recover mends it if it is damaged, and reports any other fault
		if err := s.Recover(ctx, lease.Recovery{Setup: c.Setup.setup(before, c.After), MaxLead: c.MaxLead, Lower: c.Lower}); err != nil {
			return err
		}
		now, err := s.State(ctx)
		if err != nil {
			return err
		}
		var b strings.Builder
		switch {
		case before.Count != now.Count:
			fmt.Fprintf(&b, "Set up %s again.\n\n", s)
			describeSetup(&b, now)
		case now.Floor.Before(before.Floor):
			fmt.Fprintf(&b, "Lowered the floor of %s from %s to %s.\n", s, stamp(before.Floor), stamp(now.Floor))
		case now.Floor.Equal(before.Floor):
			fmt.Fprintf(&b, "The floor of %s is at %s already.\n", s, stamp(now.Floor))
		default:
			fmt.Fprintf(&b, "Raised the floor of %s to %s.\n", s, stamp(now.Floor))
		}
		_, err = fmt.Print(b.String(), whenStartsResume(now.Floor))
		return err
	})
}

func (c *recoverCmd) raiseCounter(ctx context.Context, s *backend.Store) error {
	counter, ok := s.Records.(*mysqlstore.Store)
	switch {
	case !ok:
		return usageError{errors.New("--highest-worker moves MySQL's counter, and this store has none; drop it")}
	case c.HighestWorker < 0 || c.HighestWorker >= 1<<61:
		return usageError{fmt.Errorf("--highest-worker is %d; want a worker ID", c.HighestWorker)}
	}
	if err := counter.RaiseCounter(ctx, c.HighestWorker); err != nil {
		return err
	}
	_, err := fmt.Printf("The counter is past %d, so disposable worker IDs can be taken at once.\n", c.HighestWorker)
	return err
}

type retireCmd struct {
	Worker int64 `arg:"" name:"worker-id" help:"The worker ID."`
	storeFlags
}

func (*retireCmd) Help() string {
	return `Use it for a worker ID that a wrong clock or a crash loop has reserved far ahead. The record stays, since IDs of that time may exist, and nobody leases it again. A process that holds it takes another at its next renewal.

Example:

	uidgen retire 7 --store mysql://app:secret@db/ids`
}

func (c *retireCmd) Run(ctx context.Context) error {
	return c.withStore(lease.Config{}, func(s *backend.Store) error {
		if err := s.Retire(ctx, c.Worker); err != nil {
			return err
		}
		_, err := fmt.Printf("Worker ID %d of %s is retired. A process that holds it takes another at its next renewal, "+
			"but keeps its lead until you restart it.\n", c.Worker, s)
		return err
	})
}
