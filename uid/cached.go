package uid

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/uidgen/uidgen/internal/sharding"
	"github.com/uidgen/uidgen/ringbuffer"
	"github.com/uidgen/uidgen/uid/internal/tickgate"
	"github.com/uidgen/uidgen/worker"
)

// fillStep is how many IDs Fill takes from the ring before it checks its context again.
const fillStep = 1 << 16

// A CachedGenerator serves IDs from a ring of ticks that is filled ahead.
//
// While it is quiet, each call reads the clock, so an ID has the present time even after a
// long pause. After about 64 calls in one tick it is busy. A call is then one atomic add, with
// no lock, allocation, I/O or clock read, except that now and then it starts a refill, and a
// timer drops each tick as it ends. A process that is frozen while its generator is busy can
// issue IDs of that tick when it wakes, until the timer has run.
//
// When callers want more than 2^SeqBits IDs a tick it borrows future ticks, and its
// IDs' times run ahead of the clock; see [CachedConfig.MaxLead]. If callers have to
// wait for a tick, those that want one ID are served first, in order of arrival, and
// batches share the rest.
//
// It is safe for concurrent use. Close it to stop its goroutines.
type CachedGenerator struct {
	core
	_ [128]byte

	// A Local discards its block if that is below staleBelow, which is the first ID of the present
	// tick, or droppedBelow. Close sets it to the largest int64. It is written under mu.
	staleBelow atomic.Int64
	_          [128]byte

	activity
	lowWater int64         // fewer IDs than this in the ring call for a refill
	wake     chan struct{} // asks for one

	cfg   CachedConfig
	done  chan struct{} // closed when the background filler has ended
	close func() error

	rejectedTakes atomic.Int64

	// Guarded by mu.
	present       int64 // the clock's tick at the last top-up
	usedTick      int64 // lastUsed at the last top-up
	lowest        int64 // the lowest tick to put into the ring
	droppedBelow  int64 // smaller IDs are of a worker ID that another process may have too
	startAtRandom bool  // the ring's next run begins at a random sequence
	inHandler     bool  // the background filler is running RejectedPut
	refills       int64
	rejectedPuts  int64
}

var _ Generator = (*CachedGenerator)(nil)

// NewCached checks cfg and the clock, takes a worker ID from a, and fills the ring.
// ctx applies only to this call, not to the generator's later work.
//
// While the store is unavailable, or allows no lease for up to two minutes, the call waits. It
// gives up with an [ErrStore] when ctx ends, or after three minutes if ctx has no deadline.
//
// It refuses a fixed worker ID, under which a restart would repeat borrowed time.
func NewCached(ctx context.Context, a worker.Assigner, cfg CachedConfig) (*CachedGenerator, error) {
	var err error
	if cfg.Layout, err = cfg.Layout.orStores(ctx, a, cfg.Logger); err != nil {
		return nil, err
	}
	if cfg, err = cfg.resolve(); err != nil {
		return nil, err
	}
	g := &CachedGenerator{cfg: cfg, done: make(chan struct{}), startAtRandom: true}
	g.close = sync.OnceValue(g.shutDown)
	// The percentage is rounded up, and taken in two parts so that it cannot overflow.
	percent, capacity := int64(cfg.PaddingFactor), int64(1)<<(cfg.BoostPower+cfg.Layout.SeqBits)
	g.lowWater, g.wake = capacity/100*percent+(capacity%100*percent+99)/100, make(chan struct{}, 1)
	g.lowSeq = -g.lowWater & (1<<cfg.Layout.SeqBits - 1)
	g.start(&cfg)

	leasedLead := cmp.Or(cfg.MaxLead, defaultLeasedLead)
	lead := tickgate.Lead{LeasedMs: leasedLead.Milliseconds(), OtherMs: cmp.Or(cfg.MaxLead.Milliseconds(), tickgate.NoLeadCap)}
	if err := g.begin(ctx, a, cfg.common(), cfg.BoostPower, lead, g); err != nil {
		return nil, err
	}
	if g.manager.Leased() {
		g.cfg.MaxLead = leasedLead
	}
	if err := g.prime(ctx); err != nil {
		g.stop()
		_ = g.manager.Wait(tickgate.Grace) // the first error is the one to report
		return nil, err
	}
	go g.fillAhead()
	return g, nil
}

// Next returns a new ID, larger than any returned before.
func (g *CachedGenerator) Next() (id ID, err error) {
	id, err = g.take((*core).takeFromSlot)
	return
}

// NextContext is [CachedGenerator.Next], but fails once ctx has ended, also while it
// waits for the clock or the worker store.
func (g *CachedGenerator) NextContext(ctx context.Context) (ID, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	return g.takeContext(ctx)
}

// Fill writes new IDs to all of dst, in ascending order. dst may be far larger
// than the ring. On error, use none of dst.
func (g *CachedGenerator) Fill(ctx context.Context, dst []ID) error {
	if len(dst) == 0 {
		return nil
	}
	g.fresh()
	for rest := dst; len(rest) > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !g.queue.busy() {
			if n := ringbuffer.TakeInto(g.ring, rest[:min(len(rest), fillStep)]); n > 0 {
				rest = rest[n:]
				continue
			}
		}
		r, err := g.takeOrWait(ctx, demand{int64(len(rest)), sharding.All})
		if err != nil {
			return err
		}
		rest = r.fill(rest)
	}
	g.took(int64(dst[len(dst)-1]), int64(len(dst)))
	return nil
}

// Layout returns the layout of the IDs.
func (g *CachedGenerator) Layout() Layout { return g.layout }

// Stats returns the generator's current figures.
func (g *CachedGenerator) Stats() Stats {
	g.lock()
	defer g.mu.Unlock()
	s := g.stats()
	s.MaxLead, s.Buffered, s.Capacity = g.cfg.MaxLead, g.ring.Len(), g.ring.Cap()
	s.Refills, s.RejectedPuts, s.RejectedTakes = g.refills, g.rejectedPuts, g.rejectedTakes.Load()
	return s
}

// Close discards the buffered IDs, wakes waiting callers, stops the generator's
// goroutines and releases the lease, waiting at most MaxWait for the store. It does
// not wait for a handler that is running. Later calls return the first one's result.
func (g *CachedGenerator) Close() error { return g.close() }

func (g *CachedGenerator) shutDown() error {
	inHandler := g.stop()
	err := g.manager.Wait(g.maxWait)
	if !inHandler { // if RejectedPut called Close, waiting for the filler would deadlock
		<-g.done
	}
	return err
}

// stop ends all takes, and reports whether the background filler is running RejectedPut.
func (g *CachedGenerator) stop() (inHandler bool) {
	g.lock()
	defer g.mu.Unlock()
	g.staleBelow.Store(math.MaxInt64)
	g.closeLocked()
	return g.inHandler
}
