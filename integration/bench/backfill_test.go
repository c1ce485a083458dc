package bench

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

// BenchmarkBackfill gives IDs to ten million rows of ten years, in random order, beside as
// many inserts into a map. It reports the time for a row, and the heap that is left in use.
func BenchmarkBackfill(b *testing.B) {
	const rows, span = 10_000_000, 10 * 365 * 24 * 60 * 60
	layout := uid.Milli()
	layout.Epoch = time.Now().AddDate(-11, 0, 0).Truncate(time.Second)
	measure := func(b *testing.B, row func(second int64)) {
		heap := func() float64 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return float64(stats.HeapInuse)
		}
		rng, before, began := rand.New(rand.NewPCG(1, 2)), heap(), time.Now()
		for range rows {
			row(rng.Int64N(span))
		}
		b.ReportMetric(float64(time.Since(began))/rows, "ns/op")
		b.ReportMetric((heap()-before)/1e6, "heap-MB")
		runtime.KeepAlive(row)
	}
	b.Run("of=map", func(b *testing.B) {
		m := map[int64]int64{}
		measure(b, func(second int64) { m[second]++ })
	})
	b.Run("of=backfill", func(b *testing.B) {
		backfill, err := uid.NewBackfill(b.Context(), throwAway, layout)
		require.NoError(b, err)
		first := layout.Epoch.Unix()
		measure(b, func(second int64) {
			if _, err := backfill.At(time.Unix(first+second, 0)); err != nil {
				b.Fatal(err)
			}
		})
	})
}
