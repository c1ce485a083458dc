package lease

// The choice of a record to claim. Uniqueness does not depend on anything in this file.
//
// A start picks at random among the lowest free IDs. After a loss of data that no quarantine covers,
// the very lowest is often one whose claim was lost, and whose holder is still running. Once a start
// has lost a race, it picks among all that it has listed, so that a crowd of starts soon spreads out.

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

const (
	// maxChoice is how many candidates the first pick has on a large range. All of them come to have
	// records, which every start lists. A database lists them cheaply, so the halves of a range have more.
	maxChoice     = 256
	maxHalfChoice = 512

	// maxFloorWait is how long a start waits for a floor. One that is further off is likely a mistake.
	maxFloorWait = 2 * time.Minute

	// floorPoll is how often it looks meanwhile, since a spare may come free or the floor be lowered.
	floorPoll = time.Second

	// maxExpiryWait is how long a search that finds nothing free waits for a lease to expire. It lets
	// a process that was killed start again at once on a store with a short TTL, such as a folder.
	maxExpiryWait = 3 * time.Second

	// recently is more than a replica that is fit for a failover lags.
	recently = 15 * time.Minute

	// Lost races show that the list is out of date, so quickLosses end each of the first quickPasses,
	// and no pause follows. If that goes on, some records may only look free, so later passes try more.
	quickPasses = 6
	quickLosses = 2
	maxLosses   = 32

	// maxStuck is how many records that take no writes a search passes over. Each costs a timeout.
	maxStuck = 2

	// maxPasses ends a search on a store whose List stays behind its Swap. The pauses
	// between passes add up to about 4 s.
	maxPasses = quickPasses + 24
	passPause = 25 * time.Millisecond
)

var errRaced = errors.New("the free worker IDs were taken before this process could claim one")

// A search chooses the records that a claimant tries. Its attempts share the claimant's
// token, so a later one finds a claim that seemed to fail but was applied.
type search struct {
	claimant
	began time.Time

	passes int
	raced  bool // it has lost a race
	full   int  // how many parts had nothing to try when it last lost one
	stuck  int  // records whose write got no answer

	// These are of the current pass.
	nowMs   int64 // the earliest time that a lease of the current part could use; a reservation up to here costs nothing
	losses  int
	retired int64
	expiry  time.Time // the earliest of a lease that is held, if that is worth waiting for
}

// A part is some of the store's range. A pass tries all of one part before the next.
type part struct {
	idRange
	choice int64 // how many of its lowest free IDs the first pick has
	kept   int64 // how many of its highest IDs that pick leaves out, while there are others
}

func newSearch(a *Assigner, req worker.Request, h header) *search {
	record := Record{Layout: req.Layout, Token: rand.Text(), Host: a.node.Host, Port: a.node.Port}
	return &search{claimant: claimant{assigner: a, req: req, header: h, record: record}, began: time.Now()}
}

// latestStartMs returns the latest start of a lease that is of use to a request.
func latestStartMs(req worker.Request) int64 {
	switch {
	case req.Unused:
		return req.Now().UnixMilli()
	case req.Reach == 0:
		return math.MaxInt64
	}
	return req.Now().UnixMilli() + req.Reach.Milliseconds()
}

// parts returns the parts of the range, best first. Starts pick in the lower half of a range, or in
// its third quarter during a quarantine. So backfills find unused worker IDs in the top quarter.
func (s *search) parts() []part {
	ids := s.header.ids
	low, high := s.header.halves()
	rest, top := ids.split(min(max(ids.count/4, 1), maxChoice))
	choice := min(high.count, maxHalfChoice)
	ordinary, spare := part{low, cmp.Or(choice, min(ids.count/2, maxChoice)), 0}, part{high, choice, top.count}
	switch {
	case s.req.Unused:
		low, high = rest.split(max(high.count-top.count, 0))
		return []part{{top, top.count, 0}, {high, choice, 0}, {low, 1, 0}}
	case s.header.inQuarantine(s.req.Now()):
		return []part{spare, ordinary}
	}
	return []part{ordinary, spare}
}

