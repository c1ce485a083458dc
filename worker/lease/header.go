package lease

// The layout record, in which a store describes itself.

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/worker"
)

// ErrNotSetUp means that a store has no setup. It is new, or is the wrong one, or has lost its data.
var ErrNotSetUp = errors.New("the store is not set up; check that it is the right one, then run `uidgen init` once, or `uidgen recover` if it has lost its data")

// The setup is kept as text in the record's token.
const (
	setupVersion = 1
	setupFormat  = "setup%dfrom%dto%d" // the version, the first worker ID and the last
	maxToken     = 32
)

// maxRaces is how many races for one record an update loses in a row before it reports the conflict.
const maxRaces = 32

// A header is what the layout record says.
type header struct {
	layout  string  // empty if the store has recorded nothing
	ids     idRange // the range; zero unless the store is set up
	floorMs int64   // no worker ID is known to be unused before this Unix millisecond
	quarantine

	record Record    // as it was read
	readAt time.Time // when the answer came
}

func (h header) isSetUp() bool { return h.ids.count > 0 }

// raiseFloor makes every later lease start at or above floorMs.
func (h *header) raiseFloor(floorMs int64) {
	h.floorMs, h.spareFloorMs = max(h.floorMs, floorMs), max(h.spareFloorMs, floorMs)
}

// serves says why the store cannot lease worker IDs for a layout, if it cannot.
func (h header) serves(layout string) error {
	switch {
	case h.record.Damage != nil:
		return damaged(h.record)
	case !h.isSetUp():
		return Permanent(ErrNotSetUp)
	case h.layout != layout:
		return h.mismatch(layout)
	}
	return nil
}

func (h header) mismatch(layout string) error {
	return Permanent(fmt.Errorf("%w: the store has %s, not %s; IDs of the two could collide, so use the store's layout, or a new store",
		worker.ErrLayoutMismatch, h.layout, layout))
}

func damaged(r Record) error {
	if r.Damage == nil {
		return nil
	}
	return Permanent(fmt.Errorf("%w; `uidgen recover` mends it", r.Damage))
}

func (a *Assigner) readHeader(ctx context.Context) (header, error) {
	r, err := a.read(ctx, LayoutID)
	if err != nil {
		return header{}, err
	}
	h, err := parseHeader(r)
	h.readAt = time.Now()
	return h, err
}

func parseHeader(r Record) (header, error) {
	h := header{layout: r.Layout, floorMs: r.ReservedUntilMs, quarantine: parseQuarantine(r), record: r}
	if !strings.HasPrefix(r.Token, "setup") {
		return h, nil
	}
	var version, first, last int64
	_, _ = fmt.Sscanf(r.Token, setupFormat, &version, &first, &last) // printing it back is the check
	switch ids := (idRange{first, last - first + 1}); {
	case version > setupVersion:
		return h, Permanent(fmt.Errorf("the store's setup has format %d, and this program knows only %d; upgrade the program", version, setupVersion))
	case first < 0 || ids.count < 1 || r.Token != setupText(ids) || r.Layout == "":
		h.record.Damage = fmt.Errorf("the store's setup is damaged: %.40q", r.Token)
	default:
		h.ids = ids
	}
	return h, nil
}

// toRecord is the inverse of parseHeader.
func (h header) toRecord() Record {
	r := Record{ID: LayoutID, Layout: h.layout, ReservedUntilMs: h.floorMs}
	if h.isSetUp() {
		r.Token = setupText(h.ids)
	}
	r.Port, r.Host = h.texts(h.floorMs)
	return r
}

func setupText(ids idRange) string {
	return fmt.Sprintf(setupFormat, setupVersion, ids.first, ids.last())
}

// amend passes the header to change, and stores the result if change asks for that. After a lost
// race it begins again. known may be a header that has just been read, which saves a call.
func (a *Assigner) amend(ctx context.Context, known *header, change func(*header) (write bool, err error)) (h header, err error) {
	for races := 1; ; races++ {
		if races == 1 && known != nil {
			h = *known
		} else if h, err = a.readHeader(ctx); err != nil {
			return h, err
		}
		if write, err := change(&h); !write || err != nil {
			return h, Permanent(err)
		}
		if _, err = a.swap(ctx, h.record, h.toRecord(), a.ttl); !errors.Is(err, ErrConflict) || races == maxRaces {
			return h, err
		}
	}
}

// persist is amend, with retries after transient errors.
func (a *Assigner) persist(ctx context.Context, change func(*header) (write bool, err error)) (header, error) {
	return call.Retry(ctx, func(ctx context.Context) (header, error) { return a.amend(ctx, nil, change) })
}
