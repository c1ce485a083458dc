package lease

// An operator's repairs.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/uidgen/uidgen/internal/call"
)

// retiredFor keeps a retired record held. Kubernetes allows no more than 68 years.
const retiredFor = 60 * 365 * 24 * time.Hour

// A Recovery says how far IDs can have come, in a store that has lost data. It needs MaxLead or After.
type Recovery struct {
	// Setup.After is the highest ID that was issued. A store that has lost its setup needs the
	// Layout and the range that it had. Any other keeps its own, unless the range is narrower.
	Setup

	MaxLead time.Duration // the most by which any generator leads the clock
	Lower   bool          // let the floor fall, as after a wrong clock has raised it
}

// Recover makes a store safe after it has lost data. It raises the floor past every reservation
// that can exist, and replaces damaged records. Running generators go on, and new ones can start
// in about a TTL. Running it twice does no harm.
func (a *Assigner) Recover(ctx context.Context, r Recovery) error {
	if err := a.recover(ctx, r); err != nil {
		return fmt.Errorf("lease: recovering %s: %w", a.name, err)
	}
	return nil
}

func (a *Assigner) recover(ctx context.Context, r Recovery) error {
	if r.MaxLead < 0 || r.MaxLead == 0 && r.After == 0 {
		return invalidf("how far IDs have come is not guessed; give the largest MaxLead of any generator (--max-lead), " +
			"which is 2s unless you changed it, or the highest ID that was issued as After (--after)")
	}
	var broken []Record
	var heldMs int64 // a holder whose record was lost may have reserved as far as any other
	for page, err := range a.pages(ctx, 0, math.MaxInt64) {
		if err != nil {
			return err
		}
		for _, record := range page {
			if record.Damage != nil {
				broken = append(broken, record)
			} else if record.Held() && !record.Retired() {
				heldMs = max(heldMs, record.ReservedUntilMs)
			}
		}
	}
	var mended header
	err := a.setUp(ctx, r.Setup, func(h *header, found usage) error {
		p, err := r.plan(*h)
		switch {
		case !h.isSetUp() && !r.hasLayout():
			return invalidf("it has no setup; check the address, and give the Layout (--layout) and any range (--first-id, --id-count) that it had")
		case !h.isSetUp() && !r.hasRange() && found.disposed > 0:
			return invalidf("it has no setup, and has given out disposable worker IDs; if starts still take those, use --highest-worker, " +
				"and if it was set up, give its range (--first-id, --id-count)")
		case err != nil:
			return err
		case h.isSetUp() && !h.ids.contains(p.ids):
			return invalidf("its range is worker IDs %v, not %v; leave the range out, or widen it with `uidgen init`", h.ids, p.ids)
		}
		floorMs := a.pastReservations(p.tick, max(time.Now().Add(r.MaxLead).UnixMilli(), p.floorMs))
		if r.Lower { // the same wrong clock may have opened a quarantine
			h.floorMs, h.spareFloorMs, h.endMs = 0, 0, min(h.endMs, a.quarantineEndMs(*h, time.Now()))
		} else {
			floorMs = max(floorMs, h.floorMs, heldMs)
		}
		h.layout, h.ids = p.layout, p.ids
		h.raiseFloor(floorMs)
		mended = *h
		return nil
	})
	for i := 0; i < len(broken) && err == nil; i++ {
		err = a.update(ctx, broken[i].ID, a.ttl, func(record *Record) bool {
			record.Layout, record.ReservedUntilMs = mended.layout, mended.floorMs
			return record.Damage != nil // or else its holder has written it again
		})
	}
	return err
}

// pastReservations returns a time that no holder has reserved, if none has used a time after usedMs.
func (a *Assigner) pastReservations(tick time.Duration, usedMs int64) int64 {
	// A holder finishes its tick, and asks for a second or a tick more, rounded up to a tick. The
	// store adds its TTL.
	ahead := 2*tick + max(tick, time.Second) + a.ttl + floorMargin
	return time.UnixMilli(usedMs).Add(ahead).Truncate(time.Second).Add(time.Second).UnixMilli()
}

// Retire takes a worker ID out of use for good, as when a wrong clock has reserved it far ahead.
// A generator that holds it takes another at its next renewal.
func (a *Assigner) Retire(ctx context.Context, id int64) error {
	h, err := call.Retry(ctx, a.readHeader)
	if err == nil {
		err = h.serves(h.layout)
	}
	if err == nil && !h.ids.has(id) {
		err = invalidf("the store leases only worker IDs %v", h.ids)
	}
	if err == nil {
		// The reservation stays, so a running holder finds no sign of a loss.
		err = a.update(ctx, id, retiredFor, func(r *Record) bool {
			r.Layout, r.Token = h.layout, RetiredToken
			return true
		})
	}
	if err != nil {
		return fmt.Errorf("lease: retiring worker ID %d of %s: %w", id, a.name, err)
	}
	return nil
}

// update changes the record of a worker ID, or creates it, if change asks for that.
func (a *Assigner) update(ctx context.Context, id int64, ttl time.Duration, change func(*Record) (write bool)) error {
	_, err := call.Retry(ctx, func(ctx context.Context) (Record, error) {
		for races := 1; ; races++ {
			old, err := a.read(ctx, id)
			next := old
			if err != nil || !change(&next) {
				return old, err
			}
			if next, err = a.swap(ctx, old, next, ttl); !errors.Is(err, ErrConflict) || races == maxRaces {
				return next, err
			}
		}
	})
	return err
}
