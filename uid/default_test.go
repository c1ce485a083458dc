package uid_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

func TestDefaultNeverRunsAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := tiny
		l.Tick = 10 * time.Second // longer than MaxWait, which is no fault of the clock
		g := defaultKind.start(t, disposable(1), uid.CachedConfig{Layout: l})
		began := time.Now()
		for i := range 40 {
			p := next(t, g)
			require.WithinDuration(t, time.Now(), p.Time, 0)
			require.EqualValues(t, i%8, p.Sequence)
		}
		assert.Equal(t, 40*time.Second, time.Since(began))
	})
}

func TestFixedIDSkipsTheCurrentTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fixed, cfg := grant(worker.Grant{ID: 2}), uid.CachedConfig{Layout: tiny}
		var last uid.Parts
		for range 3 {
			began := time.Now()
			last = take(t, defaultKind.start(t, fixed, cfg), 1, last)
			assert.True(t, last.Time.After(began))
		}
		_, err := cachedKind.open(t.Context(), fixed, cfg)
		require.ErrorIs(t, err, uid.ErrInvalidConfig)
		assert.ErrorContains(t, err, "a leased or a disposable one, or NewDefault")
	})
}

func TestFixedIDStartsWhateverTheTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		g := defaultKind.start(t, grant(worker.Grant{ID: 2}), uid.CachedConfig{Layout: tiny, MaxWait: time.Millisecond})
		assert.Equal(t, time.Second, next(t, g).Time.Sub(began))
	})
}

func TestDefaultGivesUpOnAClockFarBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock skew
		g := defaultKind.start(t, disposable(1), uid.CachedConfig{Layout: tiny, Now: clock.now})
		last := take(t, g, 2, uid.Parts{})
		clock.step(-6 * time.Hour)
		began := time.Now()
		last = take(t, g, 6, last) // the rest of the tick
		assert.Equal(t, 6*time.Hour, g.Stats().Lead)
		_, err := g.Next()
		require.ErrorIs(t, err, uid.ErrClockBackwards)
		assert.Zero(t, time.Since(began))

		clock.step(6 * time.Hour)
		take(t, g, 20, last)
	})
}

func TestDefaultGivesUpOnAClockThatStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := time.Now()
		g := defaultKind.start(t, disposable(1), uid.CachedConfig{Layout: tiny, Now: func() time.Time { return stopped }})
		require.ErrorIs(t, g.Fill(t.Context(), make([]uid.ID, 9)), uid.ErrClockBackwards)
		assert.Equal(t, 4*time.Second, time.Since(stopped), "a tick plus MaxWait")
	})
}

func TestDefaultUsesTheTicksItOverslept(t *testing.T) {
	for overshoot, want := range map[time.Duration]time.Duration{
		3 * time.Millisecond: 3 * time.Millisecond,
		time.Second:          time.Second + 3*time.Millisecond, // too stale: skips to the present
	} {
		synctest.Test(t, func(t *testing.T) {
			var clock skew
			l := uid.Layout{TimeBits: 41, WorkerBits: 3, SeqBits: 3, Epoch: epoch, Tick: time.Millisecond}
			g := defaultKind.start(t, disposable(1), uid.CachedConfig{Layout: l, Now: clock.now})
			first := take(t, g, 8, uid.Parts{})
			time.AfterFunc(time.Microsecond, func() { clock.step(overshoot) })
			assert.Equal(t, want, take(t, g, 24, first).Time.Sub(first.Time))
		})
	}
}

func TestDefaultFinishesATickThatEndsUnderIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := uid.Layout{TimeBits: 41, WorkerBits: 3, SeqBits: 3, Epoch: epoch, Tick: time.Millisecond}
		g := defaultKind.start(t, disposable(1), uid.CachedConfig{Layout: l})
		woke := take(t, g, 9, uid.Parts{})
		time.Sleep(time.Millisecond)
		assert.Equal(t, woke.ID+1, next(t, g).ID, "a caller that is flat out loses no IDs")

		time.Sleep(20 * time.Millisecond)
		for range 2 {
			assert.WithinDuration(t, time.Now(), next(t, g).Time, 0, "a quiet one keeps to the clock")
			time.Sleep(time.Millisecond)
		}
	})
}

func TestDefaultLeavesATickAsItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := defaultKind.start(t, disposable(1), uid.CachedConfig{Layout: roomy})
		time.Sleep(time.Second - 300*time.Microsecond)
		for range 10 {
			require.WithinDuration(t, time.Now().Truncate(time.Second), next(t, g).Time, 0)
			time.Sleep(100 * time.Microsecond)
		}
	})
}

func TestDefaultReadsACustomClockForEachID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock skew
		g := defaultKind.start(t, disposable(1), uid.CachedConfig{Layout: roomy, Now: clock.now})
		for range 5 {
			require.WithinDuration(t, clock.now(), next(t, g).Time, 0)
			clock.step(time.Second)
		}
	})
}
