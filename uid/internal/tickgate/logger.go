package tickgate

import (
	"log/slog"
	"os"
	"time"

	"github.com/uidgen/uidgen/internal/safelog"
	"github.com/uidgen/uidgen/worker"
)

const (
	warnLead        = time.Hour
	warnRemaining   = 365 * 24 * time.Hour
	warnWorkerShare = 0.8
)

// A logger writes a manager's events and warnings. It limits the rate of each kind of warning.
// Its calls do not wait for the log handler, so they may be made under a lock.
type logger struct {
	safelog.Logger

	lead, end, rejection, renewal, lost, jump, behind safelog.Limit

	failing bool // a failed renewal was logged, and no recovery since; only the renewer uses it
}

func newLogger(out *slog.Logger) *logger { return &logger{Logger: safelog.New(out, 0)} }

// event logs that a worker ID was taken, lost or given up, with the span of time that this
// process's IDs can have under it. People search these lines for the process that issued an ID.
// until is zero if the span has no end.
func (l *logger) event(what string, h *heldGrant, until time.Time) {
	if h.grant.Host == "" {
		h.grant.Host = worker.Describe().Host
	}
	attrs := []any{"worker", h.grant.ID, "host", h.grant.Host, "pid", os.Getpid(), "from", h.from.UTC()}
	if !until.IsZero() {
		attrs = append(attrs, "until", until.UTC())
	}
	l.Info("uid: worker ID "+what, attrs...)
}

func (l *logger) started(cfg *Config, h *heldGrant, nowMs int64) {
	id := h.grant.ID
	if maxID := cfg.Request.MaxID; h.grant.Disposable && float64(id) >= warnWorkerShare*float64(maxID) {
		l.Warn("uid: 80% of the layout's worker IDs are used up; reuse them through leases", "worker", id, "max", maxID)
	}
	if start := cfg.Ticks.Start(cfg.FirstTick); start.UnixMilli()-nowMs > warnLead.Milliseconds() && l.lead.Allows(time.Hour) {
		l.Warn("uid: After puts IDs more than an hour ahead of the clock, and a lease passes that on to its next holder; check After and the layout",
			"start", start, "worker", id)
	}
	l.checkTime(&cfg.Ticks, id, h.first, nowMs)
}

// checkTime warns if tick, the newest in use, is far ahead or near the layout's end.
func (l *logger) checkTime(ticks *Ticks, worker, tick, nowMs int64) {
	newestMs := max(ticks.StartMs(tick), nowMs)
	if newestMs-nowMs > warnLead.Milliseconds() && l.lead.Allows(time.Hour) {
		l.Warn("uid: IDs are more than an hour ahead of the clock; if load is the cause, use more sequence bits or set MaxLead",
			"lead", ticks.Start(tick).Sub(time.UnixMilli(nowMs)), "worker", worker)
	}
	if ticks.StartMs(ticks.Count)-newestMs < warnRemaining.Milliseconds() && l.end.Allows(24*time.Hour) {
		l.Warn("uid: the layout ends within a year; move to one that lasts longer", "end", ticks.End())
	}
}

func (l *logger) lostLease(h *heldGrant, err error) {
	l.event("lost", h, h.until)
	if l.lost.Allows(time.Minute) {
		l.Warn("uid: lease lost; taking a new worker ID", "worker", h.grant.ID, "error", err)
	}
}

func (l *logger) failedRenewal(until time.Time, err error) {
	if l.renewal.Allows(time.Minute) {
		l.failing = true
		l.Warn("uid: cannot renew the lease; serving what is reserved", "until", until, "error", err)
	}
}

func (l *logger) recovered(o outage) {
	if l.failing {
		l.failing = false
		l.Info("uid: the worker store has recovered, and the lease is renewed", "after", time.Since(o.since).Round(time.Millisecond))
	}
}

func (l *logger) jumped(from, to time.Time) {
	if l.jump.Allows(time.Minute) {
		l.Warn("uid: the clock jumped forward by more than MaxClockJump; keeping the earlier time unless the jump lasts ten minutes",
			"from", from, "to", to)
	}
}

// LogClockBehind logs that the clock is behind by d, and that there are no IDs until it catches up.
func (m *Manager) LogClockBehind(d time.Duration) {
	if m.log.behind.Allows(time.Minute) {
		m.log.Warn("uid: the clock is behind the newest ID by more than MaxLead, as after a step back; there are no IDs until it catches up", "behind", d)
	}
}

// LogRejection logs that a caller got no ID. The caller holds no lock.
func (m *Manager) LogRejection(cause error) {
	if m.log.rejection.Allows(time.Minute) {
		m.log.Warn("uid: no ID to give", "cause", cause)
		m.log.Flush(Grace) // the caller may exit on the error
	}
}
