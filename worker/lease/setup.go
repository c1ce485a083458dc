package lease

// Setting a store up.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/uid"
)

// maxAfterLead is how far ahead of the clock a setup's After may be.
const maxAfterLead = time.Minute

// ErrInUse means that [Assigner.Init] would have had to guess how a store has been used.
var ErrInUse = errors.New("it is in use")

// Setup is what must be the same in every process, and so is kept in the store. The zero Setup
// suits a new store that is the only one of its IDs. On a store that is set up, a zero Layout
// and a zero range keep what the store has.
type Setup struct {
	// Layout is the layout of the IDs. The default is [uid.Milli].
	Layout uid.Layout `json:"layout,omitzero" yaml:"layout,omitempty"`

	// FirstID and Count give the range, which is the worker IDs to lease. No other store may lease
	// them too. A Count of 0 means all from FirstID on that the layout holds. On a new store a
	// range needs the Layout, since stores that share IDs must agree on that.
	FirstID int64 `json:"firstID,omitempty" yaml:"firstID,omitempty"`
	Count   int64 `json:"count,omitempty" yaml:"count,omitempty"`

	// After makes every ID of a later start larger than this one, such as the highest that an
	// earlier generator issued. It is refused if its time is more than a minute ahead of the clock.
	After uid.ID `json:"after,omitzero" yaml:"after,omitempty"`
}

func (s Setup) hasLayout() bool { return s.Layout != uid.Layout{} }
func (s Setup) hasRange() bool  { return s.FirstID != 0 || s.Count != 0 }

// A State is what a store records of itself.
type State struct {
	Layout         uid.Layout // zero if the store has recorded none
	FirstID, Count int64      // the range; Count is 0 unless the store is set up
	Floor          time.Time  // no new lease starts earlier; zero if there is no floor

	// A store that gives a [Record.Incarnation] keeps the upper half of its range spare.
	Spares          int64     // how many worker IDs are spare
	QuarantineUntil time.Time // the end of the last quarantine; zero if there has been none
}

// State reads the store's layout record. A store that has none gives the zero State.
func (a *Assigner) State(ctx context.Context) (State, error) {
	h, err := call.Retry(ctx, a.readHeader)
	_, spare := h.halves()
	s := State{FirstID: h.ids.first, Count: h.ids.count, Spares: spare.count}
	if err = cmp.Or(err, damaged(h.record)); err == nil && h.layout != "" {
		s.Layout, err = parseLayout(h.layout)
	}
	if err != nil {
		return State{}, fmt.Errorf("lease: reading %s: %w", a.name, err)
	}
	if h.floorMs > 0 {
		s.Floor = unixms.Time(h.floorMs)
	}
	if h.endMs > 0 {
		s.QuarantineUntil = unixms.Time(h.endMs)
	}
	return s, nil
}

// Init creates the store if need be, and records the setup there.
//
// It can be run again, and by many at once. It never changes a layout, and a lower After changes
// nothing. But do not call it on every start: it would take a store that has lost its data for a
// new one, which a start alone refuses.
//
// Init can adopt a store that is in use but not set up, while programs run on it. Both the Layout
// and the range must then be given. A range that takes in worker IDs which others may have used needs
// After, and those others must have stopped. That holds for a wider range than the recorded one, and
// for MySQL's disposable worker IDs. On MySQL, Init also closes the counter of those.
//
// A bad setup gives a [uid.ErrInvalidConfig], and another layout than the store's gives
// a [worker.ErrLayoutMismatch].
func (a *Assigner) Init(ctx context.Context, setup Setup) error {
	if err := a.setUp(ctx, setup, setup.apply); err != nil {
		return fmt.Errorf("lease: setting up %s: %w", a.name, err)
	}
	return nil
}

