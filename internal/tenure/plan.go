package tenure

// How much time the keeper reserves.

import "time"

const (
	// horizon is how much real time a reservation should cover at the present rate, on a
	// store that is quick.
	horizon = time.Second

	// callsAhead stretches the horizon on a slow store. A renewal begins when half of the
	// reservation is left, so that half outlasts two calls.
	callsAhead = 4

	// maxGrowth bounds a reservation by what was just borrowed, so that a short burst
	// does not reserve hours that a crash would pass on to the next holder.
	maxGrowth = 4
)

// A pace is what the last reservation showed of the callers and of the store.
type pace struct {
	at    time.Time     // when it was asked for
	spent int64         // how many ticks callers had used up by then
	took  time.Duration // the store's time to answer
	bonus time.Duration // what the store granted beyond the need
}

// A plan is one request for time.
type plan struct {
	fromMs int64 // how far time has been used
	need   time.Time
	pace   pace
}

// plan returns what to ask for next, given the pace at the last reservation.
func (last pace) plan(t *Tenure, first int64) plan {
	ticks, nowMs := &t.cfg.Ticks, t.clock.Now().UnixMilli()
	p := plan{fromMs: max(t.positionMs(nowMs), ticks.StartMs(first)), pace: pace{at: time.Now(), spent: t.spent.Load()}}
	cover := max(horizon, callsAhead*last.took)

	// Borrowing is measured in IDs issued against real time, so no clock step can pass for it.
	var forecastMs int64
	if !last.at.IsZero() {
		elapsed := p.pace.at.Sub(last.at)
		borrowedMs := max((p.pace.spent-last.spent)*ticks.TickMs-elapsed.Milliseconds(), 0)
		forecastMs = int64(float64(borrowedMs) * float64(cover) / float64(max(elapsed, cover/maxGrowth)))
	}
	// Time beyond the permitted lead could not be used, so it is not asked for.
	reachMs := max(p.fromMs, min(p.fromMs+forecastMs, nowMs+t.cfg.MaxLeadMs))
	ahead := max(horizon, cover-last.bonus)
	p.need = ticks.Start(min(ticks.From(reachMs+max(ahead.Milliseconds(), ticks.TickMs)), ticks.Count))
	return p
}

// granted returns the pace once the store has answered the plan with until.
func (p plan) granted(until time.Time) pace {
	// A process that was paused during the call must not take that for the store's time.
	p.pace.took, p.pace.bonus = min(time.Since(p.pace.at), limits[slowest]), until.Sub(p.need)
	return p.pace
}
