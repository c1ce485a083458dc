package tickgate

// A manager's settings, and the checks of the clock and of a grant against them.

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/uidgen/uidgen/worker"
)

// Package uid exports these, and says what they mean.
var (
	ErrClosed        = errors.New("uid: generator is closed")
	ErrTimeExhausted = errors.New("uid: layout has run out of time")
	ErrInvalidConfig = errors.New("uid: invalid config")
)

// NoLeadCap is the maxLeadMs of a generator that may run ahead of the clock without limit.
// It is small enough that adding a Unix time to it cannot overflow.
const NoLeadCap = math.MaxInt64 / 2

// A Lead says how far a tick's start may be ahead of the clock, under a lease and under any other
// grant. Zero means not at all.
type Lead struct{ LeasedMs, OtherMs int64 }

// Config is a generator's config, checked and with its defaults filled in.
type Config struct {
	Assigner worker.Assigner
	Request  worker.Request
	Ticks    Ticks

	FirstTick int64 // no earlier tick is admitted; it comes from After
	Lead      Lead
	maxLeadMs int64 // the part of Lead that the first grant has chosen
	MaxWait   time.Duration

	Now          func() time.Time // nil: the system's clock
	MaxClockJump time.Duration    // zero or less: believe every step
	Logger       *slog.Logger

	// Renewed is called on the renewer's goroutine after it has reserved time, or has failed to.
	Renewed func()

	// Displaced is called on that goroutine once the gate admits no more ticks of a worker ID that
	// another process may have too. The generator then drops the ticks that it has not used up.
	Displaced func()

	// Admitted is called on that goroutine too. It returns the last tick that the gate has admitted,
	// under the generator's lock.
	Admitted func() int64
}

// checkTime refuses a start that would fail under any worker ID, so that none is spent on it.
func (c *Config) checkTime(now time.Time) error {
	switch epoch := c.Ticks.Start(0); {
	case now.Before(epoch):
		return fmt.Errorf("%w: Layout.Epoch is %s, but the clock reads %s; want an epoch in the past",
			ErrInvalidConfig, stamp(epoch), stamp(now))
	case !now.Before(c.Ticks.End()):
		return c.errEnded()
	}
	if usable, late := c.usable(c.FirstTick, now); late {
		return fmt.Errorf("%w: IDs above After begin at %s, which becomes usable at %s, in %v; "+
			"start then, allow more lead, or choose a layout with `uidgen plan --above`",
			worker.ErrExhausted, stamp(c.Ticks.Start(c.FirstTick)), stamp(usable), usable.Sub(now))
	}
	return nil
}

// checkGrant refuses a grant that is malformed, unsafe for this generator, or of no use to it.
// first is the first tick that the grant allows.
func (c *Config) checkGrant(g worker.Grant, first int64, now time.Time) error {
	switch maxID := c.Request.MaxID; {
	case g.Disposable && g.Lease != nil:
		return fmt.Errorf("%w: the grant of worker ID %d is both disposable and leased; want one or the other", ErrInvalidConfig, g.ID)
	case g.Disposable && g.ID > maxID:
		return fmt.Errorf("%w: disposable ID %d is past the layout's largest, %d; reuse worker IDs through leases (`uidgen init --after`)",
			worker.ErrExhausted, g.ID, maxID)
	case g.ID < 0 || g.ID > maxID:
		return fmt.Errorf("%w: the worker ID is %d; want 0 to %d", ErrInvalidConfig, g.ID, maxID)
	case g.RenewEvery < 0:
		return fmt.Errorf("%w: Grant.RenewEvery is %v; want zero or more", ErrInvalidConfig, g.RenewEvery)
	case c.Request.Unused && !g.Disposable:
		return c.checkUnused(g, now)
	case g.Lease != nil:
		return c.checkInherited(g, first, now)
	case !g.Disposable && c.maxLeadMs > 0:
		return fmt.Errorf("%w: worker ID %d is fixed, so a restart would repeat borrowed time; "+
			"use a leased or a disposable one, or NewDefault", ErrInvalidConfig, g.ID)
	case first >= c.Ticks.Count:
		return c.errEnded()
	}
	return nil
}

// checkInherited refuses a lease whose earlier holders reserved too far ahead.
func (c *Config) checkInherited(g worker.Grant, first int64, now time.Time) error {
	const retire = `if another machine's clock or a crash loop made that reservation, take the worker ID out of use with "uidgen retire"`
	if err := c.checkTime(now); err != nil { // After may be too far ahead only for a lease
		return err
	}
	reserved := stamp(g.Lease.Start().UTC())
	if first >= c.Ticks.Count {
		return fmt.Errorf("%w: worker ID %d is reserved until %s, so for that ID: %w; %s",
			worker.ErrExhausted, g.ID, reserved, ErrTimeExhausted, retire)
	}
	if usable, late := c.usable(first, now); late {
		return fmt.Errorf("%w: worker ID %d is reserved until %s, and this machine's clock reads %s; if that clock is behind, correct it; "+
			"otherwise the worker ID becomes usable at %s, in %v, so wait, or allow more MaxWait or lead; %s",
			worker.ErrExhausted, g.ID, reserved, stamp(now.UTC().Truncate(time.Millisecond)), stamp(usable), usable.Sub(now).Round(time.Millisecond), retire)
	}
	return nil
}

// checkUnused refuses a grant that gives a backfill none of the past.
func (c *Config) checkUnused(g worker.Grant, now time.Time) error {
	if g.Lease == nil {
		return fmt.Errorf("%w: worker ID %d is fixed, so its past may have been used; use a leased or a disposable one", ErrInvalidConfig, g.ID)
	}
	if start := g.Lease.Start(); start.After(now) {
		return fmt.Errorf("%w: worker ID %d may have been used before %s, so a backfill would own no time; try again then",
			worker.ErrExhausted, g.ID, stamp(start.UTC()))
	}
	return nil
}

// usable returns when the clock allows a tick, and whether that is more than MaxWait away.
func (c *Config) usable(tick int64, now time.Time) (at time.Time, late bool) {
	atMs := max(c.Ticks.StartMs(tick)-c.maxLeadMs, now.UnixMilli())
	return time.UnixMilli(atMs).UTC(), atMs-now.UnixMilli() > c.MaxWait.Milliseconds()
}

func (c *Config) errEnded() error {
	return fmt.Errorf("%w: its end is %s; move to a layout that lasts longer", ErrTimeExhausted, stamp(c.Ticks.End()))
}

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }
