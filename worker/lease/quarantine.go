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
//   - A floor that a holder of the lower half raises during a quarantine does not bind the spares.
//     Its loss is the one that the quarantine expects. Any other floor binds them.
//
// That leaves these losses to Recover: a second one before the spares are back, one in a fleet
// that is larger than half of the range, one under a lead of more than 57 s, a lost claim of a
// backfill, and any that leaves the incarnation as it was.

import (
	"context"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// quarantineMargin covers a holder's lead and clocks that differ, 57 s together, and the three ticks of up
// to a second that a holder can reserve beyond its lead. A longer tick makes a quarantine longer.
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

func parseQuarantine(r Record) quarantine {
	var q quarantine
	var underMs int64
	_, _ = fmt.Sscanf(r.Port, seenFormat, &q.seen, &q.endMs) // printing them back is the check
	_, _ = fmt.Sscanf(r.Host, spareFormat, &q.spareFloorMs, &underMs)
	port, host := q.texts(r.ReservedUntilMs)
	if port != r.Port {
		q.seen, q.endMs = "", 0
	}
	if host != r.Host || host == "" {
		q.spareFloorMs = r.ReservedUntilMs
	}
	return q
}

// texts is the inverse of parseQuarantine.
func (q quarantine) texts(floorMs int64) (port, host string) {
	if q.seen != "" {
		port = fmt.Sprintf(seenFormat, q.seen, q.endMs)
	}
	if q.spareFloorMs < floorMs {
		host = fmt.Sprintf(spareFormat, q.spareFloorMs, floorMs)
	}
	return port, host
}

func (q quarantine) inQuarantine(now time.Time) bool { return q.endMs > now.UnixMilli() }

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

// startMs returns the earliest start of a new lease of id.
func (h header) startMs(id int64, req worker.Request) int64 {
	switch spare := h.isSpare(id); {
	case req.Unused && (spare || !h.inQuarantine(req.Now())):
		return h.floorMs // a backfill needs the past, so it only keeps off the lower half while a quarantine lasts
	case spare:
		return h.spareFloorMs
	}
	return max(h.floorMs, h.endMs)
}

func (a *Assigner) quarantineEndMs(h header, now time.Time) int64 {
	layout, _ := uid.ParseLayout(h.layout) // no generator runs on one that cannot be read
	return now.Add(a.ttl + quarantineMargin + 3*max(layout.Tick-time.Second, 0)).UnixMilli()
}

// notice opens a quarantine in h if the store has a new incarnation, and reports whether it did.
func (a *Assigner) notice(h *header, now time.Time) bool {
	if !h.isStale() {
		return false
	}
	h.seen, h.endMs = h.incarnation(), max(h.endMs, a.quarantineEndMs(*h, now))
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

// keepQuarantine holds every start back until the end of a quarantine in which the range has changed
// from old. The new spares may be worker IDs that were ordinary at the loss.
func (a *Assigner) keepQuarantine(h *header, old idRange, now time.Time) {
	if old.count == 0 || old == h.ids {
		return
	}
	if a.notice(h, now); h.inQuarantine(now) {
		h.raiseFloor(max(h.floorMs, h.endMs))
	}
}

// check is the lease's [worker.Grant.Check]. It notices a restart of the server, so that the quarantine
// is over before the next deploy, and says when to move.
func (l *recordLease) check(ctx context.Context) error {
	h, err := l.assigner.headerFor(ctx, l.req, nil)
	ordinary, _ := h.halves()
	nowMs := l.req.Now().UnixMilli()
	if err != nil || ordinary.has(l.id) || h.startMs(ordinary.first, l.req) > nowMs {
		return err
	}
	// In a fleet that fills the lower half, a try would claim another spare, and give it back.
	room, err := l.assigner.hasRoom(ctx, ordinary, func(r Record) bool { return !r.Held() && r.ReservedUntilMs <= nowMs })
	if room {
		return worker.ErrMove
	}
	return err
}
