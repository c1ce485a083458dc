// Package tickgate says which ticks a generator may use, and holds the worker ID that allows them.
package tickgate

// Why no tick is used twice under one worker ID
//
// An ID is a tick, a worker ID and a sequence number. Package uid uses each sequence number
// of a tick once. So it is enough that no pair of a tick and a worker ID is used by two
// callers of this package, in any processes. There are two ways to get such a pair: a
// generator calls [Gate.Admit], and a backfill calls [TakePast].
//
// Within one generator, Admit gives rising ticks, whatever happens to the clock or the worker
// ID. The one exception is [Gate.Forget], which takes back ticks that were never used. Before
// a generator calls Forget or Close, it empties its ring, so that it knows for certain which
// tick it used last. A quiet generator may also go on by itself to the window's [Gate.End], and
// then calls Forget to say how far it got.
//
// Between generators, Admit gives only ticks of the current window. Two holders of a worker ID
// never use the same tick, because of how renewer.go makes their windows:
//
//   - A disposable worker ID is granted only once, so its window is all of time.
//   - Under a lease, the window runs from the first whole tick after Lease.Start to the last
//     whole tick that Lease.Reserve has granted. The store starts the next holder after that,
//     even if this one is paused or has lost the lease. So a window stays safe to use,
//     unless the store has lost data; the renewer closes the window if the lease says so.
//   - A release gives back only the time after the last tick that was used. It follows
//     [Gate.Close], after which no tick is admitted. The holder of a spare worker ID also
//     releases when it moves. By then a newer window has replaced the spare's, and the release
//     keeps every tick that has been admitted.
//   - A fixed worker ID has no record of its past. Its window starts after the present tick,
//     and its generator may not run ahead of the clock. Only this case relies on the clock.
//
// A backfill has no gate, but TakePast gets a window in the same way. The window of a worker ID
// that nobody has had starts at the epoch, or at the store's floor. TakePast checks that it reaches
// past the present tick, and releases only the time after that tick. So the backfill's ticks lie
// in a window like any other, and uid.Backfill refuses a time outside them.
//
// The argument also rests on checkGrant in config.go, on the rounding in ticks.go, and on
// renewer.run making no call to the store after its release. The rest of this package decides
// when to reserve, how long to wait and what to log. A fault there can delay an ID, but cannot
// repeat one.

import "time"

// A window is the ticks that may be used under one worker ID. It is immutable. Its ticks stay
// safe to use after the renewer has published a newer window.
type window struct {
	worker     int64
	first, end int64 // the ticks from first to before end

	// These play no part in uniqueness.
	spare     bool
	until     time.Time // the reservation; zero without a lease
	renewAtMs int64     // reserve more once positionMs has reached this
	outage    outage    // zero unless the last call to the store failed
}

// A Gate admits ticks. It belongs to the generator, which calls it under its own lock.
type Gate struct {
	manager *Manager
	next    int64 // above every tick that is admitted, under any worker ID
	closed  bool
}

// Admit gives the caller the lowest tick at or after from that it may use, with the worker
// ID to use it under. If the refusal has a reason, nothing was admitted.
func (g *Gate) Admit(from int64, now time.Time) (tick, worker int64, r Refusal) {
	cfg, window := &g.manager.cfg, g.manager.window.Load()
	tick = max(from, g.next, window.first)
	r = Refusal{Tick: tick, window: window, gateNext: g.next}
	if g.closed {
		r.Reason = Closed
		return 0, 0, r
	}
	if tick >= cfg.Ticks.Count {
		r.Reason = Ended
		return 0, 0, r
	}

	allowedMs := cfg.Ticks.StartMs(tick) - cfg.maxLeadMs
	early, unreserved := allowedMs > now.UnixMilli(), tick >= window.end
	switch {
	case unreserved && (!early || window.outage.err != nil): // report an outage even if the tick is also early
		r.Reason = ForStore
		return 0, 0, r
	case early:
		r.Reason, r.Wait = ForClock, time.UnixMilli(allowedMs).Sub(now)
		return 0, 0, r
	}
	g.next = tick + 1
	return tick, window.worker, Refusal{}
}

// Allowed returns how many ticks, starting at from, the clock and maxLeadMs allow now, and how
// long it is until they allow one more. That time is zero if all of the layout's remaining ticks
// are allowed. Allowed admits nothing.
func (g *Gate) Allowed(from int64, now time.Time) (ticks int64, moreIn time.Duration) {
	cfg, first := &g.manager.cfg, max(from, g.next, g.First())
	end := max(cfg.Ticks.At(now.UnixMilli()+cfg.maxLeadMs)+1, first)
	if end < cfg.Ticks.Count {
		moreIn = time.UnixMilli(cfg.Ticks.StartMs(end) - cfg.maxLeadMs).Sub(now)
	}
	return max(min(end, cfg.Ticks.Count)-first, 0), moreIn
}

// Next returns the tick after the last one admitted.
func (g *Gate) Next() int64 { return g.next }

// First returns the lowest tick of the current window.
func (g *Gate) First() int64 { return g.manager.window.Load().first }

// End returns a tick before which the caller may use all ticks after an admitted one, under that
// one's worker ID, without admitting each. It must not run ahead of the clock meanwhile, and must
// tell Forget the last that it has used before it calls the gate again.
func (g *Gate) End(admitted, worker int64) int64 {
	if w := g.manager.window.Load(); w.worker == worker && w.first <= admitted {
		return w.end
	}
	return 0
}

// Forget makes the tick after lastUsed the next to be admitted. The caller guarantees that
// no ID of a later tick than lastUsed was or will be issued.
func (g *Gate) Forget(lastUsed int64) { g.next = lastUsed + 1 }

// Close stops admitting ticks, and starts the lease's release. lastUsed is the last tick that was
// used, or -1 for none. The caller guarantees that no ID of a later tick was or will be issued.
func (g *Gate) Close(lastUsed int64) {
	g.closed = true
	g.manager.lastUsed.Store(lastUsed)
	g.manager.stop() // the renewer reads lastUsed only after this
}

// Closed reports whether Close has been called.
func (g *Gate) Closed() bool { return g.closed }
