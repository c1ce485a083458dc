// Package drill holds the tests of one fault, which every store's folder runs on its real server.
// Package fleet mixes many faults.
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
	"github.com/uidgen/uidgen/worker/lease"
)

func setUp(t *testing.T, a *lease.Assigner) {
	require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: uid.Standard(), Count: 1024}))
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

// call draws from g until check, or until stop has returned.
func (tr *traffic) call(name string, g uid.Generator) (stop func()) {
	ctx, cancel := context.WithCancel(tr.ctx)
	done := make(chan struct{})
	tr.t.Cleanup(tr.callers.Wait) // before g is closed
	tr.callers.Go(func() {
		defer close(done)
		for ids := make([]uid.ID, 50); ; time.Sleep(10 * time.Millisecond) {
			if !assert.NoError(tr.t, g.Fill(context.Background(), ids), name) {
				return
			}
			if tr.ids.Add(name, ids...); ctx.Err() != nil {
				return
			}
		}
	})
	return func() {
		cancel()
		<-done
	}
}

// check ends the callers, and fails the test if an ID came twice.
func (tr *traffic) check() {
	tr.stop()
	tr.callers.Wait()
	tr.ids.Check(tr.t)
}

func nth(what string, i int) string { return fmt.Sprint(what, " ", i) }
