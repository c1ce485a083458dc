package uid_test

import (
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/ringbuffer"
	"github.com/uidgen/uidgen/uid"
)

func TestRefillStartsBelowPaddingFactor(t *testing.T) {
	for percent, takes := range map[int]int{50: 33, 30: 45, 1: 64, 80: 13} {
		synctest.Test(t, func(t *testing.T) {
			g := cachedKind.start(t, disposable(1), uid.CachedConfig{Layout: tiny, PaddingFactor: percent})
			last := take(t, g, takes-1, uid.Parts{})
			synctest.Wait()
			require.EqualValues(t, 1, g.Stats().Refills, "%d%%", percent)

			take(t, g, 1, last)
			synctest.Wait()
			s := g.Stats()
			assert.Equal(t, []int64{2, 64, int64(64 - takes%8)}, []int64{s.Refills, s.Capacity, s.Buffered}, "%d%%", percent)
		})
	}
}

func TestFullRingCostsNoTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		stopped := time.Now()
		g := cachedKind.start(t, disposable(1), uid.CachedConfig{
			Layout: tiny, ScheduleInterval: time.Second, Now: func() time.Time { return stopped },
			RejectedPut: func(r uid.Rejection) {
				assert.ErrorIs(t, r.Cause, ringbuffer.ErrFull)
				assert.Equal(t, calls.Add(1), r.Stats.RejectedPuts)
			},
		})
		idle(1000 * time.Second)
		assert.EqualValues(t, 1000, calls.Load())
		for i := range 200 {
			p := next(t, g)
			require.EqualValues(t, i, int64(p.Time.Sub(stopped).Seconds())*8+p.Sequence)
		}
	})
}

func TestScheduleKeepsTimeHonest(t *testing.T) {
	for interval, age := range map[time.Duration]time.Duration{0: 0, -1: 3 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			g := cachedKind.start(t, disposable(1), uid.CachedConfig{Layout: tiny, ScheduleInterval: interval})
			idle(3 * time.Hour)
			assert.Equal(t, age, time.Since(next(t, g).Time))
			assert.EqualValues(t, 1, g.Stats().Issued)
		})
	}
}

func TestLeadIsReportedAndLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logBuffer
		l := tiny
		l.TimeBits = 30
		g := cachedKind.start(t, disposable(1), uid.CachedConfig{Layout: l, Logger: log.logger()})
		assert.Zero(t, g.Stats().Lead, "buffered IDs are not issued ones")

		require.NoError(t, g.Fill(t.Context(), make([]uid.ID, 2*60*60*8+1)))
		s := g.Stats()
		assert.Equal(t, 2*time.Hour, s.Lead)
		assert.Equal(t, time.Until(l.End())-2*time.Hour, s.Remaining)
		synctest.Wait()
		assert.Equal(t, 1, log.count("ahead of the clock"))
	})
}

func TestMaxLeadRejects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logBuffer
		g := cachedKind.start(t, disposable(1), uid.CachedConfig{Layout: tiny, MaxLead: 2 * time.Second, Logger: log.logger()})
		last := take(t, g, 3*8, uid.Parts{})
		for range 21 {
			_, err := g.Next()
			require.ErrorIs(t, err, uid.ErrBufferEmpty)
			require.ErrorIs(t, err, uid.ErrMaxLead)
		}
		assert.Equal(t, 1, log.count("no ID to give"))

		idle(time.Second)
		assert.Equal(t, time.Second, take(t, g, 8, last).Time.Sub(last.Time), "failed takes cost no IDs")
		s := g.Stats()
		assert.Equal(t, []int64{32, 21}, []int64{s.Issued, s.RejectedTakes})
	})
}

func TestRejectedTakeDecides(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errEnough := errors.New("enough")
		g := cachedKind.start(t, disposable(1), uid.CachedConfig{
			Layout: tiny, MaxLead: time.Second,
			RejectedTake: func(r uid.Rejection) error {
				assert.ErrorIs(t, r.Cause, uid.ErrMaxLead)
				if r.Stats.RejectedTakes > 3 {
					return errEnough
				}
				return nil
			},
		})
		began := time.Now()
		take(t, g, 5*8, uid.Parts{})
		assert.Equal(t, 3*time.Second, time.Since(began))
		_, err := g.Next()
		assert.Equal(t, errEnough, err)
	})
}

func TestHandlersMayCallStatsAndClose(t *testing.T) {
	for _, fromPut := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			var self atomic.Pointer[uid.CachedGenerator]
			shutDown := func(uid.Rejection) error {
				assert.EqualValues(t, 64, self.Load().Stats().Capacity)
				return self.Load().Close()
			}
			cfg := uid.CachedConfig{Layout: tiny, MaxLead: time.Minute, RejectedTake: shutDown}
			if fromPut {
				cfg.ScheduleInterval = time.Millisecond
				cfg.RejectedPut = func(r uid.Rejection) { assert.NoError(t, shutDown(r)) }
			}
			g, err := uid.NewCached(t.Context(), disposable(1), cfg)
			require.NoError(t, err)
			self.Store(g)
			idle(time.Millisecond)
			require.ErrorIs(t, g.Fill(t.Context(), make([]uid.ID, 1000)), uid.ErrClosed)
			assert.Equal(t, fromPut, g.Stats().Issued == 0)
		})
	}
}

func TestNoScheduleReadsNoClock(t *testing.T) {
	var reads atomic.Int64
	g := cachedKind.start(t, disposable(1), uid.CachedConfig{
		ScheduleInterval: -1,
		Now:              func() time.Time { reads.Add(1); return time.Now() },
	})
	before := reads.Load()
	require.NoError(t, g.Fill(t.Context(), make([]uid.ID, 10_000)))
	take(t, g, 10_000, uid.Parts{})
	assert.Equal(t, before, reads.Load())
}

func TestTakesDoNotAllocate(t *testing.T) {
	for _, k := range []kind{defaultKind, cachedKind} {
		g, ids := k.start(t, disposable(1), uid.CachedConfig{Layout: uid.Wide()}), make([]uid.ID, 1024)
		assert.Zero(t, testing.AllocsPerRun(1000, func() {
			_, err := g.Next()
			_, ctxErr := g.NextContext(t.Context())
			_, shardErr := g.NextInShard(t.Context(), 3, 16)
			if err != nil || ctxErr != nil || shardErr != nil || g.Fill(t.Context(), ids) != nil {
				t.Error("no IDs")
			}
		}), k)
	}
}

func TestMemoryDoesNotGrowWithSeqBits(t *testing.T) {
	const n = 100
	for _, l := range []uid.Layout{uid.Standard(), uid.Wide()} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range n {
			cachedKind.start(t, disposable(1), uid.CachedConfig{Layout: l})
		}
		runtime.ReadMemStats(&after)
		assert.Less(t, (after.TotalAlloc-before.TotalAlloc)/n, uint64(16<<10))
	}
}
