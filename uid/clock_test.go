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

const decade = 10 * 365 * 24 * time.Hour

func TestBriefJumpIsNotBelieved(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var clock skew
		var log logBuffer
		lease := &fakeLease{span: time.Second}
		g := k.start(t, grant(lease.grant(1)), uid.CachedConfig{Layout: tiny, Now: clock.now, MaxClockJump: time.Hour, Logger: log.logger()})
		for jumps := range int64(3) { // together they last more than ten minutes
			for _, step := range []time.Duration{decade, -decade} {
				clock.step(step)
				idle(9 * time.Minute)
				assert.WithinDuration(t, time.Now(), next(t, g).Time, 0)
			}
			s := g.Stats()
			assert.Equal(t, []int64{jumps + 1, 0}, []int64{s.ClockJumps, s.ClockBackwards})
		}
		assert.WithinDuration(t, time.Now(), lease.get().until, 3*time.Second)
		assert.Equal(t, 3, log.count("the clock jumped"))
	})
}

func TestTwoBriefJumpsAroundAnIdleSpellAreNotOne(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var clock skew
		g := k.start(t, disposable(1), uid.CachedConfig{Layout: tiny, Now: clock.now, MaxClockJump: time.Hour, ScheduleInterval: -1})
		for range 2 {
			clock.step(decade)
			g.Stats() // reads the clock
			assert.False(t, next(t, g).Time.After(time.Now()))
			clock.step(-decade)
			idle(11 * time.Minute)
		}
		assert.EqualValues(t, 2, g.Stats().ClockJumps)
	})
}

func TestLastingJumpIsBelieved(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var clock skew
		g := k.start(t, disposable(1), uid.CachedConfig{Layout: tiny, Now: clock.now, MaxClockJump: time.Hour})
		clock.step(time.Hour) // not more than the limit
		idle(time.Second)
		assert.WithinDuration(t, clock.now(), next(t, g).Time, 0)

		clock.step(decade)
		g.Stats() // reads the clock
		idle(10*time.Minute - time.Second)
		assert.Equal(t, decade, clock.now().Sub(next(t, g).Time))
		idle(time.Second)
		assert.WithinDuration(t, clock.now(), next(t, g).Time, 0)
		assert.EqualValues(t, 1, g.Stats().ClockJumps)
	})
}

func TestUndoingAStepBackIsNoJump(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var clock skew
		g := k.start(t, disposable(1), uid.CachedConfig{Layout: tiny, Now: clock.now, MaxClockJump: time.Hour})
		next(t, g)
		for _, step := range []time.Duration{-48 * time.Hour, 48 * time.Hour} {
			clock.step(step)
			idle(2 * time.Second)
			assert.Zero(t, g.Stats().ClockJumps)
		}
		assert.WithinDuration(t, time.Now(), next(t, g).Time, 0)
	})
}

func TestCustomClockIsBelievedUnlessLimited(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		for _, limit := range []time.Duration{0, -1} {
			var clock skew
			g := k.start(t, disposable(1), uid.CachedConfig{Layout: tiny, Now: clock.now, MaxClockJump: limit})
			clock.step(decade)
			idle(time.Second)
			assert.WithinDuration(t, clock.now(), next(t, g).Time, 0)
		}
	})
}

func TestUntakenTicksOfAJumpAreForgotten(t *testing.T) {
	for _, maxLead := range []time.Duration{0, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var clock skew
			lease := &fakeLease{span: time.Minute}
			a := grant(worker.Grant{ID: 1, Lease: lease, RenewEvery: time.Second})
			g := startCached(t, a, uid.CachedConfig{Layout: tiny, Now: clock.now, MaxLead: maxLead})
			last := take(t, g, 3, uid.Parts{})
			clock.step(decade)
			idle(1500 * time.Millisecond)
			clock.step(-decade)
			idle(10*time.Second + 500*time.Millisecond)

			last = take(t, g, 3, last)
			assert.WithinDuration(t, time.Now(), last.Time, 0)
			assert.Less(t, time.Until(lease.get().until), decade+2*time.Minute, "a jump is not forecast as borrowing")
			require.NoError(t, g.Close())
			assert.Equal(t, time.Second, lease.get().used.Sub(last.Time))
		})
	}
}

func TestTakenTicksOfAJumpAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock skew
		g := startCached(t, disposable(1), uid.CachedConfig{Layout: tiny, Now: clock.now, ScheduleInterval: time.Second})
		clock.step(time.Hour)
		idle(time.Second)
		last := next(t, g)
		idle(5 * time.Second) // the schedule leaves a gap, which is then forgotten
		clock.step(-time.Hour)
		idle(time.Second)
		assert.Equal(t, time.Second, take(t, g, 1, last).Time.Sub(last.Time))
	})
}

func TestIDsAreFresh(t *testing.T) {
	for _, tick := range []time.Duration{time.Millisecond, 7 * time.Millisecond, 250 * time.Millisecond, time.Second, 2500 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			idle(3300 * time.Microsecond) // so that the start is not a tick's
			l := uid.Layout{TimeBits: 36, WorkerBits: 3, SeqBits: 13, Epoch: epoch, Tick: tick}
			g := startCached(t, disposable(1), uid.CachedConfig{Layout: l})
			for i := range 2000 {
				idle(tick/3 + 101*time.Microsecond)
				require.Less(t, time.Since(next(t, g).Time), tick)
				if i%10 == 0 {
					take(t, g, 100, uid.Parts{}) // makes it busy
				}
			}
		})
	}
}

// The first Next claims a position of the wrong time before it reads the clock.
func TestAClockThatWasAheadAtTheStartIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock skew
		clock.step(time.Hour)
		g := startCached(t, disposable(1), uid.CachedConfig{Layout: milli, Now: clock.now})
		clock.step(-time.Hour)
		assert.WithinDuration(t, time.Now(), next(t, g).Time, 0)
		assert.EqualValues(t, 1, g.Stats().Issued)
	})
}

func TestGivenScheduleIntervalTopsUpAQuietRing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startCached(t, disposable(1), uid.CachedConfig{Layout: tiny, ScheduleInterval: time.Minute})
		idle(59 * time.Second)
		assert.WithinDuration(t, time.Now(), next(t, g).Time, 0)
		assert.EqualValues(t, 7, g.Stats().Buffered)
		idle(time.Second)
		assert.EqualValues(t, 64, g.Stats().Buffered)
	})
}
