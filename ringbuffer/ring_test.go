package ringbuffer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/testsize"
)

func newRing(t testing.TB, slotBits, runBits int) *Ring {
	t.Helper()
	r, err := New(slotBits, runBits)
	require.NoError(t, err)
	return r
}

func TestNewRefusesBadSizes(t *testing.T) {
	for _, bits := range [][2]int{{0, 3}, {17, 3}, {3, -1}, {3, 60}} {
		_, err := New(bits[0], bits[1])
		assert.ErrorContains(t, err, "; want ", "%v", bits)
	}
}

func TestPutRefusesRunsThatCouldRepeat(t *testing.T) {
	r := newRing(t, 1, 3)
	require.Error(t, r.Put(-8))
	require.NoError(t, r.Put(16))
	for _, first := range []int64{0, 16, 23, math.MaxInt64 - 6} {
		require.ErrorContains(t, r.Put(first), "must lie above 23")
	}
	require.NoError(t, r.Put(24))
	require.ErrorIs(t, r.Put(32), ErrFull)

	r.Skip(8)
	require.NoError(t, r.Put(math.MaxInt64-7))
	got := make([]int64, 20)
	require.Equal(t, 16, TakeInto(r, got))
	assert.Equal(t, int64(math.MaxInt64), got[15])
}

func TestResumeGivesOnlyTheRestOfARun(t *testing.T) {
	for _, last := range []int64{16, 21, 23, 40, 47} {
		r := newRing(t, 1, 3)
		require.NoError(t, r.Put(16))
		r.Take()
		r.Rewind()
		early := r.Claim()
		r.Resume(last&^7, last)
		_, ok := r.Resolve(early)
		assert.False(t, ok)
		assert.Equal(t, []int64{last, 7 - last&7, 1}, []int64{r.Last(), r.Len(), r.Taken()})
		require.Error(t, r.Put(last|7))
		require.NoError(t, r.Put(last|7+1))
		v, _ := r.Take()
		assert.Equal(t, last+1, v)
	}
}

func TestAbandonHidesNoOtherClaim(t *testing.T) {
	r := newRing(t, 1, 3)
	require.NoError(t, r.Put(16))
	r.Abandon(r.Claim())
	assert.Equal(t, []int64{-1, 0}, []int64{r.Last(), r.Taken()})
	v, _ := r.Take()
	r.Abandon(r.Claim())
	assert.GreaterOrEqual(t, r.Last(), v)
}

func TestCursorStopsShortOfWrapping(t *testing.T) {
	r := newRing(t, 1, 3)
	r.cursor.Store(math.MaxInt64 - 9) // as if takers had overshot for centuries
	require.NoError(t, r.Put(100))
	require.ErrorIs(t, r.Put(200), errWornOut)
	got := make([]int64, 9)
	require.Equal(t, 8, TakeInto(r, got))
	assert.Equal(t, []int64{100, 101, 102, 103, 104, 105, 106, 107, 0}, got)
}

func TestHotFieldsHaveTheirOwnLines(t *testing.T) {
	var r Ring
	assert.EqualValues(t, lineSize, unsafe.Sizeof(slot{}))
	assert.GreaterOrEqual(t, unsafe.Offsetof(r.cursor), uintptr(lineSize))
	assert.GreaterOrEqual(t, unsafe.Offsetof(r.slots)-unsafe.Offsetof(r.cursor), uintptr(lineSize))
	assert.GreaterOrEqual(t, unsafe.Offsetof(r.tail)-unsafe.Offsetof(r.runBits), uintptr(lineSize))
}

