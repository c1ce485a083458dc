package uid

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/uidgen/uidgen/internal/tenure"
	"github.com/uidgen/uidgen/ringbuffer"
	"github.com/uidgen/uidgen/worker"
)

// fillStep is how many IDs Fill takes from the ring between looks at its context.
const fillStep = 1 << 16

// A CachedGenerator serves IDs from a ring of ticks that is filled ahead. A call is
// one atomic add, with no lock, allocation, I/O or clock read, except that now and then
// it starts a refill. A caller that finds the ring empty refills it itself.
//
// When callers want more than 2^SeqBits IDs a tick it borrows future ticks, and its
// IDs' times run ahead of the clock; see [CachedConfig.MaxLead]. If callers have to
// wait for a tick, those that want one ID are served first, in order of arrival, and
// batches share the rest.
//
// It is safe for concurrent use. Close it to stop its goroutines.
type CachedGenerator struct {
	front           // read by every take
	_     [128]byte // keeps other writes off the takers' cache line

	// staleBelow tells each Local that smaller IDs are of past ticks, or that the
	// generator is closed. It is written under mu.
	staleBelow atomic.Int64
	_          [128]byte

	core
	cfg      CachedConfig
	lowWater int64
	wake     chan struct{} // asks for a background refill
	done     chan struct{} // closed when the background filler has ended
	close    func() error

	rejectedTakes atomic.Int64

	// Guarded by mu, whose holder is the ring's one filler.
	floor        int64 // the lowest tick to put into the ring
	scatter      bool  // the ring's next run begins at a random sequence
	inHandler    bool  // the background filler is running RejectedPut
	issued       int64 // the highest count that Stats has reported
	refills      int64
	rejectedPuts int64
}

var _ Generator = (*CachedGenerator)(nil)

// NewCached checks cfg and the clock, takes a worker ID from a, and fills the ring.
// ctx bounds the start-up and nothing after it.
//
// It refuses a fixed worker ID, under which a restart would repeat borrowed time.
func NewCached(ctx context.Context, a worker.Assigner, cfg CachedConfig) (*CachedGenerator, error) {
	cfg, err := cfg.resolve()
	if err != nil {
		return nil, err
	}
	ring, err := ringbuffer.New(cfg.BoostPower, cfg.Layout.SeqBits)
	if err != nil {
		return nil, err
	}
	// The percentage is rounded up, and taken in two parts so that it cannot overflow.
	percent, maxSeq := int64(cfg.PaddingFactor), int64(1)<<cfg.Layout.SeqBits-1
	lowWater := ring.Cap()/100*percent + (ring.Cap()%100*percent+99)/100
	g := &CachedGenerator{
		front:    front{ring: ring, maxSeq: maxSeq, lowSeq: -lowWater & maxSeq},
		cfg:      cfg,
		lowWater: lowWater,
		wake:     make(chan struct{}, 1),
		done:     make(chan struct{}),
		scatter:  true,
	}
	g.close = sync.OnceValue(g.shutDown)

	maxLeadMs := int64(tenure.NoLeadCap)
	if cfg.MaxLead > 0 {
		maxLeadMs = cfg.MaxLead.Milliseconds()
	}
	if err := g.begin(ctx, a, cfg.common(), maxLeadMs, g); err != nil {
		return nil, err
	}
	renewed := g.tenure.Renewed()
	if err := g.prime(ctx); err != nil {
		g.gate.Close(-1)
		_ = g.tenure.Wait(tenure.Grace) // the first error is the one to report
		return nil, err
	}
	go g.fillAhead(renewed)
	return g, nil
}

// Fill writes new IDs to all of dst, in ascending order. dst may be far larger
// than the ring. On error, use none of dst.
func (g *CachedGenerator) Fill(ctx context.Context, dst []ID) error {
	for len(dst) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !g.queue.busy() {
			if n := ringbuffer.TakeInto(g.ring, dst[:min(len(dst), fillStep)]); n > 0 {
				dst = dst[n:]
				continue
			}
		}
		r, err := g.obtain(ctx, int64(len(dst)))
		if err != nil {
			return err
		}
		dst = r.fill(dst)
	}
	g.wakeIfLow()
	return nil
}

func (g *CachedGenerator) wakeIfLow() {
	if g.ring.Len() < g.lowWater {
		select {
		case g.wake <- struct{}{}:
		default: // a wake-up is pending already
		}
	}
}

// Layout returns the layout of the IDs.
func (g *CachedGenerator) Layout() Layout { return g.layout }

// Stats returns the generator's current figures.
func (g *CachedGenerator) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.stats(g.lastUsed())
	s.MaxLead = g.cfg.MaxLead
	s.Buffered, s.Capacity = g.ring.Len(), g.ring.Cap()
	g.issued = max(g.issued, g.ring.Taken()) // the ring counts a take until it fails, and a counter must not fall
	s.Issued, s.Refills = g.issued, g.refills
	s.RejectedPuts, s.RejectedTakes = g.rejectedPuts, g.rejectedTakes.Load()
	return s
}

// lastUsed returns the newest tick of which an ID has left the ring, or -1. The lock is held.
func (g *CachedGenerator) lastUsed() int64 { return g.scale.tickOf(g.ring.Last()) }

// Close discards the buffered IDs, wakes waiting callers, stops the generator's
// goroutines and releases the lease, waiting at most MaxWait for the store. It does
// not wait for a handler that is running. Later calls return the first one's result.
func (g *CachedGenerator) Close() error { return g.close() }

func (g *CachedGenerator) shutDown() error {
	g.mu.Lock()
	g.staleBelow.Store(math.MaxInt64)
	g.ring.Skip(g.ring.Cap()) // after this step no take can claim an ID, so lastUsed is final
	g.gate.Close(g.lastUsed())
	inHandler := g.inHandler
	g.mu.Unlock()

	err := g.tenure.Wait(g.maxWait)
	if !inHandler { // the handler may be our caller
		<-g.done
	}
	return err
}
