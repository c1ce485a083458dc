package uid

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/internal/sharding"
	"github.com/uidgen/uidgen/uid/internal/tickgate"
	"github.com/uidgen/uidgen/worker"
)

const (
	// maxOversleep is how far IDs may lag the clock after a caller has slept. A timer can wake it
	// several short ticks late, and skipping to the present would waste those ticks.
	maxOversleep = 10 * time.Millisecond

	// wallClockInterval is the longest time between readings of the wall clock. In between, callers
	// read only the monotonic clock, which is cheaper. So a step is noticed this much later at most.
	wallClockInterval = time.Millisecond
)

// A DefaultGenerator is a classic Snowflake generator. It reads the clock for each ID and
// never runs ahead of it, so it issues 2^SeqBits IDs a tick at most, and then its callers
// wait. When the next tick begins, those that want one ID are served first, in order of
// arrival, and batches share the rest.
//
// When the clock steps back it goes on in the last tick that it used. Once that is
// used up it waits, or gives [ErrClockBackwards] if the clock is more than MaxWait
// behind or stands still.
//
// It is safe for concurrent use.
type DefaultGenerator struct {
	core // its ring holds only the newest admitted tick

	// Until freshUntil has passed since origin, the ring's tick is current, and a caller may take
	// from it without the lock. It is written under mu, and stays zero if Config.Now is set.
	freshUntil  atomic.Int64
	origin      time.Time
	customClock bool
	close       func() error

	catchingUp bool // the ticks that a caller slept through are being used; guarded by mu
}

var _ Generator = (*DefaultGenerator)(nil)

// NewDefault checks cfg and the clock, and then takes a worker ID from a.
// ctx applies only to this call, which waits for the store as [NewCached] does.
func NewDefault(ctx context.Context, a worker.Assigner, cfg Config) (*DefaultGenerator, error) {
	var err error
	if cfg.Layout, err = cfg.Layout.orStores(ctx, a, cfg.Logger); err != nil {
		return nil, err
	}
	if cfg, err = cfg.resolve(); err != nil {
		return nil, err
	}
	g := &DefaultGenerator{origin: time.Now(), customClock: cfg.Now != nil}
	g.close = sync.OnceValue(g.shutDown)
	if err := g.begin(ctx, a, cfg, 1, tickgate.Lead{}, g); err != nil {
		return nil, err
	}
	return g, nil
}

// Next returns a new ID, larger than any returned before.
func (g *DefaultGenerator) Next() (ID, error) {
	if g.fresh() {
		return g.take((*core).takeFromSlot)
	}
	return g.takeOneOrWait(context.Background(), sharding.All)
}

// NextContext is [DefaultGenerator.Next], but fails once ctx has ended, also while it
// waits for the clock or the worker store.
func (g *DefaultGenerator) NextContext(ctx context.Context) (ID, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if g.fresh() {
		return g.takeContext(ctx)
	}
	return g.takeOneOrWait(ctx, sharding.All)
}

// Fill writes new IDs to all of dst, in ascending order. On error, use none of dst.
func (g *DefaultGenerator) Fill(ctx context.Context, dst []ID) error {
	for len(dst) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		r, err := g.takeOrWait(ctx, demand{int64(len(dst)), sharding.All})
		if err != nil {
			return err
		}
		dst = r.fill(dst)
	}
	return nil
}

func (g *DefaultGenerator) fresh() bool { return int64(time.Since(g.origin)) < g.freshUntil.Load() }

func (g *DefaultGenerator) resolve(pos uint64) (uint64, int64, bool) {
	id, ok := g.ring.Resolve(pos)
	return pos, id, ok
}

// took lends the whole tick, since each call checks the clock before it takes.
func (g *DefaultGenerator) took(_, _ int64) int64 { return g.seqMask + 1 }

func (g *DefaultGenerator) draw(n int64) (run, tickgate.Refusal) {
	for {
		elapsed, now := time.Since(g.origin), g.manager.Now() // in this order, so that a delay makes freshUntil too early, not too late
		if refusal := g.advanceTick(now); refusal.Reason != tickgate.None {
			g.freshUntil.Store(0) // later callers must not pass those that now begin to wait
			return run{}, refusal
		}
		if first, count := g.ring.TakeRun(n); count > 0 {
			if !g.customClock && !g.queue.busy() {
				g.freshUntil.Store(int64(elapsed + g.restOfTick(now)))
			}
			return run{first, count}, tickgate.Refusal{}
		}
	}
}

