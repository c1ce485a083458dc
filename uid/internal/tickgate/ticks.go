package tickgate

import "time"

// Ticks converts between a layout's ticks and instants. Instants are Unix milliseconds, since a
// layout can span more time than a time.Duration or UnixNano holds.
type Ticks struct {
	EpochMs, TickMs int64
	Count           int64 // how many ticks the layout holds
	Zone            *time.Location
}

// At returns the tick that holds an instant, or -1 before the epoch.
func (t *Ticks) At(ms int64) int64 {
	if ms < t.EpochMs {
		return -1
	}
	return (ms - t.EpochMs) / t.TickMs
}

// From returns the first tick that begins at or after an instant.
func (t *Ticks) From(ms int64) int64 { return t.At(ms-1) + 1 }

// StartMs returns the instant at which a tick begins.
func (t *Ticks) StartMs(tick int64) int64 { return t.EpochMs + tick*t.TickMs }

// Start returns the time at which a tick begins, in the epoch's zone.
func (t *Ticks) Start(tick int64) time.Time { return time.UnixMilli(t.StartMs(tick)).In(t.Zone) }

// End returns the time at which the last tick ends.
func (t *Ticks) End() time.Time { return t.Start(t.Count) }
