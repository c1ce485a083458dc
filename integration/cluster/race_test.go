package cluster

// What must hold whichever server a statement reaches.

import (
	"database/sql"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

const (
	starters = 24
	rounds   = 3
	renewals = 5
)

// layout has few IDs a tick, which makes an hour's reservation quick to use up.
var layout = func() uid.Layout {
	l := uid.Standard()
	l.SeqBits = 4
	return l
}()

var request = worker.Request{MaxID: 1<<20 - 1, Layout: layout.String()}

// The TTL outlasts every test, so a lease that is lost is lost falsely.
var assigners = map[string]func(*sql.DB) (worker.Assigner, error){
	"disposable": func(db *sql.DB) (worker.Assigner, error) {
		return assigner.NewDisposable(db, assigner.DisposableConfig{})
	},
	"leased": func(db *sql.DB) (worker.Assigner, error) {
		return assigner.NewLeased(db, assigner.LeasedConfig{TTL: time.Hour})
	},
}

// race starts many generators at once, in rounds, each with an assigner of its own.
// All must start, and each borrows hours and so renews its lease as it draws. Later
// rounds take over the IDs and the reservations of earlier ones.
func race(t *testing.T, db *sql.DB, newAssigner func(*sql.DB) (worker.Assigner, error), betweenRounds func()) {
	var ids idlog.Log
	for round := range rounds {
		generators := make([]*uid.CachedGenerator, starters)
		var wg sync.WaitGroup
		for i := range generators {
			a, err := newAssigner(db)
			require.NoError(t, err)
			wg.Go(func() {
				g, err := uid.NewCached(t.Context(), a, uid.CachedConfig{Layout: layout, MaxWait: time.Minute, MaxLead: 1000 * time.Hour})
				if !assert.NoError(t, err, "round %d", round) {
					return
				}
				generators[i] = g
				first, batch := g.Stats().Worker, make([]uid.ID, renewals*3600<<layout.SeqBits)
				if assert.NoError(t, g.Fill(t.Context(), batch)) {
					ids.Add(fmt.Sprintf("generator %d of round %d", i, round), batch...)
				}
				assert.Equal(t, first, g.Stats().Worker, "it lost its lease")
				assert.Zero(t, g.Stats().QuarantineUntil, "the incarnation has changed")
			})
		}
		wg.Wait()

		holders := map[int64]bool{}
		for _, g := range generators {
			if g != nil {
				assert.False(t, holders[g.Stats().Worker], "worker ID %d has two holders", g.Stats().Worker)
				holders[g.Stats().Worker] = true
				wg.Go(func() { assert.NoError(t, g.Close()) })
			}
		}
		wg.Wait()
		betweenRounds()
	}
	ids.Check(t)
}

// renew takes leases and renews them back to back, so that each renewal can reach
// a server that has not seen the one before.
func renew(t *testing.T, a worker.Assigner) {
	var wg sync.WaitGroup
	for range starters / 4 {
		wg.Go(func() {
			g, err := a.Assign(t.Context(), request)
			if !assert.NoError(t, err) {
				return
			}
			until := time.Now()
			for range 4 * renewals {
				if until, err = g.Lease.Reserve(t.Context(), until); !assert.NoError(t, err) {
					return
				}
			}
			assert.NoError(t, g.Lease.Release(t.Context(), until))
		})
	}
	wg.Wait()
}
