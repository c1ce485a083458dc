package uid_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// A way is one of the calls that give an ID.
type way func(*uid.CachedGenerator) func() (uid.ID, error)

var ways = map[string]way{
	"Next":  func(g *uid.CachedGenerator) func() (uid.ID, error) { return g.Next },
	"Local": func(g *uid.CachedGenerator) func() (uid.ID, error) { return g.Local().Next },
	"NextContext": func(g *uid.CachedGenerator) func() (uid.ID, error) {
		return func() (uid.ID, error) { return g.NextContext(context.Background()) }
	},
	"NextInShard": func(g *uid.CachedGenerator) func() (uid.ID, error) {
		return func() (uid.ID, error) { return g.NextInShard(context.Background(), 1, 3) }
	},
	"Fill": func(g *uid.CachedGenerator) func() (uid.ID, error) {
		return func() (uid.ID, error) {
			ids := make([]uid.ID, 3)
			err := g.Fill(context.Background(), ids)
			return ids[0], err
		}
	},
}

// An opener starts a generator, and returns a function that makes n calls and gives the last one's ID.
type opener func(worker.Assigner, uid.CachedConfig) func(n int) uid.Parts

// forEachWay runs a test in virtual time.
func forEachWay(t *testing.T, test func(t *testing.T, open opener)) {
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, func(a worker.Assigner, cfg uid.CachedConfig) func(int) uid.Parts {
					g := startCached(t, a, cfg)
					call, last := way(g), uid.ID(0)
					return func(n int) uid.Parts {
						for range n {
							id, err := call()
							if err != nil || id <= last {
								t.Fatalf("got %d after %d: %v", id, last, err)
							}
							last = id
						}
						return decompose(t, g.Layout(), last)
					}
				})
			})
		})
	}
}

func TestGeneratorsThatTakeTurnsAreInOrder(t *testing.T) {
	forEachWay(t, func(t *testing.T, open opener) {
		store, rng := leases(t, lease.Setup{Layout: milli}), rand.New(rand.NewPCG(1, 2))
		both := []func(int) uid.Parts{open(store, uid.CachedConfig{}), open(store, uid.CachedConfig{})}
		var last uid.Parts
		for i := range 400 {
			time.Sleep(2*time.Millisecond + time.Duration(rng.IntN(2)*rng.IntN(1e6)))
			first := both[i%2](1)
			require.Greater(t, first.ID, last.ID)
			require.Equal(t, time.Now().Truncate(time.Millisecond).UTC(), first.Time)
			last = both[i%2]([]int{0, 0, 0, 62, 63, 64, 65, 1000}[rng.IntN(8)]) // some turns are bursts
		}
	})
}

// The clock moves on, and no timer has run: that is what a process sees when it thaws.
func TestFirstIDAfterAFreeze(t *testing.T) {
	forEachWay(t, func(t *testing.T, open opener) {
		for _, l := range []uid.Layout{milli, roomy} {
			var clock skew
			calls := open(disposable(1), uid.CachedConfig{Layout: l, Now: clock.now})
			for _, before := range []int{0, 1, 62} {
				calls(before)
				clock.step(2500 * time.Millisecond)
				assert.Less(t, clock.now().Sub(calls(1).Time), cmp.Or(l.Tick, time.Second))
			}
		}
	})
}

func TestFreezeWhileBusyEndsWithTheTimer(t *testing.T) {
	forEachWay(t, func(t *testing.T, open opener) {
		var clock skew
		calls := open(disposable(1), uid.CachedConfig{Layout: milli, Now: clock.now})
		frozen := calls(201).Time
		clock.step(2500 * time.Millisecond)
		assert.Equal(t, frozen, calls(1).Time, "a busy generator reads no clock")
		idle(time.Millisecond)
		assert.WithinDuration(t, clock.now(), calls(1).Time, 0)
	})
}

func TestFreezeWhileBusyLeavesNoMoreOldIDsThanTheBurstTook(t *testing.T) {
	for _, burst := range []int{64, 100, 129, 1000, 3000} {
		synctest.Test(t, func(t *testing.T) {
			var clock skew
			g := startCached(t, disposable(1), uid.CachedConfig{Layout: milli, Now: clock.now})
			frozen, old := take(t, g, burst, uid.Parts{}).Time, 0
			for clock.step(2500 * time.Millisecond); next(t, g).Time.Equal(frozen); {
				old++
			}
			assert.LessOrEqual(t, old, burst)
		})
	}
}

