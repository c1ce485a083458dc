package lease_test

import (
	"bytes"
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// forget loses the record of worker ID 0.
func (s *stage) forget(t *testing.T) { require.NoError(t, s.Delete(t.Context(), 0)) }

// floorAt is the floor that a holder raises when it needs the time need.
func floorAt(need time.Time) time.Time { return need.Add(ttl + 3*time.Second).Truncate(time.Second) }

func TestLoss(t *testing.T) {
	// held returns a lease of worker ID 0 that has reserved an hour ahead.
	held := func(t *testing.T) (*stage, worker.Lease) {
		s := newStage(t, 2) // the first pick has only worker ID 0
		l := s.take(t)
		reserve(t, l, in(time.Hour))
		return s, l
	}
	for name, lose := range map[string]func(*testing.T, *stage){
		"missing":                  func(t *testing.T, s *stage) { s.forget(t) },
		"its own earlier record":   func(t *testing.T, s *stage) { s.put(t, 0, s.get(0).Token, time.Minute) },
		"an earlier holder's":      func(t *testing.T, s *stage) { s.put(t, 0, "EARLIER", time.Minute) },
		"one that had been vacant": func(t *testing.T, s *stage) { s.put(t, 0, "", 0) },
	} {
		inBubble(t, "a live holder goes on: "+name, func(t *testing.T) {
			s, l := held(t)
			token := s.get(0).Token
			time.Sleep(ttl - time.Millisecond)
			lose(t, s)
			assert.WithinRange(t, reserve(t, l, in(time.Hour)), in(time.Hour+ttl), in(time.Hour+ttl+time.Millisecond))
			assert.Equal(t, token, s.get(0).Token)
			assert.Equal(t, floorAt(in(time.Hour)), s.floor())
			assert.Equal(t, s.floor(), s.take(t).Start())
		})
		inBubble(t, "an expired holder gives up: "+name, func(t *testing.T) {
			s, l := held(t)
			until := s.reserved(0)
			time.Sleep(ttl)
			lose(t, s)
			_, err := l.Reserve(t.Context(), in(time.Hour))
			require.ErrorIs(t, err, worker.ErrLeaseLost)
			assert.False(t, s.get(0).Held() || s.reserved(0).Before(until))
			assert.Equal(t, floorAt(in(time.Hour)), s.floor())
		})
		inBubble(t, "a release notices: "+name, func(t *testing.T) {
			s, l := held(t)
			time.Sleep(10 * time.Second)
			lose(t, s)
			require.NoError(t, l.Release(t.Context(), in(time.Minute)))
			assert.False(t, s.get(0).Held())
			assert.Equal(t, in(time.Minute), s.reserved(0))
			assert.Equal(t, floorAt(in(time.Hour)), s.floor())
		})
	}
	inBubble(t, "an earlier holder's record can be higher, and then the worker ID is given up", func(t *testing.T) {
		s, l := held(t)
		earlier := lease.Record{Layout: request.Layout, Token: "EARLIER", ReservedUntilMs: in(9 * time.Hour).UnixMilli()}
		_, err := s.MemStore.Swap(t.Context(), s.get(0), earlier, 0)
		require.NoError(t, err)
		_, err = l.Reserve(t.Context(), in(time.Hour))
		require.ErrorIs(t, err, worker.ErrLeaseLost)
		assert.False(t, s.reserved(0).Before(in(9*time.Hour)))
		assert.Equal(t, floorAt(in(time.Hour)), s.floor())
	})
	inBubble(t, "also if that record has not expired", func(t *testing.T) {
		s := newStage(t, 1)
		before := s.take(t)
		reserve(t, before, in(9*time.Hour))
		copied := s.get(0)
		require.NoError(t, before.Release(t.Context(), in(0)))
		time.Sleep(time.Second)
		l := s.take(t)
		reserve(t, l, in(0))
		_, err := s.MemStore.Swap(t.Context(), s.get(0), copied, time.Until(copied.Expires))
		require.NoError(t, err)
		_, err = l.Reserve(t.Context(), in(0))
		require.ErrorIs(t, err, worker.ErrLeaseLost)
		assert.Equal(t, floorAt(in(0)), s.floor())
	})
	for name, emptied := range map[string]bool{"obeys the floor": false, "refuses an emptied store": true} {
		inBubble(t, "a start that was under way "+name, func(t *testing.T) {
			s, l := held(t)
			s.then(func(_ context.Context, w write) (string, error) {
				if s.forget(t); emptied {
					s.empty()
				}
				reserve(t, l, in(time.Hour))
				return w()
			})
			g, err := s.assigner(t).Assign(t.Context(), request)
			if emptied {
				require.ErrorIs(t, err, lease.ErrNotSetUp)
				assert.False(t, s.get(1).Held())
			} else {
				require.NoError(t, err)
				assert.Equal(t, floorAt(in(time.Hour)), g.Lease.Start())
			}
		})
	}
	inBubble(t, "a holder gives an emptied store a floor, but no setup", func(t *testing.T) {
		s, l := held(t)
		s.empty()
		reserve(t, l, in(time.Hour))
		assert.Equal(t, floorAt(in(time.Hour)), s.floor())
		_, err := s.assigner(t).Assign(t.Context(), request)
		assert.ErrorIs(t, err, lease.ErrNotSetUp)
		assert.ErrorIs(t, s.assigner(t).Init(t.Context(), lease.Setup{}), lease.ErrInUse)
	})
	inBubble(t, "a holder that had been replaced obeys the floor, though its record is back", func(t *testing.T) {
		s := newStage(t, 1)
		l := s.take(t)
		until := reserve(t, l, in(0))
		time.Sleep(ttl)
		s.recover(t, lease.Recovery{MaxLead: time.Second})
		_, err := l.Reserve(t.Context(), in(0))
		require.ErrorIs(t, err, worker.ErrLeaseLost)
		assert.False(t, s.get(0).Held())
		assert.Equal(t, until, s.reserved(0))
	})
	inBubble(t, "the floor is raised though the write-back's reply is lost", func(t *testing.T) {
		s, l := held(t)
		s.forget(t)
		s.then(asUsual, loseReply)
		_, err := l.Reserve(t.Context(), in(time.Hour))
		require.ErrorIs(t, err, errDown)
		reserve(t, l, in(time.Hour))
		assert.Equal(t, floorAt(in(time.Hour)), s.floor())
	})
	inBubble(t, "the floor is raised though the first try fails", func(t *testing.T) {
		s, l := held(t)
		s.forget(t)
		s.onList = func(first int64, fresh []lease.Record) ([]lease.Record, error) {
			if first == lease.LayoutID {
				s.onList = nil
				return nil, errDown
			}
			return fresh, nil
		}
		_, err := l.Reserve(t.Context(), in(time.Hour))
		require.ErrorIs(t, err, errDown)
		reserve(t, l, in(time.Hour))
		assert.Equal(t, floorAt(in(time.Hour)), s.floor())
	})
	inBubble(t, "the floor never falls", func(t *testing.T) {
		s, l := held(t)
		s.empty()
		s.put(t, lease.LayoutID, "", 5*time.Hour)
		reserve(t, l, in(time.Hour))
		assert.Equal(t, in(5*time.Hour), s.floor())
	})
	inBubble(t, "a start that was under way obeys the floor, though its claim is sent twice", func(t *testing.T) {
		s, l := held(t)
		s.then(func(ctx context.Context, w write) (string, error) {
			s.forget(t)
			reserve(t, l, in(time.Hour))
			return sendTwice(ctx, w)
		})
		floor := floorAt(in(time.Hour))
		assert.Equal(t, floor, s.take(t).Start())
	})
	inBubble(t, "a store that has since got another layout stops the holder", func(t *testing.T) {
		s, l := held(t)
		replace(&s.MemStore, []lease.Record{setupRecord(uid.Wide(), 0, 2)})
		_, err := l.Reserve(t.Context(), in(time.Hour))
		assert.ErrorIs(t, err, worker.ErrLayoutMismatch)
	})
}

// In each case a stale read makes the holder try a write-back, which fails. It must not take
// some other write for that one.
func TestStaleReadIsNoLoss(t *testing.T) {
	const ms = time.Millisecond
	for name, test := range map[string]func(*testing.T, *stage, worker.Lease){
		"the write-back's reply is lost": func(t *testing.T, s *stage, l worker.Lease) {
			s.then(lagBehind, loseReply)
			_, err := l.Reserve(t.Context(), in(0))
			require.ErrorIs(t, err, errDown)
			reserve(t, l, in(0))
		},
		"a later renewal asks for the same millisecond": func(t *testing.T, s *stage, l worker.Lease) {
			s.then(lagBehind, asUsual, loseWrite, loseReply)
			for _, need := range []time.Time{in(0), in(ms)} {
				_, err := l.Reserve(t.Context(), need)
				require.ErrorIs(t, err, errDown)
			}
			reserve(t, l, in(time.Second))
		},
		"an earlier renewal did, and was sent twice": func(t *testing.T, s *stage, l worker.Lease) {
			s.then(sendTwice)
			_, err := l.Reserve(t.Context(), in(ms))
			require.ErrorContains(t, err, "never asked for")
		},
		"the next holder releases at that millisecond": func(t *testing.T, s *stage, l worker.Lease) {
			began := time.Now()
			s.then(lagBehind, loseWrite)
			_, err := l.Reserve(t.Context(), began)
			require.ErrorIs(t, err, errDown)
			time.Sleep(ttl)
			next := assign(t, newAssigner(t, s, lease.Config{Host: "another"})).Lease
			require.NoError(t, next.Release(t.Context(), began.Add(ttl+ms)))
			_, err = l.Reserve(t.Context(), began)
			require.ErrorIs(t, err, worker.ErrLeaseLost)
		},
	} {
		inBubble(t, name, func(t *testing.T) {
			s := newStage(t, 1)
			l := s.take(t)
			reserve(t, l, in(0))
			s.onList = func(int64, []lease.Record) ([]lease.Record, error) {
				s.onList = nil
				return nil, nil
			}
			test(t, s, l)
			assert.Zero(t, s.get(lease.LayoutID).ReservedUntilMs)
		})
	}
}

func TestGeneratorReportsALoss(t *testing.T) {
	inBubble(t, "and goes on", func(t *testing.T) {
		var log bytes.Buffer
		s := newStage(t, 2)
		g := start(t, newAssigner(t, s, lease.Config{Host: "web-1"}), uid.CachedConfig{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		s.forget(t)
		renewal()
		assert.Equal(t, [2]int64{1, 0}, [2]int64{g.Stats().StoreRollbacks, g.Stats().LeasesLost})
		require.NoError(t, g.Close())
		assert.Regexp(t, `taken" worker=0 host=web-1 .*\n.*level=ERROR msg="uid: the worker store has lost data.*uidgen recover`, log.String())
	})
	for name, gap := range map[string]time.Duration{"later": 2 * time.Second, "in the same tick": 0} {
		inBubble(t, "and stops, if another has started "+name+" under its worker ID", func(t *testing.T) {
			s := newStage(t, 1)
			time.Sleep(time.Millisecond) // off the start of a tick, from where a holder asks for less
			first := s.start(t)
			time.Sleep(gap + time.Millisecond)
			s.forget(t)
			second := s.start(t)
			renewal()
			assert.EqualValues(t, 1, first.Stats().StoreRollbacks)
			_, err := first.Next()
			require.ErrorIs(t, err, uid.ErrStore, "there is no other worker ID to take")
			next(t, second)
			assert.Zero(t, second.Stats().LeasesLost)
		})
	}
}
