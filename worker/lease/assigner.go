package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/safelog"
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

// DefaultTTL is the TTL of a [Config] that gives none.
const DefaultTTL = time.Minute

// Config configures an [Assigner]. The zero Config is ready to use.
type Config struct {
	// TTL is how long a silent holder keeps its worker ID. Time is reserved about as far
	// ahead, so it is also the longest outage of the store that callers do not notice.
	// It is 1 ms to 24 h, and the default is 1 min. Give all users of a store the same.
	TTL time.Duration `json:"ttl" yaml:"ttl"`

	// Host and Port replace what [worker.Describe] finds. Each has at most 64 printable
	// ASCII characters.
	Host string `json:"host" yaml:"host"`
	Port string `json:"port" yaml:"port"`

	// Logger gets the lines that belong to no generator. The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`
}

// An Assigner is a [worker.Assigner] that leases worker IDs from a [Store]. It also sets the store
// up and repairs it. It is safe for concurrent use. Keep the store open until the generators are closed.
type Assigner struct {
	store Store
	name  string
	ttl   time.Duration
	node  worker.Node
	log   *slog.Logger

	recent atomic.Pointer[header] // what StoreLayout has just read, which spares Assign a call
}

var _ worker.LayoutSource = (*Assigner)(nil)

// New checks cfg. It does not call the store.
func New(store Store, cfg Config) (*Assigner, error) {
	if store == nil {
		return nil, errors.New("lease: the store is nil")
	}
	node, err := describe().With(cfg.Host, cfg.Port)
	a := &Assigner{store: store, name: "the store", ttl: cmp.Or(cfg.TTL, DefaultTTL), node: node, log: safelog.ForStore(cfg.Logger)}
	if a.ttl < time.Millisecond || a.ttl > maxTTL {
		err = errors.Join(err, fmt.Errorf("TTL is %v; want 1ms to %v (a bare number counts nanoseconds), or zero for the default", a.ttl, maxTTL))
	}
	if err != nil {
		return nil, fmt.Errorf("lease: %w", err)
	}
	if named, ok := store.(fmt.Stringer); ok {
		a.name = named.String()
	}
	return a, nil
}

// describe is [worker.Describe]. But where that makes a port up, it names the program and its
// process ID, which lead people to the holder.
func describe() worker.Node {
	node := worker.Describe()
	if strings.Contains(node.Port, "-") {
		program, _ := os.Executable() // a poor description must not stop a start
		node.Port = fmt.Sprintf("%.48s[%d]", filepath.Base(program), os.Getpid())
	}
	return node
}

// String names the store.
func (a *Assigner) String() string { return a.name }

// StoreLayout implements [worker.LayoutSource]. It refuses a store that is not set up.
func (a *Assigner) StoreLayout(ctx context.Context) (string, error) {
	h, err := call.Retry(ctx, a.readHeader)
	if err == nil {
		err = h.serves(h.layout)
	}
	if err != nil {
		return "", fmt.Errorf("lease: reading %s: %w", a.name, err)
	}
	a.recent.Store(&h)
	return h.layout, nil
}

// Assign leases a worker ID of the store's range. It picks at random among the lowest that can be
// used at once, and otherwise takes the free one with the earliest reservation. If none is free,
// it gives [worker.ErrExhausted]. While the store is in quarantine, it prefers the spare worker IDs,
// which are the upper half of the range.
//
// It refuses a store that is not set up, and writes nothing to it. A store of another layout gives
// [worker.ErrLayoutMismatch].
//
// A call to the store that fails with a transient error is tried again for about 6 s, or for 15 s
// if the store is slow to answer. A call that takes over 5 s counts as failed. The error then wraps
// [uid.ErrStore], as it does if the store allows no lease for up to two minutes more.
func (a *Assigner) Assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	if req.Now == nil {
		req.Now = time.Now
	}
	req.Logger = cmp.Or(req.Logger, a.log)
	l, err := a.assign(ctx, req)
	if err != nil {
		return worker.Grant{}, fmt.Errorf("lease: leasing from %s: %w", a.name, err)
	}
	g := worker.Grant{ID: l.id, Lease: l, RenewEvery: a.ttl / 3, Host: a.node.Host, Spare: l.header.isSpare(l.id)}
	if l.header.seen != "" {
		g.Check = l.check
	}
	return g, nil
}

func (a *Assigner) assign(ctx context.Context, req worker.Request) (l *recordLease, err error) {
	began := time.Now()
	known := a.recent.Swap(nil)
	if known != nil && time.Since(known.readAt) > time.Second {
		known = nil
	}
	h, err := a.headerFor(ctx, req, known)
	if err != nil {
		return nil, err
	}
	s := newSearch(a, req, h)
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

// headerFor returns the header of a store that can serve req, once that has seen the store's
// incarnation. known may be a header that was read already.
func (a *Assigner) headerFor(ctx context.Context, req worker.Request, known *header) (header, error) {
	var opened bool
	h, err := call.Retry(ctx, func(ctx context.Context) (header, error) {
		defer func() { known = nil }()
		return a.amend(ctx, known, func(h *header) (bool, error) {
			err := h.serves(req.Layout)
			if err == nil && h.ids.last() > req.MaxID {
				err = fmt.Errorf("the store's range is %v, but the request's layout holds only 0 to %d", h.ids, req.MaxID)
			}
			opened = a.notice(h, req.Now())
			return opened, err
		})
	})
	if err == nil {
		reportQuarantine(ctx, req, h, opened)
	}
	return h, err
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

// hasRoom reports whether a worker ID of ids has no record, or one that is free.
func (a *Assigner) hasRoom(ctx context.Context, ids idRange, free func(Record) bool) (bool, error) {
	if ids.count == 0 {
		return false, nil
	}
	var taken int64
	for page, err := range a.pages(ctx, ids.first, ids.last()) {
		if err != nil || slices.ContainsFunc(page, free) {
			return err == nil, err
		}
		taken += int64(len(page))
	}
	return taken < ids.count, nil
}

// list makes one call of [Store.List], and sorts its records.
func (a *Assigner) list(ctx context.Context, first, last int64, limit int) ([]Record, error) {
	records, err := call.Once(ctx, func(ctx context.Context) ([]Record, error) { return a.store.List(ctx, first, last, limit) })
	if errors.Is(err, ErrNotCreated) {
		return nil, nil
	} else if err != nil {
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
