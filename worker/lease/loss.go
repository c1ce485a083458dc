package lease

// A store that has lost commits
//
// lease.go's argument needs a store that keeps its commits. This file limits the harm when
// one does not, as after a restore or a failover. On a sound store none of its writes succeed.
//
// A holder reads its record after a conflict, and before it releases. Until the release is
// sent, a sound store shows at least the reservation that it acknowledged, and shows the
// holder's token until the lease expires or is retired. So two things are signs of a loss:
//
//   - The record is missing or lower. A stale read looks the same, so the holder writes the
//     record back, and only a write that succeeds proves the loss. If its lease has not
//     expired it goes on, even if that takes the worker ID from a process that has just
//     claimed it. Otherwise it gives the worker ID up.
//   - The lease has not expired, but the record is no lower and has another's token. Two
//     processes have the worker ID, and this one, the displaced one, stops using it at once.
//     It leaves the record alone, or the two could take it from each other for ever.
//
// No write confirms the second sign, so it can be false in two cases. The store's clock may jump
// ahead, and end a lease early. Or a stale read may show an earlier holder that had a longer TTL,
// since judge tells earlier holders from later ones by when their records expire.
//
// After either sign the holder raises the floor past the reservation that it would make now.
// That protects every holder that reserves no further ahead, whether or not it has noticed yet.
//
// A loss can also bring back the record of a holder that had expired and been replaced. Its next
// write then succeeds, and shows no sign. So a lease that has lapsed obeys the header as a start does.
//
// Only quarantine.go protects a start that comes between the loss and the first floor. If it takes the worker
// ID of a running holder, that holder reports the loss at its next renewal, unless its lease has
// expired or the worker ID was retired meanwhile. search.go makes such collisions rare.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker"
)

// floorMargin allows for clocks that differ a little, and so round to different ticks.
const floorMargin = 2 * time.Second

// A history is what a lease knows of the writes to its record.
type history struct {
	ackedMs     int64     // the reservation that the store last acknowledged
	askedMs     int64     // the highest reservation of its writes that did not get a conflict
	sentMs      int64     // the highest of all its writes; one that a proxy sends twice is applied, and gets a conflict
	backMs      int64     // the reservation of a write-back that may have been applied, or zero
	earlier     time.Time // the expiry of the record that was claimed; earlier holders' records expire no later
	releaseSent bool      // the release may have been applied, even if it got a conflict
}

// A finding is what a stored record says has become of a lease.
type finding int

const (
	stillOurs   finding = iota
	passedOn            // it expired and was taken, or was released or retired
	copied              // another process has its token
	wentBack            // the record is missing or lower, or the read was stale
	earlierHeld         // the record is an earlier holder's, or the read was stale
	writtenBack         // a write-back that seemed to fail was applied
	displaced           // the store gave the worker ID away while the lease was live
)

// judge says what a record that was read means for a lease. own is the record as the lease last
// had it, and live says that the lease has not expired.
func (h history) judge(stored, own Record, live bool) finding {
	ours, exists := stored.Token == own.Token, stored.Version != ""
	freedHere := stored.Token == "" && stored.Host == own.Host && stored.Port == own.Port
	retired := stored.Retired()
	lower := !exists || stored.ReservedUntilMs < h.ackedMs
	// Another process has had the worker ID if the reservation has risen, or if the record has an
	// assigner's token, since two holders can round to the same tick. A token of another length was
	// set by hand.
	taken := stored.ReservedUntilMs > h.ackedMs || len(stored.Token) == len(own.Token)
	switch {
	case h.backMs > 0 && stored.ReservedUntilMs == h.backMs && (ours || freedHere):
		return writtenBack
	case h.releaseSent && exists && !ours:
		return passedOn
	case lower && retired: // a write-back would undo the retirement
		return displaced
	case lower:
		return wentBack
	case ours && stored.ReservedUntilMs > h.askedMs:
		return copied
	case ours:
		return stillOurs
	case !live || !taken || retired:
		return passedOn
	case stored.Expired || !stored.Expires.After(h.earlier): // a later holder's record would expire later
		return earlierHeld
	default:
		return displaced
	}
}

// catchUp does what must come before a write, and fails if the lease is lost.
func (l *recordLease) catchUp(ctx context.Context) error {
	if l.outdated && l.lost == nil {
		if err := l.reread(ctx); err != nil {
			return err
		}
		l.outdated = false
	}
	if l.floorDue {
		// Whole seconds, so that holders who notice together need not all write.
		floor := l.reach.Add(time.Since(l.reachAt) + floorMargin).Truncate(time.Second).Add(time.Second)
		floorMs := max(floor.UnixMilli(), l.ackedMs)
		if err := l.raiseFloor(ctx, floorMs); err != nil && l.lost != nil {
			return fmt.Errorf("%w; raising the floor: %w", worker.ErrDisplaced, err) // not ErrLeaseLost, so that it is called again
		} else if err != nil {
			return err
		}
		l.floorDue = false
	}
	return l.lost
}

