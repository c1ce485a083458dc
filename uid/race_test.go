package uid_test

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

// hammer draws from g until it has n IDs or g is closed. It checks order across
// goroutines, uniqueness and the worker ID, and returns the IDs sorted. Beside those
// goroutines run as many as handles says, each with a Local of a cached generator.
func hammer(t *testing.T, g generator, goroutines, handles, n int) []uid.ID {
	t.Helper()
	var returned atomic.Int64 // an ID that some call has returned
	var wg sync.WaitGroup
	got, shards := make([][]uid.ID, goroutines+handles), min(3, 1<<(g.Layout().SeqBits-1))
	if cached, ok := g.(*uid.CachedGenerator); ok {
		for i := range handles {
			wg.Go(func() { got[goroutines+i] = drawLocally(t, cached, n/goroutines) })
		}
	}
	for i := range goroutines {
		wg.Go(func() {
			for buf := make([]uid.ID, 7); len(got[i]) < n/goroutines; {
				previous, ids := uid.ID(returned.Load()), buf
				var err error
				switch shard := len(got[i]) % shards; {
				case i%4 == 3:
					err = g.Fill(t.Context(), ids)
				case i%8 == 2:
					ids = buf[:1]
					if ids[0], err = g.NextInShard(t.Context(), shard, shards); err == nil && int(ids[0]%uid.ID(shards)) != shard {
						t.Errorf("%d is not in shard %d of %d", ids[0], shard, shards)
					}
				default:
					ids = buf[:1]
					ids[0], err = g.Next()
				}
				if err != nil {
					assert.ErrorIs(t, err, uid.ErrClosed)
					return
				}
				if ids[0] <= previous || !slices.IsSorted(ids) {
					t.Errorf("got %v after %d was returned", ids, previous)
					return
				}
				got[i] = append(got[i], ids...)
				returned.Store(int64(ids[len(ids)-1]))
			}
		})
	}
	wg.Wait()
	all := slices.Concat(got...)
	slices.Sort(all)
	total := len(all)
	require.Zero(t, total-len(slices.Compact(all)), "duplicates among %d IDs", total)

	// An ID that left its run would be another worker's.
	s, seqBits := g.Stats(), g.Layout().SeqBits
	require.Equal(t, -1, slices.IndexFunc(all, func(id uid.ID) bool { return int64(id)>>seqBits&s.MaxWorker != s.Worker }))
	return all
}

// drawLocally takes n IDs through a handle, or fewer if g is closed.
func drawLocally(t *testing.T, g *uid.CachedGenerator, n int) (ids []uid.ID) {
	for local := g.Local(); len(ids) < n; {
		id, err := local.Next()
		if err != nil {
			assert.ErrorIs(t, err, uid.ErrClosed)
			break
		}
		ids = append(ids, id)
	}
	assert.True(t, slices.IsSorted(ids), "a handle's IDs rise")
	return ids
}

func TestMillions(t *testing.T) {
	want := testsize.Pick(200_000, 7_000_000)
	for _, k := range []kind{defaultKind, cachedKind} {
		for _, goroutines := range []int{1, 8} {
			t.Run(fmt.Sprintf("%s/goroutines=%d", k, goroutines), func(t *testing.T) {
				cfg := uid.CachedConfig{Layout: map[kind]uid.Layout{defaultKind: uid.Wide(), cachedKind: uid.Standard()}[k]}
				g := k.start(t, disposable(1), cfg)
				n := len(hammer(t, g, goroutines, 0, want))
				assert.GreaterOrEqual(t, n, want)
				if goroutines == 1 { // among more, one drops IDs for its shard
					assert.EqualValues(t, n, g.Stats().Issued)
				}
			})
		}
	}
}