// find makes passes over the store until one is not spoiled by lost races.
func (s *search) find(ctx context.Context) (Record, error) {
	for {
		s.passes++
		r, err := s.pass(ctx)
		wait := mathrand.N(time.Duration(max(s.passes-quickPasses, 0))*passPause + 1)
		switch {
		case errors.Is(err, worker.ErrExhausted) && !s.expiry.IsZero() && s.passes < maxPasses:
			wait += min(max(time.Until(s.expiry), 0), maxExpiryWait) // the expiry is by the store's clock
		case !errors.Is(err, errRaced):
			return r, err
		case s.passes >= maxPasses:
			return r, Permanent(fmt.Errorf("%w, %d times over; if few are starting, the store's reads are stale", err, s.passes))
		}
		select {
		case <-ctx.Done():
			return r, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// pass tries the IDs in the order that [Assigner.Assign] promises.
func (s *search) pass(ctx context.Context) (Record, error) {
	s.losses, s.retired, s.expiry = 0, 0, time.Time{}
	latestMs, closedUntilMs := latestStartMs(s.req), int64(math.MaxInt64)
	var tooLate []Record
	skipped := s.full // those parts are listed again only if the others have nothing either
	s.full = 0
	for i, p := range s.parts() {
		startMs := s.header.startMs(p.first, s.req)
		if p.count == 0 || i < skipped {
			continue
		} else if startMs > latestMs {
			// The start must claim nothing here, since a worker ID that looks free may be that of a running holder.
			closedUntilMs = min(closedUntilMs, startMs)
			continue
		}
		s.nowMs = max(s.req.Now().UnixMilli(), startMs)
		r, won, later, err := s.scan(ctx, p)
		if won || err != nil {
			if errors.Is(err, errRaced) && s.passes < quickPasses {
				s.full = i
			}
			return r, err
		}
		slices.SortStableFunc(later, byReservation)
		usable := sort.Search(len(later), func(i int) bool { return later[i].ReservedUntilMs > latestMs })
		if r, won, err := s.race(ctx, later[:usable], 1); won || err != nil {
			return r, err
		}
		tooLate = append(tooLate, later[usable:]...)
	}
	if s.losses > 0 || skipped > 0 {
		return Record{}, errRaced
	} else if closedUntilMs < math.MaxInt64 {
		return Record{}, s.errTooEarly(closedUntilMs)
	}
	// The generator will refuse such a lease, and say when it could use it.
	slices.SortStableFunc(tooLate, byReservation)
	if r, won, err := s.race(ctx, tooLate, 1); won || err != nil {
		return r, err
	} else if s.losses > 0 {
		return Record{}, errRaced
	}
	return Record{}, s.errExhausted()
}

func byReservation(a, b Record) int { return cmp.Compare(a.ReservedUntilMs, b.ReservedUntilMs) }

// scan tries the IDs of p that can be used at once. If it wins none, it returns the other free ones.
func (s *search) scan(ctx context.Context, p part) (r Record, won bool, later []Record, _ error) {
	var ready []Record
	choice, seen := int(max(p.choice, 1)), p.first-1 // seen is the highest ID that has a record so far
	for page, err := range s.assigner.pages(ctx, p.first, p.last()) {
		if err != nil {
			return r, false, nil, err
		}
		for _, r := range page {
			ready, seen = appendUnused(ready, seen, r.ID-1), r.ID
			switch {
			case r.Damage != nil:
				return r, false, nil, damaged(r)
			case r.Token == s.record.Token:
				if r, won, err := s.race(ctx, []Record{r}, 1); won || err != nil {
					return r, won, nil, err
				}
			case s.req.Unused:
			case r.Held():
				s.noteHeld(r)
			case r.ReservedUntilMs <= s.nowMs:
				ready = append(ready, r)
			default:
				later = append(later, r)
			}
		}
		if len(page) < pageSize {
			ready, seen = appendUnused(ready, seen, p.last()), p.last()
		}
		if len(ready) >= choice || seen == p.last() {
			first := sort.Search(min(len(ready), choice), func(i int) bool { return ready[i].ID > p.last()-p.kept })
			if r, won, err := s.race(ctx, ready, s.putSilentLast(ready[:first])); won || err != nil {
				return r, won, nil, err
			}
			ready = nil
		}
	}
	return r, false, later, nil
}

func (s *search) noteHeld(r Record) {
	if r.Retired() {
		s.retired++
	} else if r.Expires.Sub(s.began) < min(s.assigner.ttl+passPause, maxExpiryWait) && (s.expiry.IsZero() || r.Expires.Before(s.expiry)) {
		s.expiry = r.Expires
	}
}

// putSilentLast reorders the IDs of the first pick, and returns how many of them to pick from. A holder
// that fell silent a moment ago may be running, with its renewals lost in a failover. Such IDs are
// left out, as long as half of the choice remains.
func (s *search) putSilentLast(choice []Record) int {
	var others, silent []Record
	for _, r := range choice {
		if r.fellSilent(s.nowMs) {
			silent = append(silent, r)
		} else {
			others = append(others, r)
		}
	}
	copy(choice, append(others, silent...))
	return max(len(others), len(choice)/2, 1)
}

// fellSilent reports whether the holder of an expired record was renewing it a short while ago.
func (r Record) fellSilent(nowMs int64) bool {
	return r.Token != "" && nowMs-r.ReservedUntilMs < recently.Milliseconds()
}

// appendUnused adds the IDs above after and up to last, until there is a page of candidates.
func appendUnused(ready []Record, after, last int64) []Record {
	for ; after < last && len(ready) < pageSize; after++ {
		ready = append(ready, Record{ID: after + 1})
	}
	return ready
}

// race tries the candidates, which are in order of their lead, until it wins one. It picks at random
// among the first choice of them, or among all once the search has lost a race.
func (s *search) race(ctx context.Context, free []Record, choice int) (r Record, won bool, err error) {
	lead := func(r Record) int64 { return max(r.ReservedUntilMs, s.nowMs) - s.nowMs }
	// reach is the lead of the best candidate, or of one that was lost if that is more. A pick has at
	// most twice that lead and a second, so a reservation that is far ahead is still the last choice.
	var reach int64
	for len(free) > 0 {
		reach = max(reach, lead(free[0]))
		near := sort.Search(len(free), func(i int) bool { return lead(free[i])-reach > reach+time.Second.Milliseconds() })
		if !s.raced {
			near = min(near, choice)
		}
		pick := mathrand.IntN(near)
		r, err = s.claim(ctx, free[pick])
		s.raced = true
		switch s.losses++; {
		case errors.Is(err, errStuck) && s.stuck < maxStuck:
			s.stuck++
		case !errors.Is(err, ErrConflict):
			return r, err == nil, err
		case s.passes <= quickPasses && s.losses >= quickLosses || s.losses >= maxLosses:
			return r, false, errRaced
		}
		reach = max(reach, lead(free[pick]))
		free = slices.Delete(free, pick, pick+1)
	}
	return r, false, nil
}

// errTooEarly is the error of a start that can use no lease before startMs.
func (s *search) errTooEarly(startMs int64) error {
	const lower = "if that time is far off only because of a wrong clock or a long lead, use `uidgen recover --lower`"
	start, now := unixms.Time(startMs).Format(time.RFC3339Nano), s.req.Now().UTC().Format(time.RFC3339)
	if s.req.Unused {
		return Permanent(fmt.Errorf("%w: the store's floor or its quarantine leaves no worker ID that is known to be unused before %s, so a backfill would own no time; "+
			"try again then; %s", worker.ErrExhausted, start, lower))
	}
	wait := unixms.Time(startMs).Sub(unixms.Time(latestStartMs(s.req)))
	if wait > maxFloorWait {
		return Permanent(fmt.Errorf("%w: the store's floor or its quarantine allows no lease before %s, and this machine's clock reads %s; "+
			"if that clock is behind, correct it, and otherwise try again in %v; %s", worker.ErrExhausted, start, now, wait, lower))
	}
	return Permanent(retry.Later(fmt.Errorf("%w: %w allows no lease before %s, and this machine's clock reads %s",
		worker.ErrExhausted, uid.ErrStore, start, now), min(wait, floorPoll)))
}

func (s *search) errExhausted() error {
	const widen = "widen the store's range with `uidgen init`, or move to a layout with more worker bits"
	var cause string
	switch count := s.header.ids.count; {
	case s.req.Unused:
		cause = fmt.Sprintf("all %d worker IDs have had a holder, and one that never had is needed; %s", count, widen)
	case s.retired == count:
		cause = fmt.Sprintf("all %d worker IDs are retired; %s", count, widen)
	case s.retired > 0:
		cause = fmt.Sprintf("%d of the %d worker IDs are retired, and the others are held; stop a worker, or %s", s.retired, count, widen)
	default:
		cause = fmt.Sprintf("all %d leases are held, and a dead holder's is free after %v; stop a worker, or %s", count, s.assigner.ttl, widen)
	}
	return Permanent(fmt.Errorf("%w: %s", worker.ErrExhausted, cause))
}
