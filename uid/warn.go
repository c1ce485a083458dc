package uid

import (
	"sync/atomic"
	"time"

	"github.com/uidgen/uidgen/worker"
)

const (
	warnLead        = time.Hour
	warnRemaining   = 365 * 24 * time.Hour
	warnWorkerShare = 0.8
)

// warnings holds, for each kind of warning, when it was last logged.
type warnings struct {
	lead, end, workers, rejection, renewal, lost atomic.Pointer[time.Time]
}

// warn logs unless this kind was logged within the interval. No lock may be held:
// a log handler may draw IDs.
func (h *holder) warn(kind *atomic.Pointer[time.Time], every time.Duration, msg string, args ...any) {
	if last := kind.Load(); last == nil || time.Since(*last) >= every {
		if kind.CompareAndSwap(last, new(time.Now())) {
			h.cfg.Logger.Warn(msg, args...)
		}
	}
}

// warnOfTime warns if tick, the newest in use, is far ahead or near the layout's end.
func (h *holder) warnOfTime(tick, nowMs int64) {
	newest := max(h.startMs(tick), nowMs)
	if newest-nowMs > warnLead.Milliseconds() {
		h.warn(&h.warnings.lead, time.Hour, "uid: IDs are more than an hour ahead of the clock; use more sequence bits, or set MaxLead",
			"lead", h.start(tick).Sub(time.UnixMilli(nowMs)))
	}
	if h.startMs(h.ticks)-newest < warnRemaining.Milliseconds() {
		h.warn(&h.warnings.end, 24*time.Hour, "uid: the layout ends within a year; move to one that lasts longer",
			"end", h.end())
	}
}

// warnOfWorker warns if disposable IDs are running out. Reused ones cannot.
func (h *holder) warnOfWorker(g worker.Grant) {
	if g.Disposable && float64(g.ID) >= warnWorkerShare*float64(h.maxWorker) {
		h.warn(&h.warnings.workers, time.Hour, "uid: 80% of the layout's worker IDs are used up; reuse them through leases",
			"worker", g.ID, "max", h.maxWorker)
	}
}
