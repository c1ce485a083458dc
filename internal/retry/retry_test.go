package retry_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

// A busyError is an error of a user's store, which knows nothing of this module's types.
type busyError time.Duration

func (busyError) Error() string               { return "busy" }
func (e busyError) RetryAfter() time.Duration { return time.Duration(e) }

// A busyStore refuses one of its writes.
type busyStore struct {
	leasetest.MemStore
	refuse int64
	err    busyError
	writes atomic.Int64
}

func (s *busyStore) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	if s.writes.Add(1) == s.refuse {
		return "", s.err
	}
	return s.MemStore.Swap(ctx, old, next, ttl)
}

func TestEveryWriteOfAStartObeysRetryAfter(t *testing.T) {
	start := func(t *testing.T, refuse int, pause time.Duration) (time.Duration, error) {
		store := &busyStore{err: busyError(pause)}
		workers, err := lease.New(store, lease.Config{})
		require.NoError(t, err)
		began := time.Now()
		require.NoError(t, workers.Init(t.Context(), lease.Setup{Layout: uid.Layout{TimeBits: 30, WorkerBits: 10, SeqBits: 10, Epoch: began.Add(-time.Hour)}}))
		store.writes.Store(0)
		store.refuse = int64(refuse)
		g, err := uid.NewCached(t.Context(), workers, uid.CachedConfig{})
		if err == nil {
			t.Cleanup(func() { assert.NoError(t, g.Close()) })
		}
		return time.Since(began), err
	}
	for i, write := range []string{"the claim", "the first reservation"} {
		t.Run(write, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				took, err := start(t, i+1, 4*time.Second)
				require.NoError(t, err)
				assert.InDelta(t, 4, took.Seconds(), 0.5)

				took, err = start(t, i+1, time.Hour)
				require.ErrorIs(t, err, busyError(time.Hour))
				assert.Less(t, took, time.Second, "a start that cannot wait so long fails at once")
			})
		})
	}
}
