package uid

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/uidgen/uidgen/ringbuffer"
	"github.com/uidgen/uidgen/worker"
)

// fillStep is how many IDs Fill writes between looks at its context.
const fillStep = 1 << 16

// A CachedGenerator serves IDs from a ring of ticks that is filled ahead. A take
// is one atomic add: no lock, allocation, I/O or clock read, bar one wake-up per
// refill. A caller that finds the ring empty refills it itself.
//
// When callers want more than 2^SeqBits IDs a tick it borrows future ticks, and
// its IDs' times lead the clock; see [CachedConfig.MaxLead].
//
// It is safe for concurrent use. Close it to stop its goroutines.
type CachedGenerator struct {
	front           // read by every take
	_     [128]byte // keeps the filler's writes off the takers' cache line

	lowWater int64
	holder   *holder
	cfg      CachedConfig
	wake     chan struct{} // asks for a background refill
	done     chan struct{} // closed when the background filler has ended
	close    func() error

	rejectedTakes atomic.Int64

	mu           sync.Mutex // held by the ring's one filler
	clock        clock
	nextTick     int64 // above every tick ever published, under any worker ID
	scatter      bool  // the ring's next run begins at a random sequence
	inHandler    bool  // the background filler is running RejectedPut
	closed       bool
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
	leadMs := int64(noLeadCap)
	if cfg.MaxLead > 0 {
		leadMs = cfg.MaxLead.Milliseconds()
	}
	h, err := hold(ctx, a, cfg.common(), leadMs)
	if err != nil {
		return nil, err
	}

	// The percentage is rounded up, and taken in two parts so that it cannot overflow.
	percent := int64(cfg.PaddingFactor)
	lowWater := ring.Cap()/100*percent + (ring.Cap()%100*percent+99)/100
	g := &CachedGenerator{
		front:    front{ring: ring, maxSeq: h.maxSeq, lowSeq: -lowWater & h.maxSeq},
		lowWater: lowWater,
		holder:   h,
		cfg:      cfg,
		wake:     make(chan struct{}, 1),
		done:     make(chan struct{}),
		scatter:  true,
	}
	g.close = sync.OnceValue(g.shutDown)

	t := h.term.Load()
	if err := g.prime(ctx); err != nil {
		_ = h.close(-1, grace) // the first error is the one to report
		return nil, err
	}
	go g.run(t)
	return g, nil
}

// Fill writes new IDs to all of dst, in ascending order. dst may be far larger
// than the ring. On error, use none of dst.
func (g *CachedGenerator) Fill(ctx context.Context, dst []ID) error {
	for len(dst) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		n := ringbuffer.TakeInto(g.ring, dst[:min(len(dst), fillStep)])
		if n == 0 {
			if err := g.replenish(ctx); err != nil {
				return err
			}
		}
		dst = dst[n:]
	}
	g.wakeIfLow()
	return nil
}

func (g *CachedGenerator) wakeIfLow() {
	if g.ring.Len() < g.lowWater {
		signal(g.wake)
	}
}

// Layout returns the layout of the IDs.
func (g *CachedGenerator) Layout() Layout { return g.cfg.Layout }

// Stats returns the generator's current figures.
func (g *CachedGenerator) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.holder.stats(g.holder.tickOf(g.ring.Last()))
	s.Buffered, s.Capacity = g.ring.Len(), g.ring.Cap()
	g.issued = max(g.issued, g.ring.Taken()) // the ring counts a take until it fails, and a counter must not fall
	s.Issued = g.issued
	s.Refills, s.ClockBackwards = g.refills, g.clock.backwards
	s.RejectedPuts, s.RejectedTakes = g.rejectedPuts, g.rejectedTakes.Load()
	return s
}

// Close discards the buffered IDs, wakes waiting callers, stops the generator's
// goroutines and releases the lease, waiting at most MaxWait for the store. It does
// not wait for a handler that is running. Later calls return the first one's result.
func (g *CachedGenerator) Close() error { return g.close() }

func (g *CachedGenerator) shutDown() error {
	g.mu.Lock()
	g.closed = true
	g.ring.Skip(g.ring.Cap()) // after this step no take can claim an ID, so Last is final
	last, inHandler := g.ring.Last(), g.inHandler
	g.mu.Unlock()

	err := g.holder.close(g.holder.tickOf(last), g.cfg.MaxWait)
	if !inHandler { // the handler may be our caller
		<-g.done
	}
	return err
}
