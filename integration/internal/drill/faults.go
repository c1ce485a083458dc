package drill

// One fault at a time, on a new store, which the drill sets up.

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// LostReply checks that renewals go on after loseReply, which must make the store run the
// next write without an answer, and be slow from then on.
func LostReply(t *testing.T, a *lease.Assigner, loseReply func()) {
	setUp(t, a)
	g, err := uid.NewCached(t.Context(), a, uid.CachedConfig{MaxLead: time.Hour})
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	tr := newTraffic(t)
	tr.call("caller", g)
	loseReply()
	for i := range 2 {
		// Borrowing over half of the reservation makes a renewal due.
		until := g.Stats().ReservedUntil
		ids := make([]uid.ID, int((time.Until(until)-g.Stats().Lead).Seconds()*0.6)<<g.Layout().SeqBits)
		require.NoError(t, g.Fill(t.Context(), ids))
		tr.ids.Add(nth("batch", i), ids...)
		poll.Until(t, "the lease is renewed", func() bool { return g.Stats().ReservedUntil.After(until) })
	}
	tr.check()
	assert.Zero(t, g.Stats().LeasesLost)
}

// Thaw plays a process that was frozen until its reservation had passed. Its one connection is
// dead after silence, and new ones work. The first caller must get an ID.
func Thaw(t *testing.T, a *lease.Assigner, silence func()) {
	setUp(t, a)
	var frozen atomic.Int64
	cfg := uid.Config{Now: func() time.Time { return time.Now().Add(time.Duration(frozen.Load())) }}
	var g *uid.DefaultGenerator
	poll.Until(t, "the store is quick, so that the generator is not patient with it", func() bool {
		began := time.Now()
		started, err := uid.NewDefault(t.Context(), a, cfg)
		require.NoError(t, err)
		t.Cleanup(func() { _ = started.Close() })
		g = started
		return time.Since(began) < 700*time.Millisecond
	})
	until := g.Stats().ReservedUntil
	silence()
	frozen.Store(int64(70 * time.Second))

	began := time.Now()
	_, err := g.Next()
	require.NoError(t, err)
	assert.True(t, g.Stats().ReservedUntil.After(until))
	assert.GreaterOrEqual(t, time.Since(began), time.Second, "the dead connection was tried")
}

// LockedRecord checks that a start passes over the best free record, once lock has opened a
// transaction that holds it.
func LockedRecord(t *testing.T, a *lease.Assigner, lock func(workerID int64)) {
	// Of two worker IDs, a start tries the lower first.
	require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: uid.Wide(), Count: 2}))
	req := worker.Request{MaxID: 1023, Layout: uid.Wide().String()}
	best, err := a.Assign(t.Context(), req)
	require.NoError(t, err)
	require.NoError(t, best.Lease.Release(t.Context(), best.Lease.Start()))
	lock(best.ID)

	other, err := a.Assign(t.Context(), req)
	require.NoError(t, err)
	assert.NotEqual(t, best.ID, other.ID)
	_, err = other.Lease.Reserve(t.Context(), time.Now())
	assert.NoError(t, err)
}