// TestAgainstQueue compares every operation with a plain slice of values.
func TestAgainstQueue(t *testing.T) {
	for seed := range testsize.Pick[uint64](40, 200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		slots, size := 1+rng.IntN(3), rng.IntN(5)
		r := newRing(t, slots, size)
		var queue []int64
		next, last, taken := int64(0), int64(-1), int64(0)
		pop := func(n int) []int64 {
			out := slices.Clone(queue[:min(n, len(queue))])
			queue, taken = queue[len(out):], taken+int64(len(out))
			if len(out) > 0 {
				last = out[len(out)-1]
			}
			return out
		}
		for range 300 {
			switch n := rng.IntN(24); rng.IntN(10) {
			case 0, 1, 2:
				next += int64(n % 3)
				if len(queue) > 1<<(slots+size)-1<<size {
					require.ErrorIs(t, r.Put(next), ErrFull, "seed %d", seed)
					break
				}
				require.NoError(t, r.Put(next), "seed %d", seed)
				for range 1 << size {
					queue, next = append(queue, next), next+1
				}
			case 3:
				for range n { // often overshoots
					v, ok := r.Take()
					want := pop(1)
					require.True(t, ok == (len(want) == 1) && (!ok || v == want[0]), "seed %d: got %d, %t; want %v", seed, v, ok, want)
				}
			case 4:
				got := make([]int64, n)
				require.True(t, slices.Equal(pop(n), got[:TakeInto(r, got)]), "seed %d", seed)
			case 5:
				r.Skip(int64(n))
				queue = queue[min(n, len(queue)):]
			case 6:
				drop, _ := slices.BinarySearch(queue, next-int64(n))
				require.Equal(t, drop > 0, r.DropBelow(next-int64(n)), "seed %d", seed)
				queue = queue[drop:]
			case 7:
				require.Equal(t, []int64{int64(len(queue)), last, taken}, []int64{r.Len(), r.Last(), r.Taken()}, "seed %d", seed)
			case 8:
				want := pop(min(n, (len(queue)-1)%(1<<size)+1))
				first, count := r.TakeRun(int64(n))
				require.True(t, count == int64(len(want)) && (count == 0 || first == want[0]), "seed %d", seed)
			case 9:
				if n%4 == 0 {
					r.Rewind()
					queue, next = nil, last+1
					require.Error(t, r.Put(last), "seed %d", seed)
				}
			}
		}
	}
}

// TestRace runs takes, batches, drops and rewinds on the smallest ring. Run it without
// -race too, which slows the takers enough to hide a missing check.
func TestRace(t *testing.T) {
	for _, procs := range []int{2, 8} {
		for _, c := range [][2]int{{0, 0}, {2, 0}, {2, 4}} {
			runBits, gap := c[0], int64(c[1])
			t.Run(fmt.Sprintf("procs=%d/runBits=%d/gap=%d", procs, runBits, gap), func(t *testing.T) {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
				race(t, newRing(t, 1, runBits), runBits, gap)
			})
		}
	}
}

// race leaves gap values out after each run, as other workers' IDs lie between a worker's ticks.
func race(t *testing.T, r *Ring, runBits int, gap int64) {
	stride := 1<<runBits + gap
	var (
		stop     atomic.Bool
		returned atomic.Int64 // a value that some take has returned
		filler   sync.Mutex
		next     int64
		fills    int
		wg       sync.WaitGroup
	)
	returned.Store(-1)
	fill := func() {
		if !filler.TryLock() {
			return
		}
		defer filler.Unlock()
		if next>>runBits%64 == 0 {
			r.DropBelow(next - 1)
		}
		if fills++; fills%50 == 0 && !stop.Load() {
			r.Rewind()
			if next = r.Last() + 1; gap > 0 {
				next = (next + stride - 1) / stride * stride
			}
		}
		for n := 0; n < 2 && !stop.Load() && r.Put(next) == nil; n++ {
			next += stride
		}
	}
	got := make([][]int64, 8)
	for i := range got {
		wg.Go(func() {
			for batch := make([]int64, 5); !stop.Load(); {
				previous, n := returned.Load(), 0
				if i%4 == 3 {
					n = TakeInto(r, batch)
				} else if i%4 == 2 {
					first, count := r.TakeRun(3)
					n = int(count)
					countUp(batch[:n], first)
				} else if v, ok := r.Take(); ok {
					batch[0], n = v, 1
				}
				if n == 0 {
					fill()
					continue
				}
				if batch[0] <= previous {
					t.Errorf("took %d after %d was returned", batch[0], previous)
					return
				}
				got[i] = append(got[i], batch[:n]...)
				returned.Store(batch[n-1])
			}
		})
	}
	time.Sleep(testsize.Pick(100*time.Millisecond, 700*time.Millisecond))
	filler.Lock()
	r.Skip(r.Cap())
	last := r.Last()
	time.Sleep(5 * time.Millisecond) // takers run on against the drained ring
	stop.Store(true)
	filler.Unlock()
	wg.Wait()

	all := slices.Concat(got...)
	slices.Sort(all)
	require.NotEmpty(t, all)
	assert.LessOrEqual(t, all[len(all)-1], last, "a value came after the drain")
	assert.EqualValues(t, len(all), r.Taken())
	assert.False(t, slices.ContainsFunc(all, func(v int64) bool { return v%stride >= 1<<runBits }), "a value of no run")
	n := len(all)
	assert.Zero(t, n-len(slices.Compact(all)), "duplicates among %d values", n)
}
