package uid

import (
	"context"
	"sync"
	"time"

	"github.com/uidgen/uidgen/ringbuffer"
	"github.com/uidgen/uidgen/uid/internal/tickgate"
	"github.com/uidgen/uidgen/worker"
)

// A core is what both generators have: a worker ID, the gate that admits its ticks, the
// ring that hands out their IDs, and the callers that wait. The generators differ in
// which ticks they put into the ring, and when.
type core struct {
	fastPath           // read by every take
	_        [128]byte // keeps writes to the fields below off the fast path's cache line

	direct direct // only a cached generator opens it

	// Fixed by begin.
	layout  Layout
	maxWait time.Duration
	packer  packer
	manager *tickgate.Manager
	source  source

	mu     sync.Mutex // taken with lock; guards these fields and the generator's own; only its holder may fill the ring
	gate   *tickgate.Gate
	queue  queue
	issued int64 // the highest count that Stats has reported
}

// A source is the part in which the generators differ.
type source interface {
	// draw takes 1 to n IDs without waiting, or says why it cannot. The lock is held.
	draw(n int64) (run, tickgate.Refusal)

	// fresh reports whether a take may use the ring, since that has no tick that has passed. It may
	// drop such ticks first. No lock is held, nor for the next two.
	fresh() bool

	// resolve returns the ID for a caller that has claimed pos, and the position of that ID, which
	// may be a later one. It fails where [ringbuffer.Ring.Resolve] does.
	resolve(pos uint64) (at uint64, id int64, ok bool)

	// took is told of a take of n IDs, id among them, that did not use the fast path. It returns
	// how many IDs from id on the fast path may issue.
	took(id, n int64) int64

	// displaced is called when the IDs that the generator has in hand must not be issued.
	displaced()

	// clockTimeout returns how long a caller waits for the clock before onTimeout is called.
	clockTimeout(tickgate.Refusal) time.Duration

	// onTimeout returns the error for a caller whose timeout has passed, or nil if it
	// should go on waiting. No lock is held.
	onTimeout(tickgate.Refusal) error
}

// begin makes a ring of 2^slotBits ticks, and takes a worker ID. cfg must be resolved.
func (c *core) begin(ctx context.Context, a worker.Assigner, cfg Config, slotBits int, lead tickgate.Lead, src source) (err error) {
	c.lock() // a renewal may call src before this returns
	defer c.mu.Unlock()
	c.layout, c.maxWait, c.source = cfg.Layout, cfg.MaxWait, src
	if c.packer, err = cfg.Layout.packer(); err != nil {
		return err
	}
	if c.ring, err = ringbuffer.New(slotBits, c.packer.seqBits); err != nil {
		return err
	}
	c.seqMask, c.direct.origin = c.packer.maxSeq, time.Now()
	managerCfg := cfg.forManager(a, &c.packer)
	managerCfg.Lead, managerCfg.Renewed, managerCfg.Displaced, managerCfg.Admitted = lead, c.lockAndServe, src.displaced, c.admitted
	c.manager, c.gate, err = tickgate.Begin(ctx, managerCfg)
	return err
}

func (c *core) admitted() int64 {
	c.lock()
	defer c.mu.Unlock()
	return c.gate.Next() - 1
}

// put adds one tick to a ring that has room, if the gate admits one. The lock is held.
func (c *core) put(from int64, now time.Time) tickgate.Refusal {
	tick, worker, refusal := c.gate.Admit(from, now)
	if refusal.Reason == tickgate.None && c.ring.Put(c.packer.id(tick, worker, 0)) != nil {
		// The ring has room and ticks rise, so Put can fail only when all 2^63 positions are used up.
		return tickgate.Refusal{Reason: tickgate.Ended}
	}
	return refusal
}

// lastUsed returns the newest tick of which an ID has left the ring, or -1. The lock is held.
func (c *core) lastUsed() int64 { return c.packer.tickOf(c.ring.Last()) }

// closeLocked ends all takes, wakes the callers that wait, and starts the release. The lock is held.
func (c *core) closeLocked() {
	c.ring.Skip(c.ring.Cap()) // after this step no take can claim an ID, so lastUsed is final
	c.gate.Close(c.lastUsed())
	c.serve()
}

// stats returns the figures that both generators have. The lock is held.
func (c *core) stats() Stats {
	now := c.manager.Now()
	t := c.manager.Stats(c.lastUsed(), now)
	c.issued = max(c.issued, c.ring.Taken()) // Taken can fall when a take fails, and Issued must not
	s := Stats{
		Worker: t.Worker, MaxWorker: c.packer.maxWorker,
		Lead: t.Lead, Remaining: t.Remaining, ReservedUntil: t.ReservedUntil, Issued: c.issued,
		ClockBackwards: t.ClockBackwards, ClockJumps: t.ClockJumps,
		QuarantineUntil: t.QuarantineUntil, Spare: t.Spare,
		RenewFailures: t.RenewFailures, LeasesLost: t.LeasesLost, StoreRollbacks: t.StoreRollbacks,
	}
	s.Available, s.MoreIn = c.available(now)
	s.MorePerTick = c.packer.maxSeq + 1 - c.packer.maxRandomStart()
	return s
}

// available returns a lower bound on the IDs that the clock allows now, and when it will allow more.
// The lock is held.
func (c *core) available(now time.Time) (ids int64, moreIn time.Duration) {
	present := c.packer.ticks.At(now.UnixMilli())
	ticks, moreIn := c.gate.Allowed(present, now)
	if c.gate.Closed() {
		return 0, 0
	}
	buffered := c.ring.Len()
	current := min(buffered, max(c.gate.Next()-present, 0)<<c.packer.seqBits) // past ticks may be dropped at any moment
	ids = current + ticks<<c.packer.seqBits
	if current == 0 || current < buffered { // the next tick may start at a random sequence, and skip some IDs
		ids = max(ids-c.packer.maxRandomStart(), 0)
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
