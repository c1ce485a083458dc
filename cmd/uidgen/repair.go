package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

// The first four flags have no variables, since a service's UIDGEN_AFTER or UIDGEN_MAX_LEAD says
// nothing of the others that share its store.
type recoverCmd struct {
	MaxLead       time.Duration `env:"-" placeholder:"DURATION" help:"The largest MaxLead of any generator on the store. It is 2s unless you changed it."`
	After         uid.ID        `env:"-" placeholder:"ID" help:"The highest ID that was issued. Use it in place of a --max-lead of hours."`
	HighestWorker *int64        `env:"-" placeholder:"N" help:"For disposable worker IDs: move MySQL's counter past N, and do nothing else."`
	Lower         bool          `env:"-" help:"Let the floor fall, as after a process with a wrong clock has raised it by years."`

	Setup setupFlags `embed:"" group:"For a store that was emptied, the flags that init had:"`
	storeFlags
}

func (*recoverCmd) Help() string {
	return `Run it after a store has lost data in a way that it cannot survive alone: it was emptied, its records were deleted or damaged, or Kubernetes or a folder was restored. It raises the store's floor, the earliest time that a new lease can have, past all time that any process can have reserved. Running processes go on, and new ones wait for about a minute. Running it twice does no harm.

It needs --max-lead or --after. If your services' address has an x-lease-ttl, give it the same one. Disposable worker IDs need only --highest-worker.

Examples:

	uidgen recover --store postgres://app:secret@db/ids --max-lead 2s
	uidgen recover --store mysql://app:secret@db/ids --highest-worker 5000`
}

// Validate refuses the flags that --highest-worker would ignore.
func (c *recoverCmd) Validate() error {
	if c.HighestWorker == nil {
		return nil
	}
	most := int64(1) << 61 // far below the row that closes the counter
	if c.Setup.given() {
		most = 1<<c.Setup.Layout.WorkerBits - 3 // the repair's own row takes one, and a start needs another
	}
	switch {
	case c.MaxLead != 0 || c.After != 0 || c.Lower || c.Setup.hasRange():
		return errors.New("--highest-worker is all that disposable worker IDs need; " +
			"drop --after, --max-lead, --lower and any range, which are for a store that leases them")
	case *c.HighestWorker < 1 || *c.HighestWorker > most:
		return fmt.Errorf("--highest-worker is %d; want 1 to %d, so that worker IDs are left", *c.HighestWorker, most)
	}
	return nil
}

func (c *recoverCmd) Run(ctx context.Context) error {
	return c.withStore(lease.Config{}, func(s *backend.Store) error {
		// Any other fault is damage that Recover mends, or one that the next step meets too.
		before, err := s.State(ctx)
		if errors.Is(err, uid.ErrStore) {
			return err
		}
		if c.HighestWorker != nil {
			return c.raiseCounter(ctx, s, before)
		}
		return c.raiseFloor(ctx, s, before)
	})
}

func (c *recoverCmd) raiseFloor(ctx context.Context, s *backend.Store, before lease.State) error {
	if err := s.Recover(ctx, lease.Recovery{Setup: c.Setup.setup(before, c.After), MaxLead: c.MaxLead, Lower: c.Lower}); err != nil {
		return err
	}
	now, err := s.State(ctx)
	if err != nil {
		return err
	}
	records, err := allRecords(ctx, s)
	if err != nil {
		return fmt.Errorf("%s is recovered, but listing its worker IDs failed: %w", s, err)
	}
	var b strings.Builder
	switch {
	case before.Count == 0:
		fmt.Fprintf(&b, "Set up %s again, with a floor of %s.\n\n", s, stamp(now.Floor))
		describeSetup(&b, now)
	case now.Floor.Before(before.Floor):
		fmt.Fprintf(&b, "Lowered the floor of %s from %s to %s.\n", s, stamp(before.Floor), stamp(now.Floor))
	case now.Floor.Equal(before.Floor):
		fmt.Fprintf(&b, "The floor of %s is at %s already, and your flags call for no more. If that is too high, add --lower.\n", s, stamp(now.Floor))
	default:
		fmt.Fprintf(&b, "Raised the floor of %s to %s.\n", s, stamp(now.Floor))
	}
	b.WriteString(whenStartsResume(now.Floor))
	if before.Count > 0 && !sameRange(before, now) {
		fmt.Fprintf(&b, "Narrowed the range to worker IDs %d to %d. %s", now.FirstID, now.FirstID+now.Count-1, mustRestart)
	}
	for _, r := range records {
		if r.Held() && !r.Retired() && r.ReservedUntilMs >= now.Floor.UnixMilli() {
			fmt.Fprintf(&b, "The holder of worker ID %d has reserved until %s, which is further than your flags call for. "+
				"If its clock is wrong, stop it, retire the worker ID, and run recover with --lower.\n", r.ID, stamp(storedTime(r.ReservedUntilMs)))
			break
		}
	}
	_, err = fmt.Print(b.String())
	return err
}

func (c *recoverCmd) raiseCounter(ctx context.Context, s *backend.Store, state lease.State) error {
	counter, ok := counterOf(s)
	if !ok || state.Count > 0 {
		return usagef("--highest-worker moves the counter of disposable worker IDs, and %s gives out none; give --max-lead instead", s)
	}
	if err := counter.RaiseCounter(ctx, *c.HighestWorker); err != nil {
		return err
	}
	_, err := fmt.Printf("The counter is past %d, so disposable worker IDs can be taken at once.\n", *c.HighestWorker)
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
