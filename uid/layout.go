package uid

import (
	"cmp"
	"fmt"
	"time"
)

// A Layout says how an ID's bits are divided, from the highest to the lowest:
//
//	| 0 | ticks since Epoch | worker ID  | sequence |
//	      TimeBits            WorkerBits   SeqBits
//
// A tick is the layout's unit of time. The worker ID keeps generators apart, and
// the sequence numbers the IDs that one worker issues within one tick.
//
// Each field has at least 1 bit, and together they have 63 at most. IDs of
// different layouts can collide, so keep one layout for the life of the data.
//
// In a config, the zero Layout means the store's, or else [Standard]. Anywhere else it is invalid.
type Layout struct {
	TimeBits, WorkerBits, SeqBits int

	Epoch time.Time     // the start of tick 0, in whole milliseconds
	Tick  time.Duration // the length of a tick, in whole milliseconds; zero means one second
}

const (
	maxBits = 63
	maxYear = 9999 // the last year that RFC 3339 can write
)

// Validate returns nil, or an [ErrInvalidConfig] that says what is wrong with l.
// It does not read the clock: a layout that has ended is still valid for reading IDs.
func (l Layout) Validate() error {
	for _, f := range []struct {
		name string
		bits int
	}{{"TimeBits", l.TimeBits}, {"WorkerBits", l.WorkerBits}, {"SeqBits", l.SeqBits}} {
		if f.bits < 1 || f.bits > maxBits-2 {
			return invalidConfig("Layout.%s is %d; want 1 to %d", f.name, f.bits, maxBits-2)
		}
	}
	if sum := l.TimeBits + l.WorkerBits + l.SeqBits; sum > maxBits {
		return invalidConfig("Layout has %d/%d/%d = %d bits; want %d at most",
			l.TimeBits, l.WorkerBits, l.SeqBits, sum, maxBits)
	}
	if l.Tick < 0 || l.Tick%time.Millisecond != 0 {
		return invalidConfig("Layout.Tick is %v; want whole milliseconds, or zero for one second", l.Tick)
	}
	if l.Epoch.IsZero() {
		return invalidConfig("Layout.Epoch is not set; want the instant that time counts from")
	}
	if y := l.Epoch.UTC().Year(); y < 1 || y > maxYear || l.Epoch.Nanosecond()%int(time.Millisecond) != 0 {
		return invalidConfig("Layout.Epoch is %s; want whole milliseconds in the years 1 to %d", stamp(l.Epoch), maxYear)
	}
	// Dividing avoids the overflow of 2^TimeBits times the tick.
	limit := min(yearAfterMax(time.UTC), yearAfterMax(l.Epoch.Location()))
	if room := limit - 1 - l.Epoch.UnixMilli(); room/l.tick().Milliseconds() < 1<<l.TimeBits {
		return invalidConfig("Layout.TimeBits is %d, which at a tick of %v lasts past the year %d; want fewer bits or a shorter tick",
			l.TimeBits, l.tick(), maxYear)
	}
	return nil
}

func yearAfterMax(zone *time.Location) int64 {
	return time.Date(maxYear+1, time.January, 1, 0, 0, 0, 0, zone).UnixMilli()
}

// End returns the instant at which l's last tick ends, in the epoch's time zone.
// No ID can be issued from then on. For an invalid layout it returns the zero time.
func (l Layout) End() time.Time {
	s, err := l.packer()
	if err != nil {
		return time.Time{}
	}
	return s.ticks.End()
}

// Equal reports whether l and m give the same IDs. It compares the epochs as
// instants, whatever their time zones.
func (l Layout) Equal(m Layout) bool {
	return l.TimeBits == m.TimeBits && l.WorkerBits == m.WorkerBits && l.SeqBits == m.SeqBits &&
		l.Epoch.Equal(m.Epoch) && l.tick() == m.tick()
}

func (l Layout) tick() time.Duration { return cmp.Or(l.Tick, time.Second) }

func (l Layout) isZero() bool { return l.Tick == 0 && l.Equal(Layout{}) }

func invalidConfig(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalidConfig, fmt.Sprintf(format, args...))
}

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }
