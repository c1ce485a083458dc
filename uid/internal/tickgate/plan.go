package tickgate

// How much time the renewer reserves.

import "time"

const (
	// horizon is how long a reservation should last at the present demand, if the store is quick.
	horizon = time.Second

	// On a slow store, a reservation should last for callsAhead calls instead. A renewal begins
	// when half of the reservation is left, so there is time for two attempts.
	callsAhead = 4

	// A reservation adds at most maxGrowth times what callers have just borrowed. Otherwise a
	// short burst could reserve hours, and after a crash the next holder would inherit that lead.
	maxGrowth = 4
)

// A sample is the demand and the store's speed, as measured at one reservation.
type sample struct {
	at        time.Time     // when it was asked for
	usedTicks int64         // how many ticks callers had used up by then
	took      time.Duration // the store's time to answer
	extra     time.Duration // what the store granted beyond the need
}

// A plan is what one call of Lease.Reserve will ask for.
type plan struct {
	fromMs int64 // how far time has been used
	need   time.Time
	sample sample
}

// plan returns what to ask for next, from the demand since the last reservation.
func (last sample) plan(m *Manager, first int64) plan {
	ticks, nowMs := &m.cfg.Ticks, m.clock.Now().UnixMilli()
	p := plan{fromMs: max(m.positionMs(nowMs), ticks.StartMs(first)), sample: sample{at: time.Now(), usedTicks: m.usedTicks.Load()}}
	cover := max(horizon, callsAhead*last.took)

	// Borrowed time is the ticks used, less the monotonic time that has passed. So a step of the
	// wall clock is never mistaken for demand.
	var forecastMs int64
	if !last.at.IsZero() {
		elapsed := p.sample.at.Sub(last.at)
		borrowedMs := max((p.sample.usedTicks-last.usedTicks)*ticks.TickMs-elapsed.Milliseconds(), 0)
		forecastMs = int64(float64(borrowedMs) * float64(cover) / float64(max(elapsed, cover/maxGrowth)))
	}
	// Time beyond the permitted lead could not be used, so it is not asked for.
	reachMs := max(p.fromMs, min(p.fromMs+forecastMs, nowMs+m.cfg.maxLeadMs))
	ahead := max(horizon, cover-last.extra)
	p.need = ticks.Start(min(ticks.From(reachMs+max(ahead.Milliseconds(), ticks.TickMs)), ticks.Count))
	return p
}

// granted completes the plan's sample, once the store has reserved the time up to until.
func (p plan) granted(until time.Time) sample {
	// took is capped, since a process that was paused during the call would think the store very slow.
	p.sample.took, p.sample.extra = min(time.Since(p.sample.at), minTimeouts[longestTimeout]), until.Sub(p.need)
	return p.sample
}
