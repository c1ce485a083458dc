package backend

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/holder"
	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// Package lease and the file store have a protocol each. These cases hold for both.
func TestLoss(t *testing.T) {
	one := Setup{Layout: small, FirstID: 3, Count: 1}
	onBoth(t, "a holder puts an emptied store back, with its setup and a floor", func(s site) {
		empty := s.backUp()
		require.NoError(s, s.init(one))
		g := s.start(Options{})
		empty()
		lost := time.Now()
		s.renewal()
		assert.Equal(s, [2]int64{1, 0}, [2]int64{g.Stats().StoreRollbacks, g.Stats().LeasesLost})
		assert.Equal(s, storekit.Range{First: 3, Count: 1}, s.header().Setup)
		assert.True(s, s.floor().After(lost))
	})
	onBoth(t, "a holder writes back a record that was restored", func(s site) {
		g := s.start(Options{})
		restore := s.backUp()
		s.renewal()
		restore()
		s.renewal()
		assert.Equal(s, [2]int64{1, 0}, [2]int64{g.Stats().StoreRollbacks, g.Stats().LeasesLost})
		assert.EqualValues(s, 1, s.next(s.start(Options{})).Worker)
	})
	for name, gap := range map[string]time.Duration{"later": 2 * time.Second, "in the same tick": 0} {
		onBoth(t, "a holder stops when another has started "+name+" under its worker ID", func(s site) {
			require.NoError(s, s.init(one))
			restore := s.backUp()
			time.Sleep(time.Millisecond) // off the start of a tick, from where a holder asks for less
			first := s.start(Options{})
			time.Sleep(gap + time.Millisecond)
			restore()
			second := s.start(Options{})
			s.renewal()
			assert.EqualValues(s, 1, first.Stats().StoreRollbacks)
			_, err := first.Next()
			require.ErrorIs(s, err, uid.ErrStore, "there is no other worker ID to take")
			s.next(second)
			assert.Zero(s, second.Stats().LeasesLost)
		})
	}
	onBoth(t, "a release notices", func(s site) {
		empty := s.backUp()
		g := s.start(Options{})
		used := s.next(g).Time
		empty()
		require.NoError(s, g.Close())
		assert.EqualValues(s, 1, g.Stats().StoreRollbacks)
		assert.True(s, s.floor().After(used))
	})
	for name, mustExist := range map[string]bool{"MustExist": true, "a floor": false} {
		onBoth(t, "a start that is under way obeys "+name, func(s site) {
			empty := s.backUp()
			require.NoError(s, s.start(Options{}).Close())

			// An assigner asks the clock after it has read the layout, and before it claims.
			lose := sync.OnceFunc(func() {
				if empty(); s.memory == nil {
					require.NoError(s, os.Mkdir(s.dir, 0o700))
				}
				if !mustExist {
					_, err := s.open(Options{}).Recover(s.Context(), Recovery{MaxLead: time.Hour, Setup: Setup{Layout: small}})
					require.NoError(s, err)
				}
			})
			ctx := holder.With(s.Context(), &holder.Holder{Now: func() time.Time { lose(); return time.Now() }})
			g, err := s.open(Options{MustExist: mustExist}).Assign(ctx, worker.Request{MaxID: 15, Layout: small.String()})
			if mustExist {
				require.ErrorContains(s, err, "MustExist")
				return
			}
			require.NoError(s, err)
			assert.Equal(s, s.floor().UTC(), g.Lease.Start())
			require.NoError(s, g.Lease.Release(s.Context(), time.Time{}))
		})
	}
	onBoth(t, "a backfill that a floor refuses claims nothing", func(s site) {
		store := s.open(Options{})
		_, err := store.Recover(s.Context(), Recovery{MaxLead: time.Second, Setup: Setup{Layout: small}})
		require.NoError(s, err)
		_, err = uid.NewBackfill(s.Context(), store, small)
		require.ErrorIs(s, err, worker.ErrExhausted)
		found, err := store.Survey(s.Context(), 0)
		require.NoError(s, err)
		assert.Empty(s, found.Leases)

		time.Sleep(time.Until(s.floor()))
		b, err := uid.NewBackfill(s.Context(), store, small)
		require.NoError(s, err)
		_, err = b.At(s.floor().Add(-time.Millisecond))
		require.ErrorIs(s, err, uid.ErrInvalidID)
		_, err = b.At(s.floor())
		assert.NoError(s, err)
	})
}

func TestADeletedLockFileIsNoLoss(t *testing.T) {
	for _, successor := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := site{T: t, dir: t.TempDir()}
			g := s.start(Options{})
			synctest.Wait()
			require.NoError(t, os.Remove(filepath.Join(s.dir, "worker-0.lock")))
			if successor {
				s.start(Options{Count: 1})
			}
			s.renewal()
			s.next(g)
			assert.Equal(t, [2]int64{0, 1}, [2]int64{g.Stats().StoreRollbacks, g.Stats().LeasesLost})
			assert.Zero(t, s.header().FloorMs)
		})
	}
}
