package uid_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

func TestBadConfigSpendsNoWorkerID(t *testing.T) {
	spend := worker.AssignerFunc(func(context.Context, worker.Request) (worker.Grant, error) {
		t.Error("a worker ID was spent")
		return worker.Grant{}, nil
	})
	month := time.Now().AddDate(0, 0, -30).Truncate(time.Second)
	for _, tt := range []struct {
		cfg        uid.CachedConfig
		cachedOnly bool
		is         error
		says       string
	}{
		{uid.CachedConfig{Layout: uid.Baidu()}, false, uid.ErrTimeExhausted, "2024-11-20"},
		{uid.CachedConfig{Layout: uid.Layout{TimeBits: 20, WorkerBits: 1, SeqBits: 1, Epoch: month}}, false, uid.ErrTimeExhausted, "its end is"},
		{uid.CachedConfig{Now: func() time.Time { return epoch }}, false, uid.ErrInvalidConfig, "want an epoch in the past"},
		{uid.CachedConfig{Layout: uid.Layout{Tick: time.Second}}, false, uid.ErrInvalidConfig, "TimeBits is 0; want 1 to 61"},
		{uid.CachedConfig{MaxWait: -time.Second}, false, uid.ErrInvalidConfig, "MaxWait is -1s"},
		{uid.CachedConfig{MaxClockJump: 24}, false, uid.ErrInvalidConfig, "MaxClockJump is 24ns"},
		{uid.CachedConfig{After: -1}, false, uid.ErrInvalidConfig, "After is -1"},
		{uid.CachedConfig{After: 1<<63 - 1<<33}, false, uid.ErrInvalidConfig, "has no later tick"},
		{uid.CachedConfig{Layout: uid.Mini(), After: 1 << 60}, false, uid.ErrInvalidConfig, "uidgen plan --above"},
		{uid.CachedConfig{After: 1<<63 - 1<<34, MaxLead: time.Hour}, false, worker.ErrExhausted, "IDs above After begin at 2059"},
		{uid.CachedConfig{BoostPower: 17}, true, uid.ErrInvalidConfig, "BoostPower is 17; want 1 to 16"},
		{uid.CachedConfig{Layout: layout(t, "1/1/61@2025-01-01T00:00:00Z")}, true, uid.ErrInvalidConfig, "BoostPower is 3; want 1 to 1"},
		{uid.CachedConfig{PaddingFactor: 100}, true, uid.ErrInvalidConfig, "PaddingFactor is 100; want 1 to 99"},
		{uid.CachedConfig{ScheduleInterval: 60}, true, uid.ErrInvalidConfig, "ScheduleInterval is 60ns"},
		{uid.CachedConfig{MaxLead: -1}, true, uid.ErrInvalidConfig, "MaxLead is -1ns"},
	} {
		for _, k := range []kind{cachedKind, defaultKind} {
			if k == cachedKind || !tt.cachedOnly {
				_, err := k.open(t.Context(), spend, tt.cfg)
				require.ErrorIs(t, err, tt.is)
				assert.ErrorContains(t, err, tt.says)
			}
		}
	}
	_, err := uid.NewCached(t.Context(), nil, uid.CachedConfig{})
	assert.ErrorIs(t, err, uid.ErrInvalidConfig)
}

func TestBadGrantsAreRefusedAndReleased(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		open := func(g worker.Grant) error {
			_, err := k.open(t.Context(), grant(g), uid.CachedConfig{Layout: tiny})
			return err
		}
		require.ErrorContains(t, open(worker.Grant{ID: -1, Disposable: true}), "want 0 to 7")
		err := open(worker.Grant{ID: 8, Disposable: true})
		require.ErrorIs(t, err, worker.ErrExhausted)
		require.ErrorContains(t, err, "leases")

		for _, g := range []worker.Grant{{ID: 8}, {Disposable: true}, {RenewEvery: -1}} {
			lease := new(fakeLease)
			g.Lease = lease
			require.ErrorIs(t, open(g), uid.ErrInvalidConfig)
			assert.True(t, lease.get().released)
		}
	})
}

func TestRequestIsTheSameInEveryZone(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var ids []uid.ID
		for _, zone := range []*time.Location{time.UTC, time.FixedZone("CST", 8*60*60)} {
			l := tiny
			l.Epoch = epoch.In(zone)
			a := worker.AssignerFunc(func(_ context.Context, req worker.Request) (worker.Grant, error) {
				assert.Equal(t, "34/3/3/1s@1999-01-01T00:00:00Z", req.Layout)
				assert.EqualValues(t, 7, req.MaxID)
				return worker.Grant{ID: 5, Disposable: true}, nil
			})
			g := k.start(t, a, uid.CachedConfig{Layout: l, Now: func() time.Time { return time.Now().In(zone) }})
			ids = append(ids, next(t, g).ID)
		}
		const want = 365*24*60*60<<6 | 5<<3
		assert.Equal(t, []uid.ID{want, want}, ids)
	})
}

