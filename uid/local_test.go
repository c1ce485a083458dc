package uid_test

import (
	"reflect"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

func nextLocal(t *testing.T, l *uid.Local) uid.ID {
	t.Helper()
	id, err := l.Next()
	require.NoError(t, err)
	return id
}

func TestLocalWastesLittle(t *testing.T) {
	for _, n := range []int64{0, 1, 2, 3, 100, 100_000} {
		synctest.Test(t, func(t *testing.T) {
			g := startCached(t, disposable(1), uid.CachedConfig{Layout: roomy})
			ids := drawLocally(t, g, int(n))
			assert.IsIncreasing(t, ids)
			assert.LessOrEqual(t, g.Stats().Issued, min(2*n, n+8192/4))
		})
	}
}

func TestLocalDropsABlockWhoseTickHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startCached(t, disposable(1), uid.CachedConfig{Layout: roomy})
		local := g.Local()
		for range 3 {
			for range 1000 {
				nextLocal(t, local)
			}
			idle(time.Second)
			take(t, g, 100, uid.Parts{}) // makes it busy again
			before := g.Stats().Issued
			assert.WithinDuration(t, time.Now(), decompose(t, roomy, nextLocal(t, local)).Time, 0)
			assert.EqualValues(t, 2, g.Stats().Issued-before, "blocks start small again")
		}
	})
}

func TestLocalEndsWithItsGenerator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := &fakeLease{span: time.Minute}
		g := startCached(t, grant(lease.grant(1)), uid.CachedConfig{Layout: roomy})
		take(t, g, 100, uid.Parts{}) // makes it busy, so that a handle gets a block
		local := g.Local()
		held := decompose(t, roomy, nextLocal(t, local))
		require.NoError(t, g.Close())
		assert.Equal(t, time.Second, lease.get().used.Sub(held.Time), "the release is above the block")
		for _, l := range []*uid.Local{g.Local(), local, local} { // a call that fails must not revive a block
			_, err := l.Next()
			require.ErrorIs(t, err, uid.ErrClosed)
		}
	})
}

func TestLocalReachesTheLargestID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := uid.Layout{TimeBits: 4, WorkerBits: 56, SeqBits: 3, Epoch: time.Now()}
		local := startCached(t, disposable(1<<56-1), uid.CachedConfig{Layout: l}).Local()
		for range 16*8 - 1 {
			nextLocal(t, local)
		}
		assert.Equal(t, uid.ID(1<<63-1), nextLocal(t, local))
		_, err := local.Next()
		require.ErrorIs(t, err, uid.ErrTimeExhausted)
	})
}

func TestLocalWaitsAtMaxLead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		drawLocally(t, startCached(t, disposable(1), paced(tiny)), 5*8)
		assert.InDelta(t, 4, time.Since(began).Seconds(), 0.002)
	})
}

func TestCopiedLocalRepeatsNothing(t *testing.T) {
	g := startCached(t, disposable(1), uid.CachedConfig{ScheduleInterval: -1}) // so it is never quiet
	original := g.Local()
	first := nextLocal(t, original)
	var duplicate uid.Local
	reflect.ValueOf(&duplicate).Elem().Set(reflect.ValueOf(original).Elem()) // go vet refuses a plain copy
	assert.Greater(t, nextLocal(t, &duplicate), first+1, "it shares no block, so another goroutine may have it")
	assert.Greater(t, nextLocal(t, original), first)

	_, err := new(uid.Local).Next()
	assert.ErrorIs(t, err, uid.ErrInvalidConfig)
}

func TestFailedCallsEarnALocalNoLargerBlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startCached(t, disposable(1), uid.CachedConfig{Layout: roomy, MaxLead: time.Millisecond, ScheduleInterval: -1})
		require.ErrorIs(t, g.Fill(t.Context(), make([]uid.ID, 1<<20)), uid.ErrMaxLead)
		local := g.Local()
		for range 12 {
			_, err := local.Next()
			require.ErrorIs(t, err, uid.ErrMaxLead)
		}
		idle(time.Second)
		next(t, g) // refills the ring
		before := g.Stats().Issued
		nextLocal(t, local)
		assert.EqualValues(t, 2, g.Stats().Issued-before)
	})
}

func TestLocalIsCheap(t *testing.T) {
	assert.Greater(t, unsafe.Sizeof(uid.Local{}), uintptr(112), "the allocator then gives it 128 aligned bytes")
	local := startCached(t, disposable(1), uid.CachedConfig{Layout: uid.Wide()}).Local()
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		for range 100_000 {
			if _, err := local.Next(); err != nil {
				t.Error(err)
			}
		}
	}))
}
