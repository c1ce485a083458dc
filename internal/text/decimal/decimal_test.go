package decimal

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

var formats = []Format{{}, {After: "\n"}, {`"`, `",`}, {`{"id":"`, "\"}\n"}}

func checkAgainstStrconv(t *testing.T, f Format, r Run) {
	t.Helper()
	const kept = "kept"
	want := []byte(kept)
	for i := range r.Count {
		want = append(strconv.AppendInt(append(want, f.Before...), r.First+i, 10), f.After...)
	}
	require.True(t, string(want) == string(f.Append([]byte(kept), r)), "%q, %+v", f, r)
	require.EqualValues(t, len(want)-len(kept), f.Len(r), "%q, %+v", f, r)
}

func TestAppendAtTheEdges(t *testing.T) {
	for _, f := range formats {
		checkAgainstStrconv(t, f, Run{5, 0})
		checkAgainstStrconv(t, f, Run{0, 2*block + 1})
		checkAgainstStrconv(t, f, Run{math.MaxInt64 - block, block + 1})
		for digits := 1; digits < maxDigits; digits++ {
			for count := range int64(6) {
				checkAgainstStrconv(t, f, Run{int64(math.Pow10(digits)) - 3, count})
			}
		}
	}
}

func TestAppendAgreesWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		count := random.Int64N(1 << random.IntN(16))
		first := random.Int64N(math.MaxInt64-count) >> random.IntN(63)
		if random.IntN(2) == 0 { // end near a carry through many digits
			power := int64(math.Pow10(random.IntN(maxDigits)))
			first = max(first/power*power-random.Int64N(count+2), 0)
		}
		checkAgainstStrconv(t, formats[random.IntN(len(formats))], Run{first, count})
	}
}

func TestAppendRuns(t *testing.T) {
	runs := AppendRuns(nil, []int64{1, 2, 3, 7})
	runs = AppendRuns(runs, []int64{})
	runs = AppendRuns(runs, []int64{8, 9, 20, 11, math.MaxInt64})
	require.Equal(t, []Run{{1, 3}, {7, 3}, {20, 1}, {11, 1}, {math.MaxInt64, 1}}, runs)
}

func TestAppendDoesNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 1<<20)
	require.Zero(t, testing.AllocsPerRun(10, func() { formats[3].Append(buf, Run{1 << 60, 25_000}) }))
}

func BenchmarkAppend(b *testing.B) {
	const count = 3000
	var text []byte
	for r := (Run{1 << 59, count}); b.Loop(); r.First += count {
		text = formats[1].Append(text[:0], r)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/count, "ns/number")
}