// raiseFloor makes later leases start at or above floorMs, and raises the alarm. A store that has
// lost its header gets the layout back, but not the setup, so it refuses starts until it is recovered.
func (l *recordLease) raiseFloor(ctx context.Context, floorMs int64) error {
	var opened, expected bool
	h, err := l.assigner.amend(ctx, nil, func(h *header) (bool, error) {
		if h.layout = cmp.Or(h.layout, l.req.Layout); h.layout != l.req.Layout {
			return false, h.mismatch(l.req.Layout)
		}
		before, now := *h, l.req.Now()
		opened = l.assigner.notice(h, now)
		// A quarantine expects losses in the lower half, so those need not hold back the spares.
		ordinary, _ := h.halves()
		if expected = ordinary.has(l.id) && h.inQuarantine(now); expected {
			h.floorMs = max(h.floorMs, floorMs)
		} else {
			h.raiseFloor(floorMs)
		}
		return h.floorMs != before.floorMs || h.quarantine != before.quarantine, damaged(h.record)
	})
	if err != nil {
		return err
	}
	reportQuarantine(ctx, l.req, h, opened)
	advice := "if you have not done so yet, run `uidgen recover --store ADDRESS --max-lead D`, with the largest MaxLead of any generator"
	if expected && l.grantedMs <= h.endMs { // or else the holder leads by more than a quarantine allows for
		advice = "the quarantine protects new processes"
	}
	l.req.Logger.ErrorContext(ctx, "uid: the worker store has lost data; this process has raised its floor; "+advice, "worker", l.id, "floor", unixms.Time(floorMs))
	if l.req.OnRollback != nil {
		l.req.OnRollback()
	}
	return nil
}

// resume ends a lease that has lapsed, if a forgotten successor may have had the time that it would
// gain. It must follow the write that renewed the lease, since the loss can come just before that.
func (l *recordLease) resume(ctx context.Context) error {
	if !l.lapsed {
		return nil
	}
	h, err := l.assigner.headerFor(ctx, l.req, nil)
	if err != nil {
		return err
	}
	giveUp := h.startMs(l.id, l.req) > l.grantedMs
	if now := l.req.Now(); giveUp && h.floorMs <= l.grantedMs && h.inQuarantine(now) {
		// Every lease lapses in a long outage, which often ends with a restart. No quarantine protects
		// a fleet that has no spare left, so it does not wait for the end of this one.
		_, spare := h.halves()
		giveUp, err = l.assigner.hasRoom(ctx, spare, func(r Record) bool { return !r.Held() && !r.fellSilent(now.UnixMilli()) })
	}
	if giveUp {
		_ = l.release(ctx, l.grantedMs) // if that fails, the lease expires again
		return fmt.Errorf("%w: it had expired, and the store may have forgotten a later holder", worker.ErrLeaseLost)
	}
	l.lapsed = err != nil
	return err
}

// reread acts on what the stored record says of the lease.
func (l *recordLease) reread(ctx context.Context) error {
	stored, err := l.assigner.read(ctx, l.record.ID)
	if err != nil {
		return err
	}
	switch live := l.live(); l.judge(stored, l.record, live) {
	case stillOurs:
		l.record = stored
	case passedOn:
		l.lost = fmt.Errorf("%w: it has passed to another holder, or was retired", worker.ErrLeaseLost)
	case copied:
		l.lost = fmt.Errorf("%w: its record has a reservation that this process never asked for; unless that was set by hand or a proxy "+
			"sent a write twice, a copy of the process is running, as from a snapshot, and IDs may have repeated", worker.ErrLeaseLost)
	case wentBack:
		return l.writeBack(ctx, stored, live)
	case earlierHeld: // this finding rests on clocks, so it is too weak to keep the worker ID
		return l.writeBack(ctx, stored, false)
	case writtenBack, displaced:
		l.noteLoss(stored)
	}
	return nil
}

// live reports whether the lease has not expired. The wall clock is asked too, since the
// monotonic one stops while a machine is suspended.
func (l *recordLease) live() bool {
	return max(time.Since(l.ackedAt), time.Since(l.ackedAt.Round(0))) < l.assigner.ttl
}

// writeBack replaces a record that seems to show a loss by one that covers this lease's time.
// Unless keep is set, it leaves the worker ID free. No other write of this lease has the same
// reservation, so judge can tell later whether this one was applied.
func (l *recordLease) writeBack(ctx context.Context, stored Record, keep bool) error {
	if l.backMs <= stored.ReservedUntilMs { // else an earlier attempt may still arrive, so its value stays
		l.backMs = max(l.ackedMs, l.sentMs, stored.ReservedUntilMs) + 1
	}
	back := l.record
	back.ReservedUntilMs = l.backMs
	if !keep {
		back.Token = ""
	}
	written, err := l.write(ctx, stored, back)
	switch {
	case err == nil:
		l.noteLoss(written)
	case errors.Is(err, ErrConflict): // the read was stale, the record has changed since, or a proxy sent this write twice
		return nil
	}
	return err
}

// noteLoss acts on a proven loss. The lease goes on only if the stored record has its token.
func (l *recordLease) noteLoss(stored Record) {
	l.floorDue, l.backMs = true, 0
	if stored.Token == l.record.Token {
		l.record, l.askedMs = stored, max(l.askedMs, stored.ReservedUntilMs)
	} else {
		l.lost = fmt.Errorf("%w: %w", worker.ErrLeaseLost, worker.ErrDisplaced)
	}
}
