package fleet

// How the parent keeps a child from the store, and learns of its lease.

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// statusFD is where a child answers the orders on its standard input.
const statusFD = 3

// An order stands until the next one.
type order struct {
	HoldStarts bool  // no process may ask for a worker ID
	CutOff     []int // the slots that may not renew

	Ahead time.Duration // how far all clocks are ahead; tell sets it
}

// A status is what a child knows of its latest lease.
type status struct {
	Holds     bool // as far as it knows
	Worker    int64
	Spare     bool      // it has a spare worker ID, or is just leaving one
	Until     time.Time // the last reservation that it was granted, under any lease
	Renewed   time.Time // when it asked for that; zero while the lease has none
	Started   bool      // it has a generator, which a start returns only once the clock allows its first tick
	Rollbacks int64     // the generator's StoreRollbacks
	Displaced int       // the leases that a loss has taken from it
}

// A guard is the assigner that a child's generator gets.
type guard struct {
	store            worker.Assigner
	starts, renewals valve

	mu     sync.Mutex
	status status
	leases map[int64]bool // whether each that it has is spare; two during a move
	gen    uid.Generator  // nil until it has started
}

func newGuard(store worker.Assigner) *guard {
	return &guard{store: store, starts: newValve(), renewals: newValve(), leases: map[int64]bool{}}
}

func (g *guard) locked(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

func (g *guard) watch(gen uid.Generator) { g.locked(func() { g.gen = gen }) }

// obey answers each order once no call that it forbids is under way.
func (g *guard) obey(slot int, c *clock, orders io.Reader, answers io.Writer) {
	for in := json.NewDecoder(orders); ; {
		var o order
		must(in.Decode(&o))
		c.ahead.Store(int64(o.Ahead))
		g.starts.set(o.HoldStarts)
		g.renewals.set(slices.Contains(o.CutOff, slot))
		g.locked(func() {
			if g.gen != nil {
				g.status.Started, g.status.Rollbacks = true, g.gen.Stats().StoreRollbacks
			}
			g.status.Holds, g.status.Spare = len(g.leases) > 0, slices.Contains(slices.Collect(maps.Values(g.leases)), true)
			must(json.NewEncoder(answers).Encode(g.status))
		})
	}
}

func (g *guard) Assign(ctx context.Context, req worker.Request) (grant worker.Grant, err error) {
	err = g.starts.pass(ctx, func() (err error) {
		if grant, err = g.store.Assign(ctx, req); err != nil {
			return err
		}
		grant.Lease = guardedLease{grant.Lease, g, grant.ID}
		if check := grant.Check; check != nil {
			grant.Check = func(ctx context.Context) error { return g.renewals.pass(ctx, func() error { return check(ctx) }) }
		}
		g.locked(func() { g.leases[grant.ID], g.status.Worker, g.status.Renewed = grant.Spare, grant.ID, time.Time{} })
		return nil
	})
	if errors.Is(err, worker.ErrExhausted) {
		err = errors.New(err.Error()) // or the generator would sleep through time that the fleet skips
	}
	return grant, err
}

type guardedLease struct {
	worker.Lease
	guard *guard
	id    int64
}

func (l guardedLease) Reserve(ctx context.Context, need time.Time) (until time.Time, err error) {
	g := l.guard
	err = g.renewals.pass(ctx, func() (err error) {
		asked := time.Now()
		until, err = l.Lease.Reserve(ctx, need)
		g.locked(func() {
			if err == nil {
				g.status.Worker, g.status.Until, g.status.Renewed = l.id, until, asked
			} else if errors.Is(err, worker.ErrLeaseLost) {
				if delete(g.leases, l.id); errors.Is(err, worker.ErrDisplaced) {
					g.status.Displaced++
				}
			}
		})
		return err
	})
	return until, err
}

func (l guardedLease) Release(ctx context.Context, used time.Time) error {
	defer l.guard.locked(func() { delete(l.guard.leases, l.id) })
	return l.Lease.Release(ctx, used)
}

// A valve lets one call pass at a time. While it is shut, calls wait as for a silent store.
type valve struct {
	turn chan struct{}
	shut bool // set's alone
}

func newValve() valve { return valve{turn: make(chan struct{}, 1)} }

func (v *valve) pass(ctx context.Context, call func() error) error {
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
		return call()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (v *valve) set(shut bool) {
	switch {
	case shut && !v.shut:
		v.turn <- struct{}{}
	case !shut && v.shut:
		<-v.turn
	}
	v.shut = shut
}