// smallest has two slots of two IDs, and a clock that makes them stale.
func smallest() uid.CachedConfig {
	var reads atomic.Int64
	return uid.CachedConfig{
		Layout:     uid.Layout{TimeBits: 41, WorkerBits: 1, SeqBits: 1, Epoch: epoch, Tick: time.Millisecond},
		BoostPower: 1, ScheduleInterval: time.Millisecond,
		Now: func() time.Time { return epoch.Add(time.Duration(reads.Add(1)/64) * 200 * time.Millisecond) },
	}
}

func TestSmallestRing(t *testing.T) {
	for _, procs := range []int{1, 2, 8} {
		t.Run(fmt.Sprintf("procs=%d", procs), func(t *testing.T) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
			want := testsize.Pick(64_000, 1_000_000)
			assert.GreaterOrEqual(t, len(hammer(t, cachedKind.start(t, disposable(1), smallest()), 32, 4, want)), want)
		})
	}
}

// The clock jumps and returns all the time, so the ring is rewound under its takers.
func TestRaceWithClockJumps(t *testing.T) {
	for _, seqBits := range []int{1, 5} {
		var reads atomic.Int64
		cfg := smallest()
		cfg.Layout.SeqBits = seqBits
		cfg.Now = func() time.Time {
			n := reads.Add(1)
			return epoch.Add(time.Duration(n%2*n) * time.Second)
		}
		lease := &fakeLease{span: time.Hour}
		g := cachedKind.start(t, grant(lease.grant(1)), cfg)
		want := testsize.Pick(40_000, 400_000)
		assert.GreaterOrEqual(t, len(hammer(t, g, 8, 2, want)), want)
		assert.Positive(t, g.Stats().ClockBackwards)
	}
}

// Callers want more than the layout's rate, so most IDs pass through the queue.
func TestRaceOfWaiters(t *testing.T) {
	for _, k := range []kind{defaultKind, cachedKind} {
		g := k.start(t, grant((&fakeLease{span: time.Minute}).grant(1)), uid.CachedConfig{
			Layout:  uid.Layout{TimeBits: 41, WorkerBits: 3, SeqBits: 6, Epoch: epoch, Tick: time.Millisecond},
			MaxLead: time.Millisecond, RejectedTake: uid.WaitAtMaxLead, MaxWait: time.Minute,
		})
		want := testsize.Pick(6400, 32_000)
		assert.GreaterOrEqual(t, len(hammer(t, g, 32, 8, want)), want)
	}
}

// With pauses between bursts, it keeps going from direct IDs to the ring and back.
func TestRaceBetweenQuietAndBusy(t *testing.T) {
	g := cachedKind.start(t, grant((&fakeLease{span: time.Minute}).grant(1)), uid.CachedConfig{Layout: uid.Milli()})
	var all []uid.ID
	for round := range testsize.Pick(100, 500) {
		time.Sleep(time.Millisecond)
		next(t, g)
		all = append(all, hammer(t, g, 2+round%3, round%2, 4+round%50*4)...)
	}
	assert.IsIncreasing(t, all)
}

func TestCloseReleasesAboveEveryID(t *testing.T) {
	for round := range testsize.Pick(40, 200) {
		k, cfg := cachedKind, smallest()
		switch round % 4 {
		case 0:
			k, cfg.Now, cfg.Layout.SeqBits = defaultKind, nil, 12
		case 1:
			cfg.Layout.SeqBits = 8 // so that handles hold blocks
		}
		lease := &fakeLease{span: 20 * time.Millisecond}
		g := k.start(t, grant(lease.grant(1)), cfg)
		time.AfterFunc(time.Duration(round)*10*time.Microsecond, func() { assert.NoError(t, g.Close()) })
		ids := hammer(t, g, 4, 2, 1<<30)
		require.NoError(t, g.Close())
		if s := lease.get(); len(ids) > 0 {
			last := decompose(t, cfg.Layout, ids[len(ids)-1]).Time
			require.True(t, last.Before(s.used) && last.Before(s.until), "last ID at %v; lease %+v", last, s)
		}
	}
}
