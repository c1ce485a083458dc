package uid

// How the cached generator keeps its IDs' times true, without reading the clock for each.
//
// A quiet generator has no timer. Each take checks the clock, and the first one of a tick drops
// the ticks that have passed. So an ID has the present time, however long the process was idle
// or frozen before the call.
//
// After quietTakes takes in one tick the generator is busy. It then lends IDs out unchecked, to
// the fast path and to Locals, and a timer drops them when their tick ends. Once the clock has
// passed the last tick that was lent, the generator is quiet again.
//
// A timer can be late: by a millisecond in an idle process, and by more in one that is overloaded
// or frozen. That is long beside a short tick. So there, the first loan is of quietTakes IDs and
// each is twice the one before, with a check in between. A caller of Next at a steady rate thus
// finds a new tick by itself, and a burst leaves no more IDs unchecked than it has taken.
//
// This file only decides when to drop IDs, and when a quiet Next may bypass the ring; see
// direct.go. A fault here can give an ID an old time, but cannot repeat one.

import (
	"sync/atomic"
	"time"
)

const (
	quietBits  = 6
	quietTakes = 1 << quietBits

	// While IDs of later ticks are lent, the timer follows the layout's tick within these bounds.
	// A tick below minInterval is short.
	minInterval = 10 * time.Millisecond
	maxInterval = time.Second
)

// An activity is the state that makes a generator quiet or busy.
type activity struct {
	// Fixed by start.
	shortTicks  bool
	busyAt      int64       // from this many takes on, IDs are lent
	uncheckedAt int64       // from this many on, no take checks the clock
	timer       *time.Timer // the background filler waits for it; nil if ScheduleInterval is negative

	takes    atomic.Int64 // since the generator was last quiet in a new tick; it stops at about uncheckedAt
	lentTick atomic.Int64 // the latest tick of which IDs were lent
	timing   atomic.Bool  // the timer is set, or is about to be
}

func (a *activity) start(cfg *CachedConfig) {
	a.shortTicks = cfg.Layout.tick() < minInterval
	if cfg.ScheduleInterval < 0 {
		return
	}
	a.busyAt, a.uncheckedAt = quietTakes, quietTakes
	if a.shortTicks {
		a.uncheckedAt += int64(max(cfg.Layout.SeqBits-quietBits, 0)) // until a loan is a whole tick
	}
	a.lentTick.Store(-1)
	a.timer = time.NewTimer(time.Hour)
	a.timer.Stop()
}

func (a *activity) busy() bool      { return a.takes.Load() >= a.busyAt }
func (a *activity) unchecked() bool { return a.takes.Load() >= a.uncheckedAt }

func (g *CachedGenerator) fresh() bool {
	if !g.unchecked() {
		g.lock()
		defer g.mu.Unlock()
		now := g.manager.Now()
		if g.catchUp(g.packer.ticks.At(now.UnixMilli()), now); g.busy() {
			g.count() // the take may go on to the fast path, which counts nothing
		}
	}
	return true
}

// resolve differs from fresh in that Next has made its claim before it can check the clock.
func (g *CachedGenerator) resolve(pos uint64) (uint64, int64, bool) {
	id, ok := g.ring.Resolve(pos)
	// Others may have brought the ring to a new tick, and made it busy, since the claim.
	if g.unchecked() && (!ok || id >= g.staleBelow.Load()) {
		return pos, id, ok
	}
	g.lock()
	defer g.mu.Unlock()
	now := g.manager.Now()
	tick, present := g.packer.tickOf(id), g.packer.ticks.At(now.UnixMilli())
	jumped := present < g.present && tick > g.usedTick+1 // dropJump may take this tick back
	if ok && (tick < present || jumped || id < g.staleBelow.Load()) {
		g.ring.Abandon(pos)
		ok = false
	}
	if g.catchUp(present, now); ok {
		return pos, id, true
	}

	pos = g.ring.Claim()
	if id, ok = g.ring.Resolve(pos); !ok || g.packer.tickOf(id) != present {
		return pos, id, ok
	}
	switch directTakes := g.direct.takes.Swap(0); {
	case directTakes >= quietTakes && g.usedTick == present:
		g.takes.Store(g.busyAt - 1) // this take makes it busy
	case g.takes.Load() == 0 && !g.queue.busy() && g.cfg.Now == nil && g.cfg.ScheduleInterval == 0:
		g.openDirect(now)
	}
	return pos, id, true
}

// catchUp brings the ring to the present tick. It adds only one tick, since a quiet generator
// would drop any others unused. The lock is held.
func (g *CachedGenerator) catchUp(present int64, now time.Time) {
	if present != g.present {
		g.topUpBy(1, now)
	}
}

func (g *CachedGenerator) took(id, n int64) int64 {
	takes := g.count()
	busy := takes >= g.busyAt
	switch left := g.ring.Len(); {
	case left >= g.lowWater:
	case !busy && left+n < g.lowWater: // callers have not run the ring low; catchUp has left it so
	case g.shortTicks:
		g.refill() // this comes every few ticks, and waking the background filler would cost more
	default:
		select {
		case g.wake <- struct{}{}:
		default: // a wake-up is pending already
		}
	}
	if !busy {
		return 0
	}
	g.watch(g.packer.tickOf(id))
	if takes < g.uncheckedAt {
		return quietTakes << (takes - g.busyAt)
	}
	return g.seqMask + 1
}

// count adds one to takes, unless that has nothing more to tell, and returns it.
func (a *activity) count() int64 {
	if takes := a.takes.Load(); takes >= a.uncheckedAt {
		return takes
	}
	return a.takes.Add(1)
}

// watch makes sure that the timer runs until tick has passed.
func (g *CachedGenerator) watch(tick int64) {
	if g.timer == nil {
		return
	}
	for lent := g.lentTick.Load(); tick > lent && !g.lentTick.CompareAndSwap(lent, tick); {
		lent = g.lentTick.Load()
	}
	if !g.timing.Load() && g.timing.CompareAndSwap(false, true) {
		g.timer.Reset(g.untilDrop())
	}
}

// onTimer drops the ticks that have passed, and sets the timer again if the generator is still busy.
//
// It clears timing before it reads lentTick, and watch raises lentTick before it reads timing.
// So of a loan that is made meanwhile, at least one of the two sets the timer.
func (g *CachedGenerator) onTimer() {
	g.timing.Store(false)
	g.lock()
	defer g.mu.Unlock()
	g.topUpBy(0, g.manager.Now())
	if lent := g.lentTick.Load(); lent >= g.present {
		g.watch(lent)
	} else {
		g.takes.Store(0)
	}
}

// untilDrop returns the timer's next pause. That is about one interval, shortened where possible
// so that it ends just as a tick starts, and never lasts beyond the latest tick that is lent.
func (g *CachedGenerator) untilDrop() time.Duration {
	ticks, now := &g.packer.ticks, g.manager.Now()
	interval := min(max(g.layout.tick(), minInterval), maxInterval)
	tick := ticks.At(now.Add(interval).UnixMilli())
	if tick == ticks.At(now.UnixMilli()) {
		return interval
	}
	pause := ticks.Start(min(tick, g.lentTick.Load()+1)).Sub(now)
	if g.cfg.Now != nil {
		return max(pause, time.Millisecond) // a clock that stands still must not make the timer spin
	}
	return pause
}
