package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

// BenchmarkPause times single calls with a pause before each, as most services make them.
//
// The contenders take turns, so that all meet the same load on the machine. One of them is an
// empty call, whose time is that of the measuring, and is taken off the others'. A pause spins,
// since a sleep would last a millisecond. The figure is the mean, because a cached generator's
// calls differ in cost, without the slowest hundredth, in which the thread lost its core.
func BenchmarkPause(b *testing.B) {
	for _, pause := range []time.Duration{time.Microsecond, 50 * time.Microsecond, 1500 * time.Microsecond} {
		b.Run("of="+pause.String(), func(b *testing.B) {
			names := []string{"empty", "milli", "bwmarrin", "sonyflake"}
			loops := []loop{func(int) error { return nil }, cachedLoop(openStore(b, uid.Milli())), openBwmarrin(b, 10, 12), openSonyflake(b)}
			timings := make([][]time.Duration, len(loops))
			for range 10 {
				for i, run := range loops {
					timings[i] = append(timings[i], timeCalls(b, run, pause)...)
				}
			}
			b.ReportMetric(0, "ns/op")
			for i := 1; i < len(names); i++ {
				b.ReportMetric(usualMean(timings[i])-usualMean(timings[0]), names[i]+"-ns")
			}
		})
	}
}

// timeCalls makes calls for some tens of milliseconds, and returns how long each took.
func timeCalls(b *testing.B, run loop, pause time.Duration) []time.Duration {
	span := max(20*time.Millisecond, 50*pause)
	timings := make([]time.Duration, 0, span/pause+1)
	for origin, ended := time.Now(), time.Duration(0); ended < span; {
		began := time.Since(origin)
		for began < ended+pause {
			began = time.Since(origin)
		}
		err := run(1)
		ended = time.Since(origin)
		require.NoError(b, err)
		timings = append(timings, ended-began)
	}
	return timings
}

func usualMean(timings []time.Duration) float64 {
	usual := slices.Sorted(slices.Values(timings))[:len(timings)*99/100]
	var sum time.Duration
	for _, d := range usual {
		sum += d
	}
	return float64(sum) / float64(len(usual))
}
