package uid

import (
	"context"
	"sync"
	"time"

	"github.com/uidgen/uidgen/internal/tenure"
	"github.com/uidgen/uidgen/worker"
)

// A core is what both generators have: a worker ID, the gate that admits its ticks, and
// the callers that wait for one.
type core struct {
	// Fixed by begin.
	layout  Layout
	maxWait time.Duration
	scale   scale
	tenure  *tenure.Tenure
	source  source

	mu    sync.Mutex // guards these, and the generator's own state
	gate  *tenure.Gate
	queue queue
}

// begin takes a worker ID for a generator with a resolved config.
func (c *core) begin(ctx context.Context, a worker.Assigner, cfg Config, maxLeadMs int64, src source) (err error) {
	if a == nil {
		return invalidConfig("the assigner is nil; package assigner has Disposable, Leased and File")
	}
	c.layout, c.maxWait, c.source = cfg.Layout, cfg.MaxWait, src
	if c.scale, err = cfg.Layout.scale(); err != nil {
		return err
	}
	var firstTick int64
	if cfg.After > 0 {
		firstTick = c.scale.tickOf(int64(cfg.After)) + 1
	}
	inUTC := cfg.Layout
	inUTC.Epoch = inUTC.Epoch.UTC()
	c.tenure, c.gate, err = tenure.Begin(ctx, tenure.Config{
		Assigner: a, Request: worker.Request{MaxID: c.scale.maxWorker, Layout: inUTC.String()}, Ticks: c.scale.ticks,
		FirstTick: firstTick, MaxLeadMs: maxLeadMs, MaxWait: cfg.MaxWait,
		Now: cfg.Now, MaxClockJump: cfg.MaxClockJump, Logger: cfg.Logger,
	})
	return err
}

// stats returns the figures that both generators have. lastUsed is the newest tick
// issued from, or -1.
func (c *core) stats(lastUsed int64) Stats {
	s := c.tenure.Stats(lastUsed)
	return Stats{
		Worker: s.Worker, MaxWorker: c.scale.maxWorker,
		Lead: s.Lead, Remaining: s.Remaining, ReservedUntil: s.ReservedUntil,
		ClockBackwards: s.ClockBackwards, ClockJumps: s.ClockJumps,
		RenewFailures: s.RenewFailures, LeasesLost: s.LeasesLost,
	}
}

// A run is consecutive IDs of one tick.
type run struct{ first, count int64 }

// fill writes the run to the start of dst, and returns the rest of dst.
func (r run) fill(dst []ID) []ID {
	for i := range dst[:r.count] {
		dst[i] = ID(r.first) + ID(i)
	}
	return dst[r.count:]
}
