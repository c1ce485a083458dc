package lease_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func (s *stage) recover(t *testing.T, r lease.Recovery) {
	t.Helper()
	require.NoError(t, s.assigner(t).Recover(t.Context(), r))
}

func TestRecover(t *testing.T) {
	const lead = 10 * time.Second
	inBubble(t, "covers the reservation of a holder at its cap, whose record is lost", func(t *testing.T) {
		s := newStage(t, 16)
		restore := s.backUp()
		g := start(t, s.assigner(t), uid.CachedConfig{MaxLead: lead})
		require.NoError(t, g.Fill(t.Context(), make([]uid.ID, 60<<seqBits)))
		synctest.Wait()
		restore()
		s.recover(t, lease.Recovery{MaxLead: lead})
		assert.WithinRange(t, s.floor(), g.Stats().ReservedUntil, g.Stats().ReservedUntil.Add(30*time.Second))
		assert.False(t, next(t, s.start(t)).Time.Before(s.floor()), "a start waits for that")
	})
	inBubble(t, "goes by After, and falls only with Lower", func(t *testing.T) {
		s, far := newStage(t, 16), in(17*time.Hour)
		g := s.start(t)
		s.recover(t, lease.Recovery{Setup: lease.Setup{After: idAt(far)}})
		s.recover(t, lease.Recovery{MaxLead: lead})
		assert.WithinRange(t, s.floor(), far.Add(time.Second), far.Add(2*time.Minute))
		s.recover(t, lease.Recovery{MaxLead: lead, Lower: true})
		assert.WithinRange(t, s.floor(), in(lead), in(2*time.Minute))
		renewal()
		assert.Zero(t, g.Stats().StoreRollbacks+g.Stats().LeasesLost)
	})
	inBubble(t, "covers a holder that leads by more than was said", func(t *testing.T) {
		s := newStage(t, 16)
		until := reserve(t, s.take(t), in(time.Hour))
		s.recover(t, lease.Recovery{MaxLead: lead})
		assert.Equal(t, until, s.floor())
	})
	inBubble(t, "sets an emptied store up, but does not guess how", func(t *testing.T) {
		s := new(stage)
		a := s.assigner(t)
		require.ErrorContains(t, a.Recover(t.Context(), lease.Recovery{Setup: lease.Setup{Layout: testLayout}}), "--max-lead")
		require.ErrorContains(t, a.Recover(t.Context(), lease.Recovery{MaxLead: lead}), "--layout")
		require.Zero(t, s.swaps.Load())

		r := lease.Recovery{MaxLead: lead, Setup: lease.Setup{Layout: testLayout, FirstID: 2, Count: 2}}
		s.recover(t, r)
		s.recover(t, r)
		assert.Equal(t, [2]int64{2, 2}, s.ids(t))
		assert.True(t, s.floor().After(in(lead+ttl)))

		r.Count++
		require.ErrorContains(t, a.Recover(t.Context(), r), "its range is worker IDs 2 to 3")
		r.Layout.SeqBits++
		assert.ErrorIs(t, a.Recover(t.Context(), r), worker.ErrLayoutMismatch)
	})
	inBubble(t, "applies a narrower range", func(t *testing.T) {
		s := newStage(t, 1024)
		s.recover(t, lease.Recovery{MaxLead: lead, Setup: lease.Setup{FirstID: 512}})
		assert.Equal(t, [2]int64{512, 512}, s.ids(t))
	})
	inBubble(t, "does not take a store of disposable worker IDs for one that was set up", func(t *testing.T) {
		s := &table{disposed: 5}
		err := newAssigner(t, s, lease.Config{}).Recover(t.Context(), lease.Recovery{MaxLead: lead, Setup: lease.Setup{Layout: testLayout}})
		require.ErrorContains(t, err, "--highest-worker")
		assert.False(t, s.closed)
	})
	inBubble(t, "leaves a backfill only the time from the floor on", func(t *testing.T) {
		s := newStage(t, 16)
		s.recover(t, lease.Recovery{MaxLead: lead})
		_, err := uid.NewBackfill(t.Context(), s.assigner(t), testLayout)
		require.ErrorIs(t, err, worker.ErrExhausted)
		assert.Len(t, all(&s.MemStore), 1, "it claims nothing")

		time.Sleep(time.Until(s.floor()))
		b, err := uid.NewBackfill(t.Context(), s.assigner(t), testLayout)
		require.NoError(t, err)
		_, err = b.At(s.floor().Add(-time.Millisecond))
		require.ErrorIs(t, err, uid.ErrInvalidID)
		_, err = b.At(s.floor())
		assert.NoError(t, err)
	})
}

