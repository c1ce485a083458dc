package drill

// One fault at a time, with the default settings.

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// Restore takes an empty store back to a copy under three running holders. A fourth starts
// once the first has noticed. No caller may fail, and no ID may come twice. It takes a little
// over a third of the TTL.
func Restore(t *testing.T, a worker.Assigner, backUp func() (restore func())) {
	// The copy has an earlier holder's record of the first worker ID, and none of the others.
	earlier := start(t, a)
	require.NoError(t, earlier.Close())
	restore := backUp()

	tr := newTraffic(t)
	var holders []*uid.CachedGenerator
	for i := range 3 {
		holders = append(holders, start(t, a))
		tr.call(nth("holder", i), holders[i])
		if i == 0 {
			time.Sleep(3 * time.Second) // so that it renews that much before the others
		}
	}
	require.Equal(t, earlier.Stats().Worker, holders[0].Stats().Worker)
	restore()

	poll.Until(t, "the first holder notices", func() bool { return holders[0].Stats().StoreRollbacks > 0 })
	late := start(t, a)
	tr.call("the late start", late)
	for _, g := range holders[1:] {
		poll.Until(t, "each holder notices, or learns that its worker ID is taken", func() bool {
			s := g.Stats()
			return s.StoreRollbacks > 0 || s.LeasesLost > 0 && s.Worker != late.Stats().Worker
		})
	}
	tr.check()
	first := holders[0].Stats()
	assert.Equal(t, [3]int64{1, 0, earlier.Stats().Worker}, [3]int64{first.StoreRollbacks, first.LeasesLost, first.Worker})
	assert.Positive(t, late.Stats().Lead, "it starts at the floor")
}

// LostReply checks that renewals go on after loseReply, which must make the store run the
// next write without an answer, and be slow from then on.
func LostReply(t *testing.T, a worker.Assigner, loseReply func()) {
	g, tr := start(t, a), newTraffic(t)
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
func Thaw(t *testing.T, a worker.Assigner, silence func()) {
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
// transaction that holds it. The store must be empty.
func LockedRecord(t *testing.T, a worker.Assigner, lock func(workerID int64)) {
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