// apply changes the header as Init does, unless IDs could then repeat.
func (s Setup) apply(h *header, found usage) error {
	const needAfter = "once all that used them have stopped, give the highest ID that they issued as After (--after)"
	const needBoth = "give both the Layout and the range (--layout, --first-id, --id-count) that its users have"
	switch guess := !s.hasLayout() || !s.hasRange(); {
	case h.record.Damage != nil:
		return damaged(h.record)
	case h.isSetUp():
	case guess && h.layout != "":
		return invalidf("%w, with layout %s, so nothing is guessed; %s", ErrInUse, h.layout, needBoth)
	case guess && found.disposed > 0:
		return invalidf("%w, by disposable worker IDs up to %d, so nothing is guessed; %s", ErrInUse, found.disposed, needBoth)
	case s.hasRange() && !s.hasLayout():
		return invalidf("a range needs the Layout (--layout), which must be that of the stores that have the other worker IDs")
	}
	p, err := s.plan(*h)
	switch after := unixms.Time(p.floorMs).Add(-p.tick); {
	case err != nil:
		return err
	case time.Until(after) > maxAfterLead:
		return invalidf("After (--after) is %d, which under layout %s is an ID of %s, more than a minute ahead of the clock; "+
			"if it is of another layout, `uidgen plan --above %[1]d` finds one that fits, and otherwise wait until then",
			s.After, p.layout, after.Format(time.RFC3339))
	case s.After > 0:
	case h.isSetUp() && !h.ids.contains(p.ids):
		return invalidf("its range is worker IDs %v, and others may have used the rest of %v; to widen the range, %s", h.ids, p.ids, needAfter)
	case !h.isSetUp() && max(p.ids.first, 1) <= min(p.ids.last(), found.disposed):
		return invalidf("disposable or Java workers have had worker IDs from %v, up to row %d of the counter's table; %s", p.ids, found.disposed, needAfter)
	}
	h.layout, h.ids = p.layout, p.ids
	h.raiseFloor(p.floorMs)
	return nil
}

// A plan is a setup that has been checked, with the store's values in place of its zero ones.
type plan struct {
	layout  string // as stores keep it, and as generators ask for it
	tick    time.Duration
	ids     idRange
	floorMs int64 // from here on, every ID is larger than After
}

func (s Setup) plan(h header) (p plan, err error) {
	l := cmp.Or(s.Layout, uid.Milli())
	if !s.hasLayout() && h.layout != "" {
		if l, err = parseLayout(h.layout); err != nil {
			return p, err
		}
	}
	if err := l.Validate(); err != nil {
		return p, err
	}
	l.Epoch = l.Epoch.UTC()
	workers := int64(1) << l.WorkerBits
	p = plan{layout: l.String(), tick: cmp.Or(l.Tick, time.Second), ids: idRange{s.FirstID, cmp.Or(s.Count, workers-s.FirstID)}}
	if !s.hasRange() && h.isSetUp() {
		p.ids = h.ids
	}
	switch now := time.Now(); {
	case h.layout != "" && h.layout != p.layout:
		return p, h.mismatch(p.layout)
	case now.Before(l.Epoch) || !now.Before(l.End()):
		return p, invalidf("layout %v has no IDs for the present, since it runs from %s to %s; `uidgen plan` finds one that has",
			l, l.Epoch.Format(time.RFC3339), l.End().Format(time.RFC3339))
	case p.ids.first < 0 || p.ids.count < 1 || p.ids.count > workers-p.ids.first:
		return p, invalidf("FirstID is %d and Count is %d; want a range within the layout's worker IDs, 0 to %d", s.FirstID, s.Count, workers-1)
	case len(setupText(p.ids)) > maxToken:
		return p, invalidf("the range %v is too long to record; keep it below worker ID 10,000,000,000", p.ids)
	case s.After == 0:
		return p, nil
	}
	parts, err := l.Decompose(s.After)
	floor := parts.Time.Add(p.tick)
	if err != nil || !floor.Before(l.End()) {
		return p, invalidf("After (--after) is %d, and layout %v has no later IDs; `uidgen plan --above` finds a layout that has", s.After, l)
	}
	p.floorMs = max(floor.UnixMilli(), 1) // a store cannot keep a floor from before 1970
	return p, nil
}

