package uid_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

// paced makes both generators wait for each tick.
func paced(l uid.Layout) uid.CachedConfig {
	return uid.CachedConfig{Layout: l, MaxLead: time.Millisecond, RejectedTake: uid.WaitAtMaxLead}
}

func TestWaitersAreServedInOrderBeforeBatches(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, disposable(1), paced(tiny))
		spent := take(t, g, 8, uid.Parts{})

		var wg sync.WaitGroup
		batch, singles := make([]uid.ID, 4), make([]uid.ID, 20)
		wg.Go(func() { assert.NoError(t, g.Fill(t.Context(), batch)) })
		for i := range singles {
			synctest.Wait()
			wg.Go(func() { singles[i] = next(t, g).ID })
		}
		wg.Wait()
		assert.IsIncreasing(t, append(singles, batch...))
		assert.Equal(t, 3*time.Second, decompose(t, tiny, batch[3]).Time.Sub(spent.Time), "no ID was wasted")
	})
}

func TestBatchesShareATick(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, disposable(1), paced(tiny))
		spent := take(t, g, 8, uid.Parts{})
		var wg sync.WaitGroup
		for range 2 {
			wg.Go(func() {
				ids := make([]uid.ID, 40)
				assert.NoError(t, g.Fill(t.Context(), ids))
				for i, id := range ids {
					assert.EqualValues(t, 1+i/4, decompose(t, tiny, id).Time.Sub(spent.Time).Seconds())
				}
			})
		}
		wg.Wait()
	})
}

func TestNoCallerStarvesBesideALargeFill(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, disposable(1), paced(roomy))
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second+time.Millisecond)
		defer cancel()
		var wg sync.WaitGroup
		var bulk atomic.Int64
		wg.Go(func() {
			for ids := make([]uid.ID, 20_000); g.Fill(ctx, ids) == nil; {
				bulk.Add(int64(len(ids)))
			}
		})
		for range 1000 {
			wg.Go(func() {
				for ctx.Err() == nil {
					began := time.Now()
					if _, err := g.NextContext(ctx); err != nil {
						assert.ErrorIs(t, err, context.DeadlineExceeded)
					}
					assert.LessOrEqual(t, time.Since(began), time.Second)
				}
			})
		}
		wg.Wait()
		assert.GreaterOrEqual(t, bulk.Load(), int64(60_000), "the batch has the rest")
	})
}

func TestCancelledWaiterLeavesTheQueue(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, disposable(1), paced(tiny))
		take(t, g, 8, uid.Parts{})
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		began := time.Now()
		_, err := g.NextContext(ctx)
		require.Equal(t, context.DeadlineExceeded, err)
		assert.Equal(t, 300*time.Millisecond, time.Since(began))

		assert.Zero(t, next(t, g).Sequence, "no ID went to the one that left")
		_, err = g.NextContext(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded, "also with IDs at hand")
		assert.EqualValues(t, 9, g.Stats().Issued)
	})
}

func TestBlockedHandlerDoesNotHoldUpTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		cfg := paced(tiny)
		cfg.RejectedTake = func(uid.Rejection) error {
			if calls.Add(1) == 1 {
				time.Sleep(time.Minute)
			}
			return nil
		}
		g := startCached(t, disposable(1), cfg)
		take(t, g, 8, uid.Parts{})
		var wg sync.WaitGroup
		wg.Go(func() { next(t, g) })
		synctest.Wait()
		began := time.Now()
		next(t, g)
		assert.LessOrEqual(t, time.Since(began), time.Second)
		wg.Wait()
	})
}

func TestKnownOutageFailsFast(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		lease := new(fakeLease) // the first renewal is due after half a second
		g := k.start(t, grant(lease.grant(1)), paced(tiny))
		lease.failWith(errDown)
		failure := func() time.Duration {
			began := time.Now()
			_, err := g.Next()
			require.ErrorIs(t, err, errDown)
			return time.Since(began)
		}
		idle(2 * time.Second)

		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		_, err := g.NextContext(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, err, errDown, "a deadline does not hide the cause")

		assert.Equal(t, time.Second, failure(), "the rest of MaxWait")
		assert.Zero(t, failure())

		// A later outage starts anew.
		lease.failWith(nil)
		idle(1250 * time.Millisecond) // the longest pause between attempts
		next(t, g)
		lease.failWith(errDown)
		idle(2 * time.Second)
		assert.Positive(t, failure())
	})
}