func TestOnlyAQuietTakeAndABusyTimerReadTheClock(t *testing.T) {
	forEachWay(t, func(t *testing.T, open opener) {
		var reads atomic.Int64
		calls := open(disposable(1), uid.CachedConfig{Layout: milli, Now: func() time.Time { reads.Add(1); return time.Now() }})
		for _, burst := range []int{1, 2000, 100_000} { // the last one borrows
			reads.Store(0)
			calls(burst)
			assert.Less(t, reads.Load(), int64(80+burst/1000))
			idle(100 * time.Millisecond)
			reads.Store(0)
			idle(time.Hour)
			assert.Zero(t, reads.Load(), "an idle generator has no timer")
		}
	})
}

func TestSmallStepsOfTheClockCostNothing(t *testing.T) {
	forEachWay(t, func(t *testing.T, open opener) {
		var clock skew
		calls, rng := open(leases(t, lease.Setup{Layout: milli}), uid.CachedConfig{Now: clock.now}), rand.New(rand.NewPCG(3, 4))
		var latest time.Time
		for range 300 {
			idle(time.Duration(rng.IntN(3e6)))
			clock.step(time.Duration(rng.IntN(11)-5) * time.Millisecond)
			if clock.now().After(latest) {
				latest = clock.now()
			}
			began := time.Now()
			p := calls(1 + rng.IntN(3))
			require.Zero(t, time.Since(began))
			require.WithinRange(t, p.Time, clock.now().Add(-time.Millisecond), latest)
		}
	})
}

func TestMilliSustainsItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startCached(t, grant((&fakeLease{span: time.Minute}).grant(1)), uid.CachedConfig{Layout: milli, MaxLead: 10 * time.Millisecond})
		idle(50 * time.Millisecond)
		next(t, g) // leaves the ring empty
		began, ids := time.Now(), make([]uid.ID, 30*8192)
		require.NoError(t, g.Fill(t.Context(), ids))
		for range 30 * 8192 {
			_, _ = g.Next()
		}
		for range 30 * 2 {
			_, _ = g.NextInShard(t.Context(), 5, 4096)
		}
		assert.InDelta(t, 90-10, time.Since(began).Milliseconds(), 1)
	})
}

func TestShortTicksCostNoMoreWrites(t *testing.T) {
	for _, perCall := range []int{0, 1, 100_000} {
		var writes []int
		for _, l := range []uid.Layout{{TimeBits: 32, WorkerBits: 8, SeqBits: 23, Epoch: epoch}, milli} {
			synctest.Test(t, func(t *testing.T) {
				held := &fakeLease{span: 5 * time.Second}
				g, ids := startCached(t, grant(held.grant(1)), uid.CachedConfig{Layout: l}), make([]uid.ID, perCall)
				for range 600 {
					idle(50 * time.Millisecond)
					require.NoError(t, g.Fill(t.Context(), ids))
					if perCall == 1 {
						next(t, g)
					}
				}
				writes = append(writes, held.get().writes)
			})
		}
		assert.LessOrEqual(t, writes[1], writes[0]+1, "%d IDs a call", perCall)
	}
}

// Calls a few ticks apart bypass the ring.
func TestDirectIDsAreCountedScatteredAndReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := &fakeLease{span: time.Minute}
		g := startCached(t, grant(held.grant(1)), uid.CachedConfig{Layout: milli})
		var last uid.Parts
		var shards [16]int
		for range 1600 {
			idle(2 * time.Millisecond)
			last = take(t, g, 1, last)
			shards[last.ID%16]++
		}
		s := g.Stats()
		assert.EqualValues(t, 1600, s.Issued)
		assert.Less(t, s.Refills, int64(10))
		assert.Equal(t, last.ID+1, next(t, g).ID, "the ring goes on where the direct IDs ended")
		for _, n := range shards {
			assert.InDelta(t, 100, n, 45)
		}

		for range 2 {
			idle(2 * time.Millisecond)
			last = take(t, g, 2, last)
		}
		require.NoError(t, g.Close())
		assert.Equal(t, time.Millisecond, held.get().used.Sub(last.Time))
		_, err := g.Next()
		assert.ErrorIs(t, err, uid.ErrClosed)
	})
}

func TestDirectIDsEndWithTheReservation(t *testing.T) {
	for _, fault := range []error{nil, worker.ErrDisplaced} {
		t.Run(fmt.Sprint(fault), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				held := new(fakeLease)
				g := startCached(t, grant(held.grant(1)), uid.CachedConfig{Layout: milli, MaxWait: time.Minute})
				end := held.get().until
				if held.hang(); fault != nil {
					held.failWith(fault)
					end = time.Now().Add(502 * time.Millisecond) // the first renewal
				}
				for {
					idle(time.Millisecond)
					id, err := g.Next()
					if err != nil {
						assert.ErrorIs(t, err, uid.ErrStore)
						return
					}
					require.True(t, decompose(t, milli, id).Time.Before(end))
				}
			})
		})
	}
}