// A counter is a store that can also give out disposable worker IDs, from 1 up, as MySQL does.
type counter interface {
	// HighestDisposable returns the highest that it has given out, or 0. It counts any that is being given out now.
	HighestDisposable(ctx context.Context) (int64, error)

	// CloseCounter makes every later disposable start fail.
	CloseCounter(ctx context.Context) error
}

// A usage is the signs that a store which is not set up has been in use.
type usage struct {
	layout   string // of a worker ID's record
	disposed int64  // the highest disposable worker ID
}

// setUp stores what apply makes of the header. It creates the store first, and closes its counter.
func (a *Assigner) setUp(ctx context.Context, setup Setup, apply func(*header, usage) error) error {
	if setup.hasLayout() { // refuse a bad setup even if the store is down
		if _, err := setup.plan(header{}); err != nil {
			return err
		}
	}
	before, err := call.Retry(ctx, a.readHeader)
	if err != nil {
		return err
	}
	// A store that is set up needs no more rights than a service has.
	if c, ok := a.store.(Creator); ok && !before.isSetUp() {
		trial := before // a refusal should leave no tables at what may be the wrong address
		if err := apply(&trial, usage{}); err != nil {
			return err
		}
		if err := c.Create(ctx); err != nil {
			return err
		}
	}
	var created bool // the write has made the layout record
	// The header is read after the usage, or the first starts on a store that another process has
	// just set up would pass for older users.
	attempt := func(write bool) (err error) {
		var found usage
		if !before.isSetUp() {
			found, err = a.usage(ctx)
		}
		if err == nil {
			_, err = a.persist(ctx, func(h *header) (bool, error) {
				h.layout, created = cmp.Or(h.layout, found.layout), h.record.Version == ""
				if !h.isSetUp() {
					h.seen = h.incarnation()
				}
				old := h.ids
				err := apply(h, found)
				a.keepQuarantine(h, old, time.Now())
				return write, err
			})
		}
		return err
	}
	// A disposable start can come between the first check and the closing, so the write checks again.
	if c, ok := a.store.(counter); ok {
		if err := attempt(false); err != nil {
			return err
		}
		if err := c.CloseCounter(ctx); err != nil && !before.isSetUp() {
			return err
		} else if err != nil {
			a.log.WarnContext(ctx, "lease: could not close the counter of disposable worker IDs; run `uidgen init` as a user that may", "error", err)
		}
	}
	// It writes even if nothing changes, since a read does not prove that an earlier write is durable.
	if err := attempt(true); err != nil || !created {
		return err
	}
	// The incarnation comes with the layout record, so a new store shows its first only now.
	_, err = a.persist(ctx, func(h *header) (bool, error) {
		first := h.seen == "" && h.isStale()
		h.seen = h.incarnation()
		return first, nil
	})
	return err
}

func (a *Assigner) usage(ctx context.Context) (found usage, err error) {
	records, err := call.Retry(ctx, func(ctx context.Context) ([]Record, error) { return a.list(ctx, 0, math.MaxInt64, pageSize) })
	for _, r := range records {
		found.layout = cmp.Or(found.layout, r.Layout)
	}
	if c, ok := a.store.(counter); ok && err == nil {
		found.disposed, err = c.HighestDisposable(ctx)
	}
	return found, err
}

func parseLayout(recorded string) (uid.Layout, error) {
	l, err := uid.ParseLayout(recorded)
	if err != nil {
		return l, Permanent(fmt.Errorf("it has a layout that this program cannot read: %q", recorded))
	}
	return l, nil
}

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", uid.ErrInvalidConfig, fmt.Errorf(format, args...))
}
