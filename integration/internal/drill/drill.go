// Package drill holds the tests that every store's folder runs on its real server: of starts,
// of a backfill, and of one fault under running generators. Package fleet mixes many faults.
package drill

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// start returns a generator with the default settings, which lasts until the test ends.
func start(t *testing.T, a worker.Assigner) *uid.CachedGenerator {
	t.Helper()
	g, err := uid.NewCached(t.Context(), a, uid.CachedConfig{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	return g
}

// A traffic is callers that must never fail. They are too slow to borrow time.
type traffic struct {
	t       *testing.T
	ctx     context.Context
	stop    func()
	callers sync.WaitGroup
	ids     idlog.Log
}

func newTraffic(t *testing.T) *traffic {
	tr := &traffic{t: t}
	tr.ctx, tr.stop = context.WithCancel(t.Context())
	return tr
}

// call draws from g until check.
func (tr *traffic) call(name string, g uid.Generator) {
	tr.t.Cleanup(tr.callers.Wait) // before g is closed
	tr.callers.Go(func() {
		for ids := make([]uid.ID, 50); ; time.Sleep(10 * time.Millisecond) {
			if !assert.NoError(tr.t, g.Fill(context.Background(), ids), name) {
				return
			}
			if tr.ids.Add(name, ids...); tr.ctx.Err() != nil {
				return
			}
		}
	})
}

// check ends the callers, and fails the test if an ID came twice.
func (tr *traffic) check() {
	tr.stop()
	tr.callers.Wait()
	tr.ids.Check(tr.t)
}

func nth(what string, i int) string { return fmt.Sprint(what, " ", i) }
