package assigner

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"time"

	"github.com/uidgen/uidgen/worker"
)

const (
	defaultLeaseTable = "WORKER_NODE_LEASE"
	defaultTTL        = time.Minute
	maxTTL            = 24 * time.Hour

	// maxSpread is how many of the best IDs a starter picks among after lost races.
	maxSpread = 1024
)

// LeasedConfig configures a [Leased]. The zero value is ready to use.
type LeasedConfig struct {
	// Table and LeaseTable are the exact names of the tables. The defaults are
	// WORKER_NODE and WORKER_NODE_LEASE.
	Table      string `json:"table" yaml:"table"`
	LeaseTable string `json:"leaseTable" yaml:"leaseTable"`

	// TTL is how long a silent holder keeps its ID. Time is reserved about as far
	// ahead, so it is also how long an outage goes unnoticed at best. It is 1 ms to
	// 24 h, and the default is 1 min. Uniqueness does not depend on it.
	TTL time.Duration `json:"ttl" yaml:"ttl"`

	// FirstID and Count give a range of IDs to lease, in place of WORKER_NODE
	// inserts. You vouch that nothing but this lease table hands them out.
	FirstID int64 `json:"firstID" yaml:"firstID"`
	Count   int64 `json:"count" yaml:"count"`

	// NotBefore says that the IDs may have been used before this instant, so no
	// lease starts earlier.
	NotBefore time.Time `json:"notBefore,omitzero" yaml:"notBefore,omitempty"`

	// These are as in [DisposableConfig].
	Host             string       `json:"host" yaml:"host"`
	Port             string       `json:"port" yaml:"port"`
	AllowUnsafeFlush bool         `json:"allowUnsafeFlush" yaml:"allowUnsafeFlush"`
	Logger           *slog.Logger `json:"-" yaml:"-"`
}

// Leased grants worker IDs that pass from process to process. A holder reserves time
// in WORKER_NODE_LEASE before it issues, and the next holder starts above that, so
// neither a pause nor a wrong clock can repeat an ID.
//
// Without a range it gets each new ID by a WORKER_NODE insert, so it can share one ID
// space with disposable and Java workers. It needs SELECT, INSERT and UPDATE on the
// lease table, and without a range SELECT and INSERT on WORKER_NODE.
//
// It is safe for concurrent use. Keep the database open until the generators are closed.
type Leased struct {
	tables *leaseTables
	pool   pool
}

// NewLeased checks cfg. It does not contact the database.
func NewLeased(db *sql.DB, cfg LeasedConfig) (*Leased, error) {
	d, dbErr := newDatabase(db, cfg.AllowUnsafeFlush, cfg.Logger)
	nodes, nodesErr := newNodeTable(cfg.Table, cfg.Host, cfg.Port)
	leases, leasesErr := newTable("LeaseTable", cfg.LeaseTable, defaultLeaseTable)
	ids, idsErr := newRange(cfg.FirstID, cfg.Count)
	if cfg.FirstID > 0 && cfg.Count == 0 {
		idsErr = fmt.Errorf("assigner: FirstID is %d but Count is 0; want a Count of 1 or more, or neither", cfg.FirstID)
	}
	ttl := cmp.Or(cfg.TTL, defaultTTL)
	var ttlErr error
	if ttl < time.Millisecond || ttl > maxTTL {
		ttlErr = fmt.Errorf("assigner: TTL is %v; want 1ms to %v (a bare number counts nanoseconds), or zero for 1m", ttl, maxTTL)
	}
	if err := errors.Join(dbErr, nodesErr, leasesErr, idsErr, ttlErr); err != nil {
		return nil, err
	}
	tables := &leaseTables{db: d, nodes: nodes, leases: leases, ttl: ttl}
	return &Leased{tables, pool{
		store: tables, name: string(leases), ids: ids, ttl: ttl,
		notBeforeMs: max(ceilMs(cfg.NotBefore), 0), pick: mathrand.IntN,
	}}, nil
}

// Assign leases a free ID whose reservation has passed; else a new one; else the free
// one with the earliest reservation; else it gives [worker.ErrExhausted]. It retries
// passing faults a few times. A store that has another layout gives
// [worker.ErrLayoutMismatch].
func (l *Leased) Assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	return l.pool.assign(ctx, req)
}

