package uid

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/uidgen/uidgen/internal/tenure"
	"github.com/uidgen/uidgen/worker"
)

// oversleep is how far a caller that slept may trail the clock. Timers overshoot
// a millisecond, and skipping to the present would waste the ticks slept through.
const oversleep = 10 * time.Millisecond

// A DefaultGenerator is a classic Snowflake generator. It never runs ahead of the
// clock, so it issues 2^SeqBits IDs a tick at most, and then its callers wait. When the
// next tick begins, those that want one ID are served first, in order of arrival, and
// batches share the rest.
//
// When the clock steps back it goes on in the last tick that it used. Once that is
// used up it waits, or gives [ErrClockBackwards] if the clock is more than MaxWait
// behind or stands still.
//
// It is safe for concurrent use.
type DefaultGenerator struct {
	core
	close func() error

	// Guarded by mu.
	tick     int64 // the last tick admitted, or -1
	unused   run   // the rest of that tick
	trailing bool  // a caller slept, and demand has kept within oversleep of the clock since
	issued   int64
}

var _ Generator = (*DefaultGenerator)(nil)

// NewDefault checks cfg and the clock, and then takes a worker ID from a.
// ctx bounds the start-up and nothing after it.
func NewDefault(ctx context.Context, a worker.Assigner, cfg Config) (*DefaultGenerator, error) {
	cfg, err := cfg.resolve()
	if err != nil {
		return nil, err
	}
	g := &DefaultGenerator{tick: -1}
	if err := g.begin(ctx, a, cfg, 0, g); err != nil {
		return nil, err
	}
	g.close = sync.OnceValue(g.shutDown)
	return g, nil
}

// Next returns a new ID, larger than any returned before.
func (g *DefaultGenerator) Next() (ID, error) {
	r, err := g.obtain(context.Background(), 1)
	return ID(r.first), err
}

// NextContext is [DefaultGenerator.Next], but fails once ctx has ended, also while it
// waits for the clock or the worker store.
func (g *DefaultGenerator) NextContext(ctx context.Context) (ID, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	r, err := g.obtain(ctx, 1)
	return ID(r.first), err
}

// Fill writes new IDs to all of dst, in ascending order. On error, use none of dst.
func (g *DefaultGenerator) Fill(ctx context.Context, dst []ID) error {
	for len(dst) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		r, err := g.obtain(ctx, int64(len(dst)))
		if err != nil {
			return err
		}
		dst = r.fill(dst)
	}
	return nil
}

func (g *DefaultGenerator) draw(n int64) (run, tenure.Stall) {
	ticks, now := &g.scale.ticks, g.tenure.Now()
	nowMs := now.UnixMilli()
	target := g.tick
	if g.unused.count == 0 {
		target++
	}
	g.trailing = g.trailing && nowMs-ticks.StartMs(target+1) <= oversleep.Milliseconds() && nowMs < ticks.StartMs(ticks.Count)
	if !g.trailing {
		target = max(target, ticks.At(nowMs))
	}
	if target > g.tick {
		if stall := g.enter(target, now); stall.Reason != tenure.None {
			return run{}, stall
		}
	}
	r := run{g.unused.first, min(n, g.unused.count)}
	g.unused = run{r.first + r.count, g.unused.count - r.count}
	g.issued += r.count
	return r, tenure.Stall{}
}

// enter moves to the first tick at or after from that the gate admits.
func (g *DefaultGenerator) enter(from int64, now time.Time) tenure.Stall {
	tick, worker, stall := g.gate.Admit(from, now)
	if stall.Reason == tenure.ForClock || stall.Reason == tenure.ForStore {
		g.trailing = stall.Reason == tenure.ForClock
		g.tenure.Want(stall.Tick, 0, now.UnixMilli()) // it never borrows, so there is no pace to report
	}
	if stall.Reason != tenure.None {
		return stall
	}

	var seq int64
	if g.unused.count > 0 || g.tick < 0 || tick > g.tick+1 {
		seq = g.scale.scatter()
	}
	if g.scale.id(tick, worker, seq) == 0 {
		seq++
	}
	g.tick, g.unused = tick, run{g.scale.id(tick, worker, seq), g.scale.maxSeq + 1 - seq}
	g.tenure.Want(tick+1, 0, now.UnixMilli())
	return stall
}

// behind returns how much longer than the rest of a tick the clock makes a caller wait.
func (g *DefaultGenerator) behind(s tenure.Stall) time.Duration {
	return s.Wait - g.layout.tick()
}

func (g *DefaultGenerator) clockPatience(s tenure.Stall) time.Duration {
	if g.behind(s) > g.maxWait {
		return 0
	}
	return max(g.maxWait, g.maxWait+g.layout.tick()) // the sum can overflow
}

func (g *DefaultGenerator) overdue(s tenure.Stall) error {
	switch maxWait := g.maxWait; {
	case s.Reason == tenure.ForStore:
		return g.tenure.Err(s)
	case g.behind(s) > maxWait:
		return fmt.Errorf("%w by %v, which is more than MaxWait (%v); set it right, or wait", ErrClockBackwards, g.behind(s), maxWait)
	default:
		return fmt.Errorf("%w: it has not reached the next tick within MaxWait (%v); check that it runs", ErrClockBackwards, maxWait)
	}
}

// Layout returns the layout of the IDs.
func (g *DefaultGenerator) Layout() Layout { return g.layout }

// Stats returns the generator's current figures.
func (g *DefaultGenerator) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.stats(g.tick)
	s.Issued = g.issued
	return s
}

// Close wakes waiting callers and releases the lease, waiting at most MaxWait for
// the store. Later calls return the first one's result.
func (g *DefaultGenerator) Close() error { return g.close() }

func (g *DefaultGenerator) shutDown() error {
	g.mu.Lock()
	g.unused = run{} // so every later call comes to the gate
	g.gate.Close(g.tick)
	g.mu.Unlock()
	return g.tenure.Wait(g.maxWait)
}
