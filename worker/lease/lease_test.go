package lease_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestClaim(t *testing.T) {
	inBubble(t, "starts at the reservation of a silent holder", func(t *testing.T) {
		s := newStage(t, 1)
		until := reserve(t, s.take(t), in(time.Hour))
		time.Sleep(ttl)
		assert.Equal(t, until, s.take(t).Start())
		assert.Equal(t, until, s.reserved(0))
	})
	inBubble(t, "writes again when it finds its own unacknowledged write", func(t *testing.T) {
		s, first := newStage(t, 1), ""
		s.then(func(_ context.Context, w write) (string, error) {
			first, _ = w()
			return "", errDown
		})
		assert.Zero(t, assign(t, s.assigner(t)).ID)
		assert.NotEqual(t, first, s.get(0).Version)
	})
	inBubble(t, "keeps its ID when its first write overtakes the second", func(t *testing.T) {
		s := newStage(t, 1)
		var late write
		s.then(holdWrite(&late), func(_ context.Context, w write) (string, error) {
			_, _ = late()
			return w()
		})
		assert.Zero(t, assign(t, s.assigner(t)).ID)
	})
	inBubble(t, "leaves a record that another took meanwhile", func(t *testing.T) {
		s := newStage(t, 2)
		s.then(func(context.Context, write) (string, error) {
			s.put(t, 0, "OTHER", 0)
			return "", errDown
		})
		assert.NotZero(t, assign(t, s.assigner(t)).ID)
		assert.Equal(t, "OTHER", s.get(0).Token)
	})
	inBubble(t, "passes over a record that is locked, but not over all", func(t *testing.T) {
		locked := func(ctx context.Context, _ write) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}
		s := newStage(t, 2)
		s.then(locked)
		a := s.assigner(t)
		assert.NotZero(t, assign(t, a).ID)

		s.setUp(t, 0, 8)
		s.then(locked, locked, locked, locked)
		began := time.Now()
		_, err := a.Assign(t.Context(), request)
		assert.ErrorContains(t, err, "may be locked")
		assert.Less(t, time.Since(began), 20*time.Second)
	})
	inBubble(t, "does not start below a renewal that it had not seen", func(t *testing.T) {
		s := newStage(t, 1)
		old := s.take(t)
		time.Sleep(ttl)
		s.then(func(_ context.Context, w write) (string, error) {
			reserve(t, old, in(time.Hour))
			return w()
		})
		_, err := s.assigner(t).Assign(t.Context(), request)
		assert.ErrorIs(t, err, worker.ErrExhausted)
	})
}

