package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/uidgen/uidgen/uid"
)

// BenchmarkBusy compares a busy Next with an atomic add. The generators never wait: those with a
// throw-away worker ID may borrow without limit, and the one from Open has a very large layout.
func BenchmarkBusy(b *testing.B) {
	for _, goroutines := range []int{1, 2} {
		for _, l := range layouts {
			b.Run(fmt.Sprintf("goroutines=%d/of=%s", goroutines, l.name), func(b *testing.B) {
				compare(b, goroutines, cachedLoop(newCached(b, throwAway, uid.CachedConfig{Layout: l.Layout})), openAtomic(b))
			})
		}
		b.Run(fmt.Sprintf("goroutines=%d/of=open", goroutines), func(b *testing.B) {
			compare(b, goroutines, cachedLoop(openStore(b, withSeqBits(29))), openAtomic(b))
		})
	}
}

// compare reports the median time of a call in run, and its median ratio to one in yardstick.
// The two take short turns, so that both meet the same load on the machine.
func compare(b *testing.B, goroutines int, run, yardstick loop) {
	const turns, calls = 101, 1_000_000
	cost := func(run loop) float64 {
		var wg sync.WaitGroup
		began := time.Now()
		for range goroutines {
			wg.Go(func() { assert.NoError(b, run(calls)) })
		}
		wg.Wait()
		return float64(time.Since(began)) / float64(goroutines*calls)
	}
	costs, ratios := make([]float64, turns), make([]float64, turns)
	for i := range turns {
		costs[i] = cost(run)
		ratios[i] = costs[i] / cost(yardstick)
	}
	slices.Sort(costs)
	slices.Sort(ratios)
	b.ReportMetric(costs[turns/2], "ns/op")
	b.ReportMetric(ratios[turns/2], "x-add")
}