func TestNeverZero(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		l := tiny
		l.Epoch = time.Now()
		assert.Equal(t, uid.ID(1), next(t, k.start(t, disposable(0), uid.CachedConfig{Layout: l})).ID)
	})
}

// The first tick leaves the ring unused, and the clock then returns to it.
func TestNeverZeroAfterAJump(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock skew
		l := tiny
		l.Epoch = time.Now()
		g := startCached(t, disposable(0), uid.CachedConfig{Layout: l, Now: clock.now, ScheduleInterval: time.Second})
		for _, step := range []time.Duration{time.Hour, -time.Hour - 2*time.Second} {
			clock.step(step)
			idle(time.Second)
		}
		assert.Equal(t, uid.ID(1<<6), next(t, g).ID)
	})
}

func TestCloseDiscardsTheRestOfTheTick(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, disposable(1), uid.CachedConfig{Layout: roomy})
		next(t, g)
		require.NoError(t, g.Close())
		_, err := g.Next()
		assert.ErrorIs(t, err, uid.ErrClosed)
	})
}

func TestTimeRunsOut(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		// All 63 bits, so that one tick too many would be negative.
		l := uid.Layout{TimeBits: 4, WorkerBits: 56, SeqBits: 3, Epoch: time.Now()}
		cfg := uid.CachedConfig{Layout: l, RejectedTake: func(uid.Rejection) error { panic("the end skips the handler") }}
		busy, quiet := k.start(t, disposable(1<<56-1), cfg), k.start(t, disposable(1), cfg)

		assert.Equal(t, uid.ID(1<<63-1), take(t, busy, 16*8, uid.Parts{}).ID)
		_, err := busy.Next()
		require.ErrorIs(t, err, uid.ErrTimeExhausted)

		idle(time.Until(l.End()))
		require.ErrorIs(t, quiet.Fill(t.Context(), make([]uid.ID, 1)), uid.ErrTimeExhausted)
		assert.Zero(t, quiet.Stats().Remaining)
	})
}

func TestClockStepsBack(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var clock skew
		g := k.start(t, disposable(1), uid.CachedConfig{Layout: tiny, Now: clock.now})
		last := take(t, g, 2, uid.Parts{})
		for _, step := range []time.Duration{-time.Second, time.Second, -time.Second} {
			clock.step(step)
			last = take(t, g, 70, last)
		}
		assert.Positive(t, g.Stats().ClockBackwards)
	})
}

func TestQuietNodesFillAllShards(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, disposable(1), uid.CachedConfig{Layout: roomy})
		var byTick, byStart [16]int
		for range 1600 {
			p := next(t, g)
			require.WithinDuration(t, time.Now(), p.Time, 0)
			require.Less(t, p.Sequence, int64(1024))
			byTick[p.ID%16]++

			brief := k.start(t, disposable(2), uid.CachedConfig{Layout: roomy})
			byStart[next(t, brief).ID%16]++
			require.NoError(t, brief.Close())
			idle(time.Second)
		}
		for shard := range 16 {
			assert.InDelta(t, 100, byTick[shard], 65)
			assert.InDelta(t, 100, byStart[shard], 65)
		}
	})
}

func TestQuietNodesSpreadOverAnEighthOfATick(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		l := uid.Layout{TimeBits: 30, WorkerBits: 10, SeqBits: 23, Epoch: epoch}
		g := k.start(t, disposable(1), uid.CachedConfig{Layout: l})
		var sixteenths [16]int
		for range 200 {
			sixteenths[next(t, g).Sequence>>(l.SeqBits-4)]++
			idle(time.Second)
		}
		assert.InDelta(t, 100, sixteenths[0], 50)
		assert.Equal(t, 200, sixteenths[0]+sixteenths[1])
	})
}

