// Package uidprom exports a generator's [uid.Stats] as Prometheus metrics, whose
// names begin with uidgen_.
package uidprom

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/uidgen/uidgen/uid"
)

// NewCollector returns a collector that reads g's figures on each scrape. To register
// several generators, label each with [prometheus.WrapRegistererWith].
func NewCollector(g uid.Generator) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		emit := func(kind prometheus.ValueType, name, help string, value float64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("uidgen_"+name, help, nil, nil), kind, value)
		}
		gauge := func(name, help string, value float64) { emit(prometheus.GaugeValue, name, help, value) }
		counter := func(name, help string, n int64) { emit(prometheus.CounterValue, name+"_total", help, float64(n)) }

		s := g.Stats()
		var spare float64
		if s.Spare {
			spare = 1
		}
		gauge("worker_id", "The current worker ID.", float64(s.Worker))
		gauge("max_worker_id", "The largest worker ID that the layout holds.", float64(s.MaxWorker))
		gauge("lead_seconds", "How far the newest issued ID's time is ahead of the clock.", s.Lead.Seconds())
		gauge("remaining_seconds", "Time until the layout ends, lead counted.", s.Remaining.Seconds())
		gauge("reserved_until_timestamp_seconds", "The end of the lease's reservation, or 0 without a lease.", timestamp(s.ReservedUntil))
		gauge("quarantine_until_timestamp_seconds", "The end of the store's quarantine, or 0 if there is none.", timestamp(s.QuarantineUntil))
		gauge("spare_worker", "1 if the current worker ID is a spare one.", spare)
		gauge("buffered_ids", "IDs in the ring.", float64(s.Buffered))
		gauge("capacity_ids", "IDs in a full ring.", float64(s.Capacity))
		counter("ids_issued", "IDs handed out.", s.Issued)
		counter("refills", "Refills that added to the ring.", s.Refills)
		counter("rejected_puts", "Refills that found the ring full.", s.RejectedPuts)
		counter("rejected_takes", "Takes that found the ring empty and could not refill it.", s.RejectedTakes)
		counter("clock_backwards", "Clock readings earlier than the one before.", s.ClockBackwards)
		counter("clock_jumps", "Forward steps of the clock by more than MaxClockJump.", s.ClockJumps)
		counter("renew_failures", "Failed attempts to renew or replace the lease.", s.RenewFailures)
		counter("leases_lost", "Leases that passed to another holder.", s.LeasesLost)
		counter("store_rollbacks", "Times that the worker store was found to have lost data.", s.StoreRollbacks)
	})
}

// timestamp returns Unix seconds, or 0 for the zero time.
func timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
