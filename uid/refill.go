package uid

// The cached generator's filler: what goes into the ring, and when.

import (
	"context"
	"math"
	"time"

	"github.com/uidgen/uidgen/uid/internal/tickgate"
)

// prime fills the ring before any caller can use it. If the worker ID's earlier holder left more
// lead than MaxLead allows, prime waits up to MaxWait for the clock to catch up.
func (g *CachedGenerator) prime(ctx context.Context) error {
	g.lock()
	defer g.mu.Unlock()
	for deadline := time.Now().Add(g.maxWait); ; {
		_, refusal := g.topUp()
		if refusal.Reason == tickgate.Ended {
			return g.manager.Err(refusal)
		}
		if refusal.Reason == tickgate.None || !time.Now().Before(deadline) {
			break
		}
		g.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Until(deadline), pollDelay(refusal))):
		}
		g.lock()
		if err := ctx.Err(); err != nil {
			return refusal.Interrupted(err)
		}
	}
	// ID 0 must never be issued. Drop it if tick 0 is in the ring, and keep that tick out from now on.
	g.ring.DropBelow(1)
	g.lowest = 1
	return nil
}

// fillAhead is the background filler. It ignores refusals, since a caller that finds the ring
// empty gets the same refusal and reports it.
func (g *CachedGenerator) fillAhead() {
	defer close(g.done)
	schedule := time.Tick(g.cfg.ScheduleInterval) // nil, and so silent, unless positive
	var timer <-chan time.Time
	if g.timer != nil {
		timer = g.timer.C
	}
	for {
		select {
		case <-g.manager.Closing():
			return
		case <-timer:
			g.onTimer()
			continue
		case <-g.wake:
		case <-schedule:
		}
		if g.refill() {
			g.rejectPut()
		}
	}
}

func (g *CachedGenerator) displaced() {
	g.lock()
	defer g.mu.Unlock()
	g.ring.Skip(g.ring.Cap())
	g.droppedBelow = g.ring.Last() + 1
	g.topUp() // it makes each Local discard its block too
}

// refill tops the ring up and serves the queue. It reports whether the ring was full already.
func (g *CachedGenerator) refill() (full bool) {
	g.lock()
	defer g.mu.Unlock()
	full, _ = g.topUp()
	g.serve()
	return full
}

func (g *CachedGenerator) draw(n int64) (run, tickgate.Refusal) {
	for {
		if first, count := g.ring.TakeRun(n); count > 0 {
			return run{first, count}, tickgate.Refusal{}
		}
		if _, refusal := g.topUp(); refusal.Reason != tickgate.None {
			return run{}, refusal
		}
	}
}

// topUp fills the ring. It adds one ring's worth at most, since fast callers could keep freeing
// slots for ever.
func (g *CachedGenerator) topUp() (full bool, refusal tickgate.Refusal) {
	return g.topUpBy(1<<g.cfg.BoostPower, g.manager.Now())
}

// topUpBy drops the ticks that have passed or that came from a wrong clock, and puts in up to n
// new ones. It reports whether the ring was full already. The refusal has a reason only if the
// ring is left empty. The lock is held.
func (g *CachedGenerator) topUpBy(n int, now time.Time) (full bool, refusal tickgate.Refusal) {
	if g.gate.Closed() {
		return false, tickgate.Refusal{Reason: tickgate.Closed}
	}
	present := g.packer.ticks.At(now.UnixMilli())
	if present != g.present && present > g.lentTick.Load() {
		g.takes.Store(0)
	}
	g.present = present
	g.dropPast(present)
	g.dropJump(present)

	full = g.ring.Full()
	added := 0
	for ; added < n && !g.ring.Full(); added++ {
		if refusal = g.put(max(present, g.lowest), now); refusal.Reason != tickgate.None {
			break
		}
	}
	if added > 0 {
		g.refills++
	}

	// Reserve by what callers have used, not by what the ring could hold.
	wanted := refusal.Tick
	g.usedTick = g.lastUsed()
	if added > 0 || g.ring.Len() > 0 || refusal.Reason == tickgate.None {
		refusal, wanted = tickgate.Refusal{}, g.usedTick+1
		if g.startAtRandom && g.ring.Len() > 0 {
			g.ring.Skip(g.packer.randomStart())
			g.startAtRandom = false
		}
	}
	if refusal.Reason != tickgate.Ended {
		g.manager.ReportDemand(wanted, g.ring.Taken()>>g.packer.seqBits, now.UnixMilli())
	}
	return full, refusal
}

// dropPast discards the ticks before the present one, from the ring and from each Local.
func (g *CachedGenerator) dropPast(present int64) {
	below := int64(math.MaxInt64)
	if present >= g.packer.ticks.Count {
		g.ring.Skip(g.ring.Cap())
	} else if below = g.packer.id(present, 0, 0); g.ring.DropBelow(below) {
		g.startAtRandom = true
	}
	below = max(below, g.droppedBelow)
	if g.staleBelow.Load() != below { // a needless write would cost every Local a cache miss
		g.staleBelow.Store(below)
	}
}

// dropJump takes back the ring's unused ticks if they were put in while the clock was wrongly
// ahead. They were if the oldest of them is later than the tick that would be put in now.
func (g *CachedGenerator) dropJump(present int64) {
	oldest := g.gate.Next() - (g.ring.Len()+g.packer.maxSeq)>>g.packer.seqBits
	if oldest > max(present, g.lastUsed()+1, g.gate.First(), g.lowest) {
		g.ring.Rewind() // after this step no take can claim an ID, so lastUsed is final
		g.gate.Forget(g.lastUsed())
		g.startAtRandom = true
	}
}
