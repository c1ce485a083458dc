package lease

import (
	"log/slog"
	"sync/atomic"
	"time"
)

// maxSkew is far more than synchronized clocks differ by.
const maxSkew = 10 * time.Second

// A ClockCheck warns, once, if this machine's clock is far from the store's. The zero
// value is ready to use.
type ClockCheck struct{ warned atomic.Bool }

// Compare takes the store's time, from a query that was sent at asked and has just
// returned. A slow query is not mistaken for a wrong clock.
func (c *ClockCheck) Compare(log *slog.Logger, asked, store time.Time) {
	ahead, behind := asked.Sub(store), time.Until(store)
	if max(ahead, behind) <= maxSkew || c.warned.Swap(true) {
		return
	}
	side := slog.Duration("ahead", ahead.Round(time.Second))
	if behind > ahead {
		side = slog.Duration("behind", behind.Round(time.Second))
	}
	log.Warn("assigner: this machine's clock is far from the store's; IDs carry this machine's time, so correct the clock that is wrong", side)
}