func TestDamage(t *testing.T) {
	errTorn := errors.New("the file is torn")
	// damage makes a record unreadable until it is next written.
	damage := func(t *testing.T, s *stage, id int64) {
		s.put(t, id, "", 0)
		torn := lease.Record{ID: id, Version: s.get(id).Version, Damage: errTorn}
		s.onList = func(_ int64, records []lease.Record) ([]lease.Record, error) {
			for i, r := range records {
				if r.Version == torn.Version {
					records[i] = torn
				}
			}
			return records, nil
		}
	}
	for name, id := range map[string]int64{"a worker ID's record": 0, "the layout record": lease.LayoutID} {
		inBubble(t, "in "+name+" stops starts until Recover mends it", func(t *testing.T) {
			s := newStage(t, 1)
			damage(t, s, id)
			_, err := uid.NewCached(t.Context(), s.assigner(t), uid.CachedConfig{})
			require.ErrorIs(t, err, errTorn)
			require.ErrorContains(t, err, "uidgen recover")

			setup := lease.Setup{Layout: testLayout, Count: 1}
			if id == lease.LayoutID {
				require.ErrorIs(t, s.init(t, setup), errTorn)
			}
			s.recover(t, lease.Recovery{MaxLead: time.Second, Setup: setup})
			assert.Equal(t, s.floor(), s.reserved(id))
			assert.WithinRange(t, s.take(t).Start(), in(ttl), in(2*ttl))
		})
	}
	inBubble(t, "in a holder's record is a loss, which it mends", func(t *testing.T) {
		s := newStage(t, 2)
		l := s.take(t)
		reserve(t, l, in(time.Hour))
		damage(t, s, 0)
		reserve(t, l, in(time.Hour))
		assert.Equal(t, floorAt(in(time.Hour)), s.take(t).Start())
	})
}

func TestRetire(t *testing.T) {
	inBubble(t, "moves its holder on, for good and with no alarm", func(t *testing.T) {
		s := newStage(t, 3)
		a, g := s.assigner(t), s.start(t)
		for _, id := range []int64{0, 0, 1} {
			require.NoError(t, a.Retire(t.Context(), id))
		}
		renewal()
		assert.Equal(t, [2]int64{2, 0}, [2]int64{g.Stats().Worker, g.Stats().StoreRollbacks})
		_, err := a.Assign(t.Context(), request)
		require.ErrorContains(t, err, "2 of the 3 worker IDs are retired")

		require.NoError(t, g.Close())
		time.Sleep(10 * 365 * 24 * time.Hour)
		assert.EqualValues(t, 2, assign(t, a).ID)
		require.NoError(t, a.Retire(t.Context(), 2))
		_, err = a.Assign(t.Context(), request)
		require.ErrorContains(t, err, "all 3 worker IDs are retired")
		assert.Zero(t, s.state(t).Floor)
	})
	inBubble(t, "refuses a worker ID that the store does not lease", func(t *testing.T) {
		require.ErrorIs(t, new(stage).assigner(t).Retire(t.Context(), 0), lease.ErrNotSetUp)
		s := newStage(t, 2)
		for _, id := range []int64{lease.LayoutID, 2, 900} {
			require.ErrorIs(t, s.assigner(t).Retire(t.Context(), id), uid.ErrInvalidConfig)
		}
		assert.Zero(t, s.swaps.Load())
	})
}