// restOfTick returns for how long callers may use the ring's tick before the wall clock must be read.
func (g *DefaultGenerator) restOfTick(now time.Time) time.Duration {
	end := g.packer.ticks.Start(g.gate.Next())
	if g.catchingUp {
		end = end.Add(maxOversleep)
	}
	return min(end.Sub(now), wallClockInterval)
}

// advanceTick replaces the ring's tick if that is used up or has passed.
func (g *DefaultGenerator) advanceTick(now time.Time) tickgate.Refusal {
	ticks, nowMs, next, usedUp := &g.packer.ticks, now.UnixMilli(), g.gate.Next(), g.ring.Len() == 0
	target := next - 1
	if usedUp {
		target++
	}
	g.catchingUp = g.catchingUp && nowMs-ticks.StartMs(target+1) <= maxOversleep.Milliseconds() && nowMs < ticks.StartMs(ticks.Count)
	if !g.catchingUp {
		target = max(target, ticks.At(nowMs))
	}
	if target < next {
		return tickgate.Refusal{}
	}

	refusal := g.put(target, now)
	switch refusal.Reason {
	case tickgate.None:
		g.enterTick(next > 0 && usedUp && g.gate.Next() == next+1)
		g.manager.ReportDemand(g.gate.Next(), 0, nowMs) // usedTicks only measures borrowing, which this generator never does
	case tickgate.ForClock, tickgate.ForStore:
		g.catchingUp = refusal.Reason == tickgate.ForClock
		g.manager.ReportDemand(refusal.Tick, 0, nowMs)
	}
	return refusal
}

// enterTick drops all ticks but the one that was just put. That starts at a random sequence,
// unless consecutive says that callers used up the tick right before it.
func (g *DefaultGenerator) enterTick(consecutive bool) {
	g.ring.DropBelow(max(g.packer.id(g.gate.Next()-1, 0, 0), 1)) // also drops ID 0, before any caller can take from its tick
	if !consecutive {
		g.ring.Skip(g.packer.randomStart())
	}
}

func (g *DefaultGenerator) displaced() {
	g.lock()
	defer g.mu.Unlock()
	g.ring.Skip(g.ring.Cap())
}

// behind returns how far the clock is behind the start of the last tick that was used.
func (g *DefaultGenerator) behind(s tickgate.Refusal) time.Duration { return s.Wait - g.layout.tick() }

func (g *DefaultGenerator) clockTimeout(s tickgate.Refusal) time.Duration {
	if g.behind(s) > g.maxWait {
		return 0
	}
	return max(g.maxWait, g.maxWait+g.layout.tick()) // the sum can overflow
}

func (g *DefaultGenerator) onTimeout(s tickgate.Refusal) error {
	switch {
	case s.Reason == tickgate.ForStore:
		return g.manager.Err(s)
	case g.behind(s) > g.maxWait:
		return fmt.Errorf("%w by %v, which is more than MaxWait (%v); set it right, or wait", ErrClockBackwards, g.behind(s), g.maxWait)
	default:
		return fmt.Errorf("%w: it has not reached the next tick within MaxWait (%v); check that it runs", ErrClockBackwards, g.maxWait)
	}
}

// Layout returns the layout of the IDs.
func (g *DefaultGenerator) Layout() Layout { return g.layout }

// Stats returns the generator's current figures.
func (g *DefaultGenerator) Stats() Stats {
	g.lock()
	defer g.mu.Unlock()
	return g.stats()
}

// Close wakes waiting callers and releases the lease, waiting at most MaxWait for
// the store. Later calls return the first one's result.
func (g *DefaultGenerator) Close() error { return g.close() }

func (g *DefaultGenerator) shutDown() error {
	g.lock()
	g.closeLocked()
	g.mu.Unlock()
	return g.manager.Wait(g.maxWait)
}
