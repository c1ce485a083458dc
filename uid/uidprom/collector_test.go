package uidprom_test

import (
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidprom"
	"github.com/uidgen/uidgen/uid/uidtest"
)

func ExampleNewCollector() {
	registry := prometheus.NewRegistry()
	registry.MustRegister(uidprom.NewCollector(uidtest.New()))

	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(families[0].GetName())
	// Output: uidgen_buffered_ids
}

type fixedStats struct{ uid.Generator }

func (fixedStats) Stats() uid.Stats {
	return uid.Stats{
		Worker: 1, MaxWorker: 2, Lead: 3 * time.Second, Remaining: 4 * time.Second, ReservedUntil: time.UnixMilli(5500),
		Buffered: 6, Capacity: 7, Issued: 8, Refills: 9, RejectedPuts: 10, RejectedTakes: 11,
		ClockBackwards: 12, RenewFailures: 13, LeasesLost: 14, ClockJumps: 15, StoreRollbacks: 16,
		QuarantineUntil: time.Unix(17, 0), Spare: true,
	}
}

// Dashboards and alerts depend on these names.
func TestMetrics(t *testing.T) {
	collector := uidprom.NewCollector(fixedStats{})
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(collector))
	families, err := registry.Gather()
	require.NoError(t, err)
	got := map[string]float64{}
	for _, f := range families {
		got[f.GetName()] = f.GetMetric()[0].GetGauge().GetValue() + f.GetMetric()[0].GetCounter().GetValue()
	}
	assert.Equal(t, map[string]float64{
		"uidgen_quarantine_until_timestamp_seconds": 17, "uidgen_spare_worker": 1,
		"uidgen_worker_id": 1, "uidgen_max_worker_id": 2, "uidgen_lead_seconds": 3, "uidgen_remaining_seconds": 4,
		"uidgen_reserved_until_timestamp_seconds": 5.5, "uidgen_buffered_ids": 6, "uidgen_capacity_ids": 7,
		"uidgen_ids_issued_total": 8, "uidgen_refills_total": 9, "uidgen_rejected_puts_total": 10,
		"uidgen_rejected_takes_total": 11, "uidgen_clock_backwards_total": 12,
		"uidgen_renew_failures_total": 13, "uidgen_leases_lost_total": 14, "uidgen_clock_jumps_total": 15,
		"uidgen_store_rollbacks_total": 16,
	}, got)

	problems, err := testutil.CollectAndLint(collector)
	require.NoError(t, err)
	assert.Empty(t, problems)
}
