package setuptest

// Starts that end early: cancelled ones, and backfills.

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// cancelledStarts keeps moving the moment of cancelling towards the end of a start, where the
// writes are. Each start has a host of its own, which tells whose a lease is.
func cancelledStarts(f *Fixture) {
	t, store := f.t, f.records()
	f.Init(uidgen.Setup{})
	const grace = 250 * time.Millisecond // a store that is slower may keep a lease until it expires
	late := map[string]bool{}
	delay, cancelled := time.Millisecond, 0
	for i := 0; cancelled < 60; i++ {
		host := fmt.Sprint("start-", i)
		a, err := lease.New(store, lease.Config{Host: host})
		require.NoError(t, err)
		wait := delay/2 + rand.N(delay/2+1)
		ctx, cancel := context.WithCancel(t.Context())
		began := time.Now()
		time.AfterFunc(wait, cancel)
		g, err := uid.NewCached(ctx, a, uid.CachedConfig{})
		if err == nil {
			require.NoError(t, g.Close())
			delay -= delay / 3
			continue
		}
		require.ErrorIs(t, err, context.Canceled)
		late[host] = time.Since(began)-wait >= grace
		delay, cancelled = delay+delay/5+time.Microsecond, cancelled+1
	}
	workers := f.Shell.Workers()
	require.NotEmpty(t, workers)
	for _, w := range workers {
		assert.True(t, w.State != "held" || late[w.Host], "%s still holds worker ID %d", w.Host, w.ID)
	}
}

// backfill has two backfills fill the ticks of the last minute. Generators whose clocks are a
// minute slow then lease the same worker IDs, and use whole ticks.
func backfill(f *Fixture) {
	t, layout := f.t, uid.Standard()
	f.Init(uidgen.Setup{Layout: layout, FirstID: 1, Count: 2})
	for i := range 2 {
		now := time.Now()
		b, err := uid.NewBackfill(t.Context(), f.Assigner(), layout)
		require.NoError(t, err)
		for ago := time.Minute; ago >= 0; ago -= 100 * time.Millisecond {
			id, err := b.At(now.Add(-ago))
			require.NoError(t, err)
			parts, err := layout.Decompose(id)
			require.NoError(t, err)
			require.Equal(t, now.Add(-ago).Unix(), parts.Time.Unix())
			f.ids.Add(fmt.Sprint("backfill ", i), id)
		}
	}
	_, err := uid.NewBackfill(t.Context(), f.Assigner(), layout)
	require.ErrorIs(t, err, worker.ErrExhausted, "both worker IDs have had a holder")

	for i := range 2 {
		g, err := uid.NewCached(t.Context(), f.Assigner(), uid.CachedConfig{MaxLead: time.Hour, Now: func() time.Time { return time.Now().Add(-time.Minute) }})
		require.NoError(t, err)
		t.Cleanup(func() { _ = g.Close() })
		batch := make([]uid.ID, 70<<layout.SeqBits)
		require.NoError(t, g.Fill(t.Context(), batch))
		f.ids.Add(fmt.Sprint("generator ", i), batch...)
	}
}
