package uid

import (
	"context"
	"sync"
	"time"

	"github.com/uidgen/uidgen/internal/tenure"
	"github.com/uidgen/uidgen/ringbuffer"
	"github.com/uidgen/uidgen/worker"
)

// A core is what both generators have: a worker ID, the gate that admits its ticks, the
// ring that hands out their IDs, and the callers that wait. The generators differ in
// which ticks they put into the ring, and when.
type core struct {
	front           // read by every take
	_     [128]byte // keeps other writes off the takers' cache line

	// Fixed by begin.
	layout  Layout
	maxWait time.Duration
	scale   scale
	tenure  *tenure.Tenure
	source  source

	mu     sync.Mutex // guards these and the generator's own state; its holder is the ring's one filler
	gate   *tenure.Gate
	queue  queue
	issued int64 // the highest count that Stats has reported
}

// A source is the part in which the generators differ.
type source interface {
	// draw takes 1 to n IDs without waiting, or says why it cannot. The lock is held.
	draw(n int64) (run, tenure.Stall)

	// renewed is called when the worker store has reserved more time, or has failed to.
	renewed()

	// clockPatience is how long a caller waits for the clock before it is overdue.
	clockPatience(tenure.Stall) time.Duration

	// overdue returns the error for a caller whose patience has ended, or nil if it
	// should wait on. No lock is held.
	overdue(tenure.Stall) error
}

// begin makes a ring of 2^slotBits ticks, and takes a worker ID, for a resolved config.
func (c *core) begin(ctx context.Context, a worker.Assigner, cfg Config, slotBits int, maxLeadMs int64, src source) (err error) {
	c.mu.Lock() // a renewal may call src before this returns
	defer c.mu.Unlock()
	c.layout, c.maxWait, c.source = cfg.Layout, cfg.MaxWait, src
	if c.scale, err = cfg.Layout.scale(); err != nil {
		return err
	}
	if c.ring, err = ringbuffer.New(slotBits, c.scale.seqBits); err != nil {
		return err
	}
	c.seqMask = c.scale.maxSeq
	terms := cfg.forTenure(a, &c.scale)
	terms.MaxLeadMs, terms.Renewed = maxLeadMs, src.renewed
	c.tenure, c.gate, err = tenure.Begin(ctx, terms)
	return err
}

// put adds one tick to a ring that has room, if the gate admits one. The lock is held.
func (c *core) put(from int64, now time.Time) tenure.Stall {
	tick, worker, stall := c.gate.Admit(from, now)
	if stall.Reason == tenure.None && c.ring.Put(c.scale.id(tick, worker, 0)) != nil {
		// Ticks rise, so the ring can only have run through all its 2^63 positions.
		return tenure.Stall{Reason: tenure.Ended}
	}
	return stall
}

// lastUsed returns the newest tick of which an ID has left the ring, or -1. The lock is held.
func (c *core) lastUsed() int64 { return c.scale.tickOf(c.ring.Last()) }

// shut ends all takes, wakes the callers that wait, and starts the release. The lock is held.
func (c *core) shut() {
	c.ring.Skip(c.ring.Cap()) // after this step no take can claim an ID, so lastUsed is final
	c.gate.Close(c.lastUsed())
	c.serve()
}

// stats returns the figures that both generators have. The lock is held.
func (c *core) stats() Stats {
	now := c.tenure.Now()
	t := c.tenure.Stats(c.lastUsed(), now)
	c.issued = max(c.issued, c.ring.Taken()) // the ring counts a take until it fails, and a counter must not fall
	s := Stats{
		Worker: t.Worker, MaxWorker: c.scale.maxWorker,
		Lead: t.Lead, Remaining: t.Remaining, ReservedUntil: t.ReservedUntil, Issued: c.issued,
		ClockBackwards: t.ClockBackwards, ClockJumps: t.ClockJumps,
		RenewFailures: t.RenewFailures, LeasesLost: t.LeasesLost, StoreRollbacks: t.StoreRollbacks,
	}
	s.Available, s.MoreIn = c.available(now)
	s.MorePerTick = c.scale.maxSeq + 1 - c.scale.mostScatter()
	return s
}

// available returns how many IDs the clock allows now at least, and when it allows more.
// The lock is held.
func (c *core) available(now time.Time) (ids int64, moreIn time.Duration) {
	present := c.scale.ticks.At(now.UnixMilli())
	ticks, moreIn := c.gate.Open(present, now)
	if c.gate.Closed() {
		return 0, 0
	}
	buffered := c.ring.Len()
	current := min(buffered, max(c.gate.Next()-present, 0)<<c.scale.seqBits) // past ticks may be dropped at any moment
	ids = current + ticks<<c.scale.seqBits
	if current == 0 || current < buffered { // the next ID begins a tick, perhaps not at its start
		ids = max(ids-c.scale.mostScatter(), 0)
	}
	return ids, moreIn
}

// A run is consecutive IDs of one tick.
type run struct{ first, count int64 }

// fill writes the run to the start of dst, and returns the rest of dst.
func (r run) fill(dst []ID) []ID {
	for i := range dst[:r.count] {
		dst[i] = ID(r.first) + ID(i)
	}
	return dst[r.count:]
}