func TestReserve(t *testing.T) {
	inBubble(t, "is one write that covers the need and the TTL", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		lists, swaps := s.lists.Load(), s.swaps.Load()
		for range 3 {
			time.Sleep(time.Second)
			assert.Equal(t, in(ttl+time.Millisecond), reserve(t, l, in(time.Nanosecond)))
		}
		assert.Equal(t, in(ttl+time.Millisecond), s.reserved(0))
		assert.Equal(t, [2]int64{lists, swaps + 3}, [2]int64{s.lists.Load(), s.swaps.Load()})
	})
	inBubble(t, "never lowers the reservation", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		until := reserve(t, l, in(time.Hour))
		assert.Equal(t, until, reserve(t, l, in(0)))
		assert.Equal(t, until, s.reserved(0))
	})
	inBubble(t, "gives up a record whose reservation a copy of the process has raised", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		reserve(t, l, in(0))
		time.Sleep(ttl / 3)
		s.put(t, 0, s.get(0).Token, ttl) // just what this one will ask for
		theirs := s.get(0)
		_, err := l.Reserve(t.Context(), in(0))
		require.ErrorIs(t, err, worker.ErrLeaseLost)
		assert.ErrorContains(t, err, "never asked for")
		require.NoError(t, l.Release(t.Context(), in(0)))
		assert.Equal(t, theirs, s.get(0))
	})
	inBubble(t, "grants nothing without an acknowledgement, and goes on after a late write", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		var late write
		s.then(holdWrite(&late))
		until, err := l.Reserve(t.Context(), in(time.Hour))
		require.ErrorIs(t, err, errDown)
		assert.Zero(t, until)
		_, err = late()
		require.NoError(t, err)
		assert.Equal(t, in(time.Hour+ttl), reserve(t, l, in(0)))
	})
	inBubble(t, "does not believe an answer that came after the deadline", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		s.then(func(ctx context.Context, w write) (string, error) {
			<-ctx.Done()
			return w()
		})
		_, err := l.Reserve(t.Context(), in(0))
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
	inBubble(t, "keeps an expired lease that nobody took", func(t *testing.T) {
		l := newStage(t, 1).take(t)
		time.Sleep(10 * ttl)
		reserve(t, l, in(0))
	})
	inBubble(t, "fails once another holder has the ID", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		time.Sleep(ttl)
		s.take(t)
		taken := s.get(0)
		_, err := l.Reserve(t.Context(), in(0))
		require.ErrorIs(t, err, worker.ErrLeaseLost)
		require.NoError(t, l.Release(t.Context(), in(0)))
		assert.Equal(t, taken, s.get(0))
	})
	inBubble(t, "grants nothing on a stale read, and keeps the lease", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		stale := s.get(0)
		s.then(loseReply)
		_, err := l.Reserve(t.Context(), in(time.Hour))
		require.Error(t, err)

		s.onList = func(int64, []lease.Record) ([]lease.Record, error) { return []lease.Record{stale}, nil }
		_, err = l.Reserve(t.Context(), in(0))
		require.ErrorIs(t, err, lease.ErrConflict)
		s.onList = nil
		assert.Equal(t, in(time.Hour+ttl), reserve(t, l, in(0)))
	})
	inBubble(t, "goes on past several nodes that lag", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		s.then(lagBehind, lagBehind, lagBehind)
		assert.Equal(t, in(ttl), reserve(t, l, in(0)))
	})
	inBubble(t, "lets a starting generator replace a lease that it lost at once", func(t *testing.T) {
		s := newStage(t, 2)
		s.then(
			asUsual,
			func(_ context.Context, w write) (string, error) {
				require.NoError(t, s.assigner(t).Retire(t.Context(), 0))
				return w()
			},
		)
		assert.EqualValues(t, 1, s.start(t).Stats().Worker)
	})
}

func TestRelease(t *testing.T) {
	inBubble(t, "gives back the time that was not used", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		reserve(t, l, in(time.Hour))
		require.NoError(t, l.Release(t.Context(), in(time.Nanosecond)))
		require.NoError(t, l.Release(t.Context(), in(-time.Hour)), "a second call changes nothing")
		assert.Equal(t, in(time.Millisecond), s.take(t).Start())
	})
	inBubble(t, "keeps what earlier holders used", func(t *testing.T) {
		s := newStage(t, 1)
		s.put(t, 0, "", time.Hour)
		require.NoError(t, s.take(t).Release(t.Context(), in(0)))
		assert.Equal(t, in(time.Hour), s.reserved(0))
	})
	inBubble(t, "ends the lease even if it fails", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		s.then(loseWrite)
		require.ErrorIs(t, l.Release(t.Context(), in(0)), errDown)
		_, err := l.Reserve(t.Context(), in(0))
		assert.ErrorIs(t, err, worker.ErrLeaseLost)
	})
	inBubble(t, "follows a write that was not acknowledged", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		s.then(loseReply)
		_, err := l.Reserve(t.Context(), in(0))
		require.Error(t, err)
		require.NoError(t, l.Release(t.Context(), in(0)))
		assert.Equal(t, in(0), s.take(t).Start())
	})
	inBubble(t, "that arrives late does nothing to the next holder", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		var late write
		s.then(holdWrite(&late))
		require.Error(t, l.Release(t.Context(), in(0)))
		time.Sleep(ttl)
		until := reserve(t, s.take(t), in(0))
		_, _ = late()
		assert.Equal(t, until, s.reserved(0))
	})
}