// Whatever came before, a caller can have what Stats promises without waiting, and then
// gets more when it says.
func TestAvailable(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, interval := range []time.Duration{0, -1} {
			l := uid.Layout{TimeBits: 34, WorkerBits: 3, SeqBits: 6, Epoch: epoch}
			cfg := uid.CachedConfig{Layout: l, MaxLead: 2500 * time.Millisecond, RejectedTake: uid.WaitAtMaxLead, ScheduleInterval: interval}
			g := k.start(t, grant((&fakeLease{start: time.Now().Add(2 * time.Second), span: time.Hour}).grant(1)), cfg)
			for range 200 {
				s, began := g.Stats(), time.Now()
				require.NoError(t, g.Fill(t.Context(), make([]uid.ID, s.Available)))
				require.Zero(t, time.Since(began))
				if rng.IntN(2) == 0 {
					require.NoError(t, g.Fill(t.Context(), make([]uid.ID, s.MorePerTick)))
					require.Equal(t, s.MoreIn, time.Since(began))
				}
				idle(time.Duration(rng.IntN(4000)) * time.Millisecond)
				take(t, g, rng.IntN(3), uid.Parts{})
			}
		}
	})
	uncapped := startCached(t, disposable(1), uid.CachedConfig{Layout: tiny}).Stats()
	assert.Zero(t, uncapped.MoreIn)
	assert.InEpsilon(t, 8*(tiny.End().Unix()-time.Now().Unix()), uncapped.Available, 0.001)
}

func TestFill(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		ctx, cancel := context.WithCancel(t.Context())
		g, err := k.open(ctx, disposable(3), uid.CachedConfig{Layout: tiny})
		require.NoError(t, err)
		cancel() // it bounds only the start-up

		ids := make([]uid.ID, 10_000) // far more than the ring's 64
		require.NoError(t, g.Fill(t.Context(), nil))
		require.NoError(t, g.Fill(t.Context(), ids))
		assert.IsIncreasing(t, ids)
		take(t, g, 10_000, uid.Parts{ID: ids[len(ids)-1]})
		assert.EqualValues(t, 20_000, g.Stats().Issued)
		require.ErrorIs(t, g.Fill(ctx, ids), context.Canceled)

		require.NoError(t, g.Close())
		require.NoError(t, g.Close())
		_, err = g.Next()
		require.ErrorIs(t, err, uid.ErrClosed)
		require.ErrorIs(t, g.Fill(t.Context(), ids), uid.ErrClosed)
	})
}

func TestWaitersAreWoken(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		g := k.start(t, disposable(1), uid.CachedConfig{
			Layout: tiny, MaxLead: time.Millisecond, RejectedTake: func(uid.Rejection) error { return nil },
		})
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, g.Fill(ctx, make([]uid.ID, 100)), context.DeadlineExceeded)

		time.AfterFunc(150*time.Millisecond, func() { assert.NoError(t, g.Close()) })
		_, err := g.Next()
		require.ErrorIs(t, err, uid.ErrClosed)
		assert.Equal(t, 300*time.Millisecond, time.Since(began))
	})
}

func TestWarnings(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var log logBuffer
		l := tiny
		l.TimeBits, l.Epoch = 25, time.Now() // 388 days
		cfg := uid.CachedConfig{Layout: l, Logger: log.logger(), ScheduleInterval: time.Hour}
		g := k.start(t, disposable(5), cfg)
		next(t, g)
		assert.Zero(t, log.count("WARN"))

		require.NoError(t, k.start(t, disposable(6), cfg).Close())
		assert.Equal(t, 1, log.count("80% of the layout's worker IDs"))

		idle(23*24*time.Hour + 12*time.Hour)
		take(t, g, 100, uid.Parts{})
		synctest.Wait()
		assert.Equal(t, 1, log.count("ends within a year"))
	})
}

func TestIDsAreAboveAfter(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		for _, ahead := range []time.Duration{-time.Hour, 0, 2 * time.Second} {
			began := time.Now()
			after, err := tiny.Compose(uid.Parts{Time: began.Add(ahead), Worker: 7, Sequence: 7})
			require.NoError(t, err)
			cfg := uid.CachedConfig{Layout: tiny, After: after, MaxLead: time.Second}
			for _, a := range []worker.Assigner{disposable(0), grant((&fakeLease{span: time.Minute}).grant(0))} {
				p := next(t, k.start(t, a, cfg))
				assert.Greater(t, p.ID, after)
				assert.Equal(t, max(ahead+time.Second, 0), p.Time.Sub(began))
				assert.LessOrEqual(t, time.Until(p.Time), time.Second)
			}
		}
	})
}

func TestAfterCountsAsLead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		after, err := tiny.Compose(uid.Parts{Time: time.Now().Add(time.Hour)})
		require.NoError(t, err)
		lease := new(fakeLease)
		var log logBuffer
		g := startCached(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny, After: after, MaxLead: 2 * time.Hour, Logger: log.logger()})
		assert.True(t, next(t, g).Time.Before(lease.get().until))
		assert.Equal(t, time.Hour+time.Second, g.Stats().Lead)
		assert.Equal(t, []int{1, 0}, []int{log.count("check After and the layout"), log.count("if load is the cause")})
	})
}