// A leaseStore keeps lease records. Each write is atomic and conditional, and one
// that returns an error may still take effect, then or later.
type leaseStore interface {
	// layout returns the store's layout, which becomes proposed if it has none.
	layout(ctx context.Context, proposed string) (string, error)
	// scan returns the records from first to last that c may claim, and the IDs of all.
	scan(ctx context.Context, c claimant, first, last int64) (free []record, known map[int64]bool, err error)
	// claim takes r's ID, and reports false if its record is no longer r.
	claim(ctx context.Context, c claimant, r record) (bool, error)
	// create takes an ID that has no record, and reports false if it has one by now.
	create(ctx context.Context, c claimant, id int64) (bool, error)
	// mint takes a new ID from the counter, or gives errCounterSpent.
	mint(ctx context.Context, c claimant, maxID int64) (id int64, won bool, err error)
	// ledger returns the writes that are conditional on c holding id.
	ledger(c claimant, id int64) ledger
}

var errCounterSpent = errors.New("the counter has passed the layout's worker IDs")

// A claimant is one call of Assign.
type claimant struct {
	token, layout string
	floorMs       int64 // stored with the claim, so that NotBefore binds the next holder too
}

// A pool is the lease protocol's choice of an ID, on any store.
type pool struct {
	store       leaseStore
	name        string
	ids         idRange // a count of 0 means minting
	ttl         time.Duration
	notBeforeMs int64
	pick        func(n int) int // random, from 0 to n-1
}

func (p *pool) assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	last, err := p.ids.last(req)
	if err != nil {
		return worker.Grant{}, err
	}
	// Attempts share the token, so that one can find what an earlier one won unawares.
	c := claimant{token: rand.Text(), layout: req.Layout, floorMs: p.notBeforeMs}
	r, err := retry(ctx, func(ctx context.Context) (record, error) {
		if has, err := p.store.layout(ctx, req.Layout); err != nil {
			return record{}, err
		} else if has != req.Layout {
			return record{}, errLayoutMismatch(p.name, has, req.Layout)
		}
		// A lost race means that another starter won, so it is no fault.
		for spread := 1; ; spread = min(4*spread, maxSpread) {
			if r, won, err := p.try(ctx, c, last, spread); won || err != nil {
				return r, err
			}
		}
	})
	if err != nil {
		return worker.Grant{}, fmt.Errorf("assigner: leasing from %s: %w", p.name, err)
	}
	return worker.Grant{
		ID:         r.id,
		Lease:      &lease{ledger: p.store.ledger(c, r.id), startMs: max(r.reservedMs, p.notBeforeMs), span: p.ttl},
		RenewEvery: p.ttl / 3,
	}, nil
}

// try races once for one of the best spread IDs. It takes no lock: a plain read and
// a conditional write can neither deadlock nor miss a free ID.
func (p *pool) try(ctx context.Context, c claimant, last int64, spread int) (r record, won bool, err error) {
	free, known, err := p.store.scan(ctx, c, p.ids.first, last)
	if err != nil {
		return r, false, err
	}
	ready, later := byReadiness(free, max(time.Now().UnixMilli(), c.floorMs)) // a new ID would start no sooner
	if len(ready) > 0 {
		r = ready[p.pick(min(spread, len(ready)))]
		won, err = p.store.claim(ctx, c, r)
		return r, won, err
	}

	if p.ids.count == 0 {
		if r.id, won, err = p.store.mint(ctx, c, last); !errors.Is(err, errCounterSpent) {
			return r, won, err
		}
	} else if left := p.ids.count - int64(len(known)); left > 0 {
		skip := p.pick(int(min(int64(spread), left)))
		for r.id = range unused(p.ids.first, last, known) {
			if skip--; skip < 0 {
				break
			}
		}
		won, err = p.store.create(ctx, c, r.id)
		return r, won, err
	}

	if len(later) > 0 {
		r = later[0]
		won, err = p.store.claim(ctx, c, r)
		return r, won, err
	}
	return r, false, p.errExhausted(len(known))
}

func (p *pool) errExhausted(held int) error {
	more := "widen the range"
	if p.ids.count == 0 {
		more = "lease a range (FirstID, Count), since " + errCounterSpent.Error()
	}
	return fmt.Errorf("%w: all %d leases are held, and a dead holder's is free after %v; stop a worker, or %s",
		worker.ErrExhausted, held, p.ttl, more)
}
