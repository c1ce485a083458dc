package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/holder"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/safelog"
	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker"
)

const (
	maxTTL = 24 * time.Hour

	// pageSize keeps a call short, and lets a start on a large store read little of it.
	pageSize = 1024

	// A start that is cancelled waits this long for a claim that is under way, and then this
	// long to withdraw it.
	claimGrace    = 250 * time.Millisecond
	withdrawGrace = 500 * time.Millisecond
)

// Config configures an [Assigner]. The zero Config is ready to use.
type Config struct {
	// TTL is how long a silent holder keeps its worker ID. Time is reserved about as far
	// ahead, so it is also the longest outage of the store that callers do not notice.
	// It is 1 ms to 24 h, and the default is 1 min. Uniqueness does not depend on it.
	TTL time.Duration `json:"ttl" yaml:"ttl"`

	// FirstID and Count give the worker IDs to lease. Nothing but this store may hand
	// them out. A Count of 0 means all that the layout holds. On a store that uidgen.Init
	// has set up, the default is the store's range, and a range that leaves it is refused.
	FirstID int64 `json:"firstID" yaml:"firstID"`
	Count   int64 `json:"count" yaml:"count"`

	// NotBefore says that the worker IDs may have been used before this instant, so no
	// lease starts earlier. It is stored with each claim, and raises the store's floor as
	// far as the present, so it binds later holders and backfills too.
	NotBefore time.Time `json:"notBefore,omitzero" yaml:"notBefore,omitempty"`

	// Host and Port replace what [worker.Describe] finds. Each has at most 64 printable
	// ASCII characters.
	Host string `json:"host" yaml:"host"`
	Port string `json:"port" yaml:"port"`

	// MustExist refuses a store that has no layout record, and writes nothing to it. Set it
	// once the store is in use, so that a store that was emptied, or the wrong one, stops a start.
	MustExist bool `json:"mustExist,omitempty" yaml:"mustExist,omitempty"`

	// Logger gets a warning when a start finds the store new. The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`
}

// An Assigner is a [worker.Assigner] that leases worker IDs from a [Store]. It is safe for
// concurrent use. Keep the store open until the generators are closed.
type Assigner struct {
	store Store
	name  string
	ids   storekit.Range // as configured
	setup storekit.SetupMemory
	ttl   time.Duration

	notBeforeMs int64
	node        worker.Node
	mustExist   bool
	log         *slog.Logger
}

// New checks cfg. It does not call the store.
func New(store Store, cfg Config) (*Assigner, error) {
	if store == nil {
		return nil, errors.New("lease: the store is nil")
	}
	ids, idsErr := storekit.NewRange(cfg.FirstID, cfg.Count)
	node, nodeErr := storekit.LeaseNode(cfg.Host, cfg.Port)
	a := &Assigner{
		store: store, name: "the store", ids: ids, ttl: cmp.Or(cfg.TTL, storekit.DefaultTTL),
		notBeforeMs: max(unixms.Ceil(cfg.NotBefore), 0), node: node, mustExist: cfg.MustExist, log: safelog.ForStore(cfg.Logger),
	}
	var ttlErr error
	if a.ttl < time.Millisecond || a.ttl > maxTTL {
		ttlErr = fmt.Errorf("TTL is %v; want 1ms to %v (a bare number counts nanoseconds), or zero for 1m", a.ttl, maxTTL)
	}
	if err := errors.Join(idsErr, nodeErr, ttlErr); err != nil {
		return nil, fmt.Errorf("lease: %w", err)
	}
	if named, ok := store.(fmt.Stringer); ok {
		a.name = named.String()
	}
	return a, nil
}

// Assign leases a free worker ID whose reservation has passed; else a new one; else the
// free one with the earliest reservation; else it gives [worker.ErrExhausted]. A call to
// the store that fails with a transient error is tried again for about 6 s, or for 15 s
// if the store is slow to answer. A call that takes over 5 s counts as failed.
//
// On a store that uidgen.Init has set up, it picks at random among the lowest 256 worker IDs
// of the first two kinds. On any other it takes the lowest.
//
// The first call records req.Layout in the store. A call with another layout then gives
// [worker.ErrLayoutMismatch].
func (a *Assigner) Assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	l, err := a.assign(ctx, req)
	if err != nil {
		return worker.Grant{}, fmt.Errorf("lease: leasing from %s: %w", a.name, err)
	}
	holder.From(ctx).Host.Store(&a.node.Host)
	return worker.Grant{ID: l.record.ID, Lease: l, RenewEvery: a.ttl / 3}, nil
}

func (a *Assigner) assign(ctx context.Context, req worker.Request) (l *recordLease, err error) {
	began := time.Now()
	s, err := a.newSearch(ctx, req)
	if err != nil {
		return nil, err
	}
	r, err := call.Retry(ctx, s.find)
	if err == nil {
		l, err = s.lease(ctx, r, began)
	}
	if err != nil && s.unsure {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawGrace)
		defer cancel()
		s.withdraw(ctx)
	}
	return l, err
}

