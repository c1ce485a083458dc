package lease

// A store that may have lost commits
//
// loss.go mends a loss at each holder's next renewal. This file protects the starts that come
// sooner, on a store that gives an incarnation. A new incarnation may be a restore or a failover,
// but is more often a plain restart, so starts must not wait. They use worker IDs that no lost
// claim can have had:
//
//   - The upper half of the range is spare. Outside a quarantine a start takes a spare worker ID
//     only if the lower half has none that it can use. So a lost claim was in the lower half.
//   - Whoever reads an incarnation that the header has not seen opens a quarantine, and stores that
//     before going on. It ends a TTL and a minute later, which is past every reservation that was
//     made before the loss. No lease of the lower half starts before that end.
//   - A start reads the header again after its claim, and obeys what it reads then. Otherwise it
//     could read the header before a loss, and claim after it.
//   - The holder of a spare moves to the lower half once the quarantine and the floor have passed,
//     so that the spares are unused again before the next loss.
//
// That leaves these losses to Recover: a second one before the spares are back, one in a fleet
// that is larger than half of the range, one under a lead of more than 57 s, a lost claim of a
// backfill, and any that leaves the incarnation as it was.

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker"
)

// quarantineMargin covers a holder's lead, the second that it reserves beyond that, and clocks that differ.
const quarantineMargin = time.Minute

// The layout record's Port and Host have room for these. A text in any other format counts as none,
// which is the cautious reading of both. So a later format needs only other words.
const (
	seenFormat = "seen %s until %d" // the hash of an incarnation, and the end of its quarantine

	// The floor of the spares, and the floor that it is an exception to. If a program that does not
	// know this text moves the floor, the exception no longer applies.
	spareFormat = "spares from %d under %d"
)

// A quarantine is what the header says of incarnations.
type quarantine struct {
	seen         string // the hash of the last incarnation that was seen; empty if none was
	endMs        int64  // the end of the last quarantine
	spareFloorMs int64  // the floor as it binds spare worker IDs; at most the floor itself
}

func parseQuarantine(r Record) (q quarantine) {
	if _, err := fmt.Sscanf(r.Port, seenFormat, &q.seen, &q.endMs); err != nil {
		q = quarantine{}
	}
	var underMs int64
	if _, err := fmt.Sscanf(r.Host, spareFormat, &q.spareFloorMs, &underMs); err != nil || underMs != r.ReservedUntilMs {
		q.spareFloorMs = r.ReservedUntilMs
	}
	return q
}

// writeTo is the inverse of parseQuarantine. r has its floor already.
func (q quarantine) writeTo(r *Record) {
	if q.seen != "" {
		r.Port = fmt.Sprintf(seenFormat, q.seen, q.endMs)
	}
	if q.spareFloorMs < r.ReservedUntilMs {
		r.Host = fmt.Sprintf(spareFormat, q.spareFloorMs, r.ReservedUntilMs)
	}
}

// incarnation returns the hash of the store's present incarnation, or "" if it gives none.
func (h header) incarnation() string {
	if h.record.Incarnation == "" {
		return ""
	}
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(h.record.Incarnation)) // a hash cannot fail
	return fmt.Sprintf("%016x", sum.Sum64())
}

// isStale reports whether the store has an incarnation that the header has not seen.
func (h header) isStale() bool { return h.incarnation() != "" && h.incarnation() != h.seen }

// halves returns the ordinary worker IDs and the spare ones. A store that has never given an
// incarnation has no spares.
func (h header) halves() (ordinary, spare idRange) {
	if h.seen == "" {
		return h.ids.split(0)
	}
	return h.ids.split(h.ids.count / 2)
}

func (h header) isSpare(id int64) bool {
	_, spare := h.halves()
	return spare.has(id)
}

// startMs returns the earliest start of a new lease of id. A backfill owns only the past, which
// no quarantine can protect, so only the floor binds it.
func (h header) startMs(id int64, req worker.Request) int64 {
	switch {
	case req.Unused:
		return h.floorMs
	case h.isSpare(id):
		return h.spareFloorMs
	}
	return max(h.floorMs, h.endMs)
}

func (a *Assigner) quarantineEndMs(now time.Time) int64 {
	return now.Add(a.ttl + quarantineMargin).UnixMilli()
}

// notice opens a quarantine in h if the store has a new incarnation, and reports whether it did.
func (a *Assigner) notice(h *header, now time.Time) bool {
	if !h.isStale() {
		return false
	}
	h.seen, h.endMs = h.incarnation(), max(h.endMs, a.quarantineEndMs(now))
	return true
}

// reportQuarantine tells a generator of the header's quarantine. The one that has opened it logs that.
func reportQuarantine(ctx context.Context, req worker.Request, h header, opened bool) {
	if opened {
		req.Logger.WarnContext(ctx, "uid: the worker store's server has restarted or changed, and may have lost data; "+
			"until the quarantine ends, processes that start take spare worker IDs", "until", unixms.Time(h.endMs))
	}
	if req.OnQuarantine != nil {
		req.OnQuarantine(unixms.Time(h.endMs))
	}
}

// check is the lease's [worker.Grant.Check]. It notices a restart of the server, so that the quarantine
// is over before the next deploy, and says when to move.
func (l *recordLease) check(ctx context.Context) error {
	a := l.assigner
	h, err := a.headerFor(ctx, l.req, nil)
	ordinary, _ := h.halves()
	nowMs := l.req.Now().UnixMilli()
	if err != nil || ordinary.has(l.id) || h.startMs(ordinary.first, l.req) > nowMs {
		return err
	}
	// In a fleet that fills the lower half, a try would claim another spare, and give it back.
	var taken int64
	for page, err := range a.pages(ctx, ordinary.first, ordinary.last()) {
		if err != nil {
			return err
		}
		if slices.ContainsFunc(page, func(r Record) bool { return !r.Held() && r.ReservedUntilMs <= nowMs }) {
			return worker.ErrMove
		}
		taken += int64(len(page))
	}
	if taken < ordinary.count {
		return worker.ErrMove
	}
	return nil
}