func TestHandlerThatWaitsOutAnOutageDoesNotSpin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := new(fakeLease)
		g := startCached(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny, RejectedTake: func(uid.Rejection) error { return nil }})
		lease.failWith(errDown)
		idle(time.Minute)
		time.AfterFunc(10*time.Second, func() { lease.failWith(nil) })
		next(t, g)
		assert.EqualValues(t, 4, g.Stats().RejectedTakes, "at once, and then every MaxWait")
	})
}

func TestImportKeepsTrueTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := paced(roomy)
		cfg.MaxLead = time.Second
		g := startCached(t, grant((&fakeLease{span: time.Minute}).grant(1)), cfg)
		var done atomic.Bool
		go func() {
			defer done.Store(true)
			assert.NoError(t, g.Fill(t.Context(), make([]uid.ID, 100*8192)))
		}()
		for ; !done.Load(); time.Sleep(70 * time.Millisecond) {
			p := next(t, g)
			require.WithinDuration(t, time.Now(), p.Time, time.Second)
		}
	})
}

func TestALongQueueCostsLittle(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		const callers, span = 5000, 10 * time.Second
		var reads atomic.Int64 // each look at the queue reads the clock
		cfg := paced(tiny)
		cfg.Now = func() time.Time { reads.Add(1); return time.Now() }
		g := k.start(t, disposable(1), cfg)
		var wg sync.WaitGroup
		for range callers {
			wg.Go(func() { _, _ = g.Next() }) // most end with Close
		}
		idle(2 * time.Second)
		before := reads.Load()
		idle(span)
		assert.Less(t, reads.Load()-before, int64(6*callers), "polling would take 100 for each caller")
		assert.EqualValues(t, 13*8, g.Stats().Issued)
		require.NoError(t, g.Close())
		wg.Wait()
	})
}

func TestWaitersNoticeAStepOfTheClock(t *testing.T) {
	for step, want := range map[time.Duration]error{time.Second: nil, -time.Hour: uid.ErrClockBackwards} {
		synctest.Test(t, func(t *testing.T) {
			var clock skew
			g := defaultKind.start(t, disposable(1), uid.CachedConfig{Layout: tiny, Now: clock.now})
			take(t, g, 8, uid.Parts{})
			time.AfterFunc(150*time.Millisecond, func() { clock.step(step) })
			began := time.Now()
			_, err := g.Next()
			require.ErrorIs(t, err, want)
			assert.Equal(t, 200*time.Millisecond, time.Since(began))
		})
	}
}

// Later callers arrive, on another core, while the queue is being served.
func TestLaterCallersDoNotPassALongQueue(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		for range testsize.Pick(1, 12) {
			l := uid.Layout{TimeBits: 34, WorkerBits: 3, SeqBits: 11, Epoch: epoch}
			g, opens := k.start(t, disposable(1), paced(l)), time.Now().Add(time.Second)
			var wg sync.WaitGroup
			for range 5000 {
				wg.Go(func() { _, _ = g.Next() }) // some end with Close
			}
			synctest.Wait()
			for range 200 {
				wg.Go(func() {
					time.Sleep(g.Stats().MoreIn)
					_, err := g.Next()
					assert.ErrorIs(t, err, uid.ErrClosed)
				})
			}
			idle(time.Until(opens))
			require.NoError(t, g.Close())
			wg.Wait()
		}
	})
}

func TestWaitersLearnOfAnOutage(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		lease := new(fakeLease)
		g, began := k.start(t, grant(lease.grant(1)), paced(tiny)), time.Now()
		lease.failWith(errDown)
		lease.with(func(s *leaseState) { s.delay = 900 * time.Millisecond })
		idle(1300 * time.Millisecond) // the renewal that began at 0.5 s has not failed yet
		_, err := g.Next()
		require.ErrorIs(t, err, errDown)
		assert.Equal(t, 3500*time.Millisecond, time.Since(began), "MaxWait after that renewal began")
	})
}