// newSearch checks the request against the store's layout, range and floor. It claims nothing.
func (a *Assigner) newSearch(ctx context.Context, req worker.Request) (*search, error) {
	if _, err := a.ids.Last(req); err != nil {
		return nil, err
	}
	h, err := a.bindLayout(ctx, req.Layout)
	if err != nil {
		return nil, err
	}
	ids, err := a.ids.Under(h, req)
	if err != nil {
		return nil, err
	}
	// A NotBefore in the future stays out of the floor, where it would hold back every start.
	if pastMs := min(a.notBeforeMs, time.Now().UnixMilli()); pastMs > h.FloorMs {
		h.FloorMs = pastMs
		if _, err := call.Retry(ctx, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, a.raiseFloor(ctx, req.Layout, pastMs)
		}); err != nil {
			return nil, err
		}
	}
	startMs := max(a.notBeforeMs, h.FloorMs)
	if req.Unused {
		h.FloorMs = startMs // a backfill cannot use a future NotBefore, so that refuses it too
	}
	if err := storekit.CheckFloor(ctx, req, h.FloorMs); err != nil {
		return nil, err
	}
	s := &search{
		claimant: claimant{assigner: a, ids: ids, record: Record{
			Layout: req.Layout, Token: rand.Text(), ReservedUntilMs: startMs, Host: a.node.Host, Port: a.node.Port,
		}},
		nowMs: max(holder.From(ctx).Now().UnixMilli(), startMs), onlyUnused: req.Unused, setUp: h.IsSetUp(),
	}
	if a.ids == (storekit.Range{}) && !h.IsSetUp() {
		s.minter, _ = a.store.(Minter)
	}
	// A backfill passes over the worker IDs that a counter gave out without a lease. It need not
	// if there is a floor, since it then uses no earlier time.
	if c, ok := a.store.(counter); ok && req.Unused && s.minter == nil && startMs == 0 {
		s.disposed = c.HighestDisposable(ctx)
	}
	return s, nil
}

// A counter is a store whose worker IDs from 1 up may have been given out without a lease.
type counter interface {
	HighestDisposable(ctx context.Context) int64
}

// attempt lets a claim that is under way finish, for a moment, after ctx has ended. Cut off,
// it could arrive after withdraw has looked, and hold its worker ID for a TTL.
func (c *claimant) attempt(ctx context.Context, write func(context.Context) (Record, error)) (Record, error) {
	if err := ctx.Err(); err != nil {
		return Record{}, err
	}
	longer, cancel := retry.Linger(ctx, claimGrace)
	defer cancel()
	r, err := write(longer)
	c.unsure = c.unsure || !errors.Is(err, ErrConflict) && !errors.Is(err, worker.ErrExhausted)
	if ended := ctx.Err(); ended != nil && !errors.Is(err, ended) {
		err = ended
	}
	return r, err
}

// List returns the store's layout, which is empty if it has none yet, and the records of
// all its worker IDs in order, also those outside the assigner's range.
func (a *Assigner) List(ctx context.Context) (layout string, records []Record, err error) {
	for page, err := range a.pages(ctx, LayoutID, math.MaxInt64) {
		if err != nil {
			return "", nil, fmt.Errorf("lease: listing %s: %w", a.name, err)
		}
		records = append(records, page...)
	}
	if len(records) > 0 && records[0].ID == LayoutID {
		return records[0].Layout, records[1:], nil
	}
	return "", records, nil
}

// pages yields the records from first to last in order, about pageSize at a time.
func (a *Assigner) pages(ctx context.Context, first, last int64) iter.Seq2[[]Record, error] {
	return func(yield func([]Record, error) bool) {
		for {
			page, err := call.Retry(ctx, func(ctx context.Context) ([]Record, error) { return a.list(ctx, first, last, pageSize) })
			if !yield(page, err) || len(page) < pageSize || page[len(page)-1].ID == last {
				return
			}
			first = page[len(page)-1].ID + 1
		}
	}
}

// list makes one call of [Store.List], and sorts its records.
func (a *Assigner) list(ctx context.Context, first, last int64, limit int) ([]Record, error) {
	records, err := call.Once(ctx, func(ctx context.Context) ([]Record, error) { return a.store.List(ctx, first, last, limit) })
	if err != nil {
		return nil, err
	}
	// An ID outside the range may be another store's to lease.
	if i := slices.IndexFunc(records, func(r Record) bool { return r.ID < first || r.ID > last }); i >= 0 {
		return nil, Permanent(fmt.Errorf("a list of IDs %d to %d holds record %d; check the store with package leasetest", first, last, records[i].ID))
	}
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.ID, b.ID) })
	return records, nil
}

// read returns the record of id, with an empty version if there is none.
func (a *Assigner) read(ctx context.Context, id int64) (Record, error) {
	records, err := a.list(ctx, id, id, 1)
	if err != nil || len(records) == 0 {
		return Record{ID: id}, err
	}
	return records[0], nil
}
