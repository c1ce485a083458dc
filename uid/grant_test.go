package uid_test

// What a generator makes of its assigner's store, and of the checks of its grant.

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

type withLayout struct {
	worker.Assigner
	layout uid.Layout
}

func (a withLayout) StoreLayout(context.Context) (string, error) { return a.layout.String(), nil }

func TestAZeroLayoutIsTheStores(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		a := withLayout{grant(new(fakeLease).grant(1)), tiny}
		assert.Equal(t, tiny.String(), k.start(t, a, uid.CachedConfig{}).Layout().String())
		assert.Equal(t, roomy, k.start(t, a, uid.CachedConfig{Layout: roomy}).Layout())

		fill, err := uid.NewBackfill(t.Context(), a, uid.Layout{})
		require.NoError(t, err)
		id, err := fill.At(epoch.Add(time.Hour))
		require.NoError(t, err)
		assert.WithinDuration(t, epoch.Add(time.Hour), decompose(t, tiny, id).Time, 0)
	})
}

func TestOnlyALeaseCapsItsLeadByDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		leased := startCached(t, grant(new(fakeLease).grant(1)), uid.CachedConfig{Layout: tiny})
		take(t, leased, 8*60, uid.Parts{})
		assert.Equal(t, 57*time.Second, time.Since(began), "callers wait at the cap")
		assert.Equal(t, 2*time.Second, leased.Stats().Lead)
		assert.Equal(t, 2*time.Second, leased.Stats().MaxLead)

		classic := startCached(t, disposable(1), uid.CachedConfig{Layout: tiny})
		take(t, classic, 8*60, uid.Parts{})
		assert.Equal(t, 59*time.Second, classic.Stats().Lead)
		assert.Zero(t, classic.Stats().MaxLead)
	})
}

func TestAnOutageComesFirstInTheError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := new(fakeLease)
		g := startCached(t, grant(l.grant(1)), uid.CachedConfig{Layout: tiny})
		l.failWith(errDown)
		idle(time.Minute)
		_, err := g.Next()
		require.ErrorIs(t, err, uid.ErrBufferEmpty)
		assert.Regexp(t, "^uid: the worker store ", err.Error())
	})
}

func TestAStartWaitsForItsStore(t *testing.T) {
	downFor := func(d time.Duration) worker.Assigner {
		end := time.Now().Add(d)
		return worker.AssignerFunc(func(context.Context, worker.Request) (worker.Grant, error) {
			if time.Now().Before(end) {
				return worker.Grant{}, fmt.Errorf("%w is down", uid.ErrStore)
			}
			return worker.Grant{Disposable: true}, nil
		})
	}
	forBoth(t, func(t *testing.T, k kind) {
		var log logBuffer
		k.start(t, downFor(100*time.Second), uid.CachedConfig{Layout: tiny, Logger: log.logger()})
		assert.Equal(t, 4, log.count("the start is waiting"))

		for _, timeout := range []time.Duration{time.Second, 10 * time.Minute} {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			began := time.Now()
			_, err := k.open(ctx, downFor(time.Hour), uid.CachedConfig{Layout: tiny})
			cancel()
			require.ErrorIs(t, err, uid.ErrStore)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, timeout, time.Since(began))
		}
	})
}

func failsOnce(err error) func(context.Context) error {
	var done atomic.Bool
	return func(context.Context) error {
		if done.Swap(true) {
			return nil
		}
		return err
	}
}

func TestTheHolderOfASpareMoves(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		spare, ordinary := &fakeLease{span: time.Minute}, &fakeLease{span: time.Minute}
		g := k.start(t, grants(
			worker.Grant{ID: 7, Lease: spare, Spare: true, RenewEvery: 20 * time.Second, Check: failsOnce(worker.ErrMove)}, ordinary.grant(1),
		), uid.CachedConfig{Layout: tiny})
		require.True(t, g.Stats().Spare)

		var last, lastOfSpare uid.Parts
		for range 30 * 16 { // twice the layout's rate, so that the ring always has borrowed ticks
			if last = take(t, g, 1, last); last.Worker == 7 {
				lastOfSpare = last
			}
			idle(time.Second / 16)
		}
		assert.EqualValues(t, 1, last.Worker)
		assert.True(t, spare.get().released)
		assert.True(t, spare.get().used.After(lastOfSpare.Time), "the release keeps every tick that was used")
		assert.False(t, g.Stats().Spare)
		assert.Zero(t, g.Stats().LeasesLost)
	})
}

func TestAMoveThatFailsKeepsTheSpare(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		for _, offer := range []worker.Grant{
			{ID: 6, Lease: new(fakeLease), Spare: true},
			{ID: 1, Lease: &fakeLease{state: leaseState{fail: errDown}}},
			{ID: 1, Lease: &fakeLease{start: time.Now().Add(time.Hour)}},
		} {
			spare := &fakeLease{span: time.Minute}
			g := k.start(t, grants(worker.Grant{ID: 7, Lease: spare, Spare: true, RenewEvery: time.Second, Check: failsOnce(worker.ErrMove)}, offer),
				uid.CachedConfig{Layout: tiny, MaxLead: 2 * time.Hour})
			idle(2 * time.Minute)
			assert.EqualValues(t, 7, next(t, g).Worker)
			assert.False(t, spare.get().released)
		}
	})
}

func TestADisposableWorkerIDIsLeftOnlyWhenAnotherHasIt(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		var mu sync.Mutex
		result := errors.New("sql: database is closed")
		g := k.start(t, grants(worker.Grant{ID: 1, Disposable: true, RenewEvery: 20 * time.Second, Check: func(context.Context) error {
			mu.Lock()
			defer mu.Unlock()
			return result
		}}, worker.Grant{ID: 2, Disposable: true}), uid.CachedConfig{Layout: tiny})
		idle(time.Hour)
		assert.EqualValues(t, 1, next(t, g).Worker)
		assert.Zero(t, g.Stats().RenewFailures)

		mu.Lock()
		result = worker.ErrDisplaced
		mu.Unlock()
		idle(20 * time.Second)
		assert.EqualValues(t, 2, next(t, g).Worker)
	})
}
