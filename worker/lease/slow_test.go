package lease_test

// Generators on a store that is slow, silent or failing.

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// A wire is the network before a stage. A request arrives halfway through its call.
type wire struct {
	stage

	mu          sync.Mutex
	read, write time.Duration // how long a call takes
	silent      int           // so many of the next calls arrive, and get no reply
	fail        error
	calls       []time.Time
}

// newWire returns a wire to a store of two worker IDs.
func newWire(t *testing.T, read, write time.Duration) *wire {
	w := &wire{read: read, write: write}
	w.setUp(t, 0, 2)
	return w
}

// set lets a call that is due finish, and then changes the wire.
func (w *wire) set(change func()) {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func carry[T any](ctx context.Context, w *wire, took *time.Duration, op func() (T, error)) (none T, err error) {
	w.mu.Lock()
	there, back, fail := *took/2, *took/2, w.fail
	if w.silent > 0 {
		w.silent, back = w.silent-1, time.Hour
	}
	w.calls = append(w.calls, time.Now())
	w.mu.Unlock()
	travel := func(d time.Duration) bool {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
		return ctx.Err() == nil
	}
	if fail != nil {
		return none, fail
	}
	if travel(there) {
		if v, err := op(); travel(back) {
			return v, err
		}
	}
	return none, ctx.Err()
}

func (w *wire) List(ctx context.Context, first, last int64, limit int) ([]lease.Record, error) {
	return carry(ctx, w, &w.read, func() ([]lease.Record, error) { return w.MemStore.List(ctx, first, last, limit) })
}

func (w *wire) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	return carry(ctx, w, &w.write, func() (string, error) { return w.MemStore.Swap(ctx, old, next, ttl) })
}

var borrowing = uid.CachedConfig{MaxLead: 24 * time.Hour}

// demand takes perSecond IDs a second for a while. No call may fail.
func demand(t *testing.T, g uid.Generator, perSecond int, span time.Duration) {
	t.Helper()
	for ids, began := make([]uid.ID, perSecond), time.Now(); time.Since(began) < span; time.Sleep(time.Second) {
		require.NoError(t, g.Fill(t.Context(), ids), "after %v", time.Since(began))
	}
}

func TestSlowStore(t *testing.T) {
	for _, took := range []time.Duration{1100 * time.Millisecond, 3100 * time.Millisecond, 4500 * time.Millisecond} {
		for lostReplies := range 4 {
			inBubble(t, "no caller fails", func(t *testing.T) {
				w := newWire(t, 0, 0)
				g := start(t, newAssigner(t, w, lease.Config{}), uid.CachedConfig{})
				for range 3 {
					w.set(func() { w.read, w.write, w.silent = took, took, lostReplies })
					demand(t, g, 1, 3*ttl)
				}
				assert.Zero(t, g.Stats().LeasesLost)
			})
		}
		for _, read := range []time.Duration{0, took} {
			inBubble(t, "a start succeeds", func(t *testing.T) {
				w := newWire(t, read, took)
				demand(t, start(t, newAssigner(t, w, lease.Config{}), uid.CachedConfig{}), 1, 3*ttl)
				w.set(func() { assert.InDelta(t, 5+3*3, len(w.calls), 1, "one write for each renewal") })
			})
		}
	}
	inBubble(t, "a generator that borrows reserves for longer", func(t *testing.T) {
		w := newWire(t, 4500*time.Millisecond, 4500*time.Millisecond)
		g := start(t, newAssigner(t, w, lease.Config{}), borrowing)
		for _, ticks := range []int{2, 4, 8, 16, 32} {
			demand(t, g, ticks<<seqBits, ttl)
		}
	})
}

func TestDeadConnection(t *testing.T) {
	inBubble(t, "costs a caller a third of MaxWait", func(t *testing.T) {
		w := newWire(t, 0, 0)
		g := start(t, newAssigner(t, w, lease.Config{}), borrowing)
		demand(t, g, 1, ttl+time.Second)
		w.set(func() { w.silent = 1 })
		began := time.Now()
		require.NoError(t, g.Fill(t.Context(), make([]uid.ID, 100<<seqBits))) // more than is reserved
		assert.Equal(t, time.Second, time.Since(began))
		assert.Zero(t, g.Stats().RenewFailures)
	})
	inBubble(t, "and nothing else fails Assign in about 20 s", func(t *testing.T) {
		began := time.Now()
		_, err := newAssigner(t, &wire{silent: 100}, lease.Config{}).Assign(t.Context(), request)
		assert.ErrorContains(t, err, "the store gave no answer within 5s")
		assert.InDelta(t, 18, time.Since(began).Seconds(), 3)
	})
}

func TestFailingStore(t *testing.T) {
	for name, leaseLost := range map[string]bool{"under a lease": false, "while it replaces one": true} {
		inBubble(t, "gets a call a second "+name, func(t *testing.T) {
			w := newWire(t, 0, 0)
			a := newAssigner(t, w, lease.Config{})
			starts := 0
			g := start(t, worker.AssignerFunc(func(ctx context.Context, req worker.Request) (worker.Grant, error) {
				if starts++; starts == 2 {
					w.mu.Lock()
					w.fail = errDown
					w.mu.Unlock()
				}
				return a.Assign(ctx, req)
			}), uid.CachedConfig{})
			if leaseLost {
				w.put(t, 0, "OTHER", 2*ttl)
			} else {
				w.set(func() { w.fail = errDown })
			}
			time.Sleep(ttl)
			w.set(func() { w.calls = nil })
			time.Sleep(ttl + rand.N(10*time.Second))
			_, err := g.Next()
			require.ErrorIs(t, err, errDown)

			gaps := map[time.Duration]bool{}
			w.set(func() {
				assert.InDelta(t, 1.1, float64(len(w.calls))/time.Since(w.calls[0]).Seconds(), 0.25)
				for i := range w.calls[1:] {
					gaps[w.calls[i+1].Sub(w.calls[i])] = true
				}
				w.fail = nil
			})
			assert.Greater(t, len(gaps), 50, "jitter")
			time.Sleep(1250 * time.Millisecond)
			synctest.Wait()
			demand(t, g, 1, ttl)
		})
	}
	inBubble(t, "is left alone as it asks, while the reservation lasts", func(t *testing.T) {
		w := newWire(t, 0, 0)
		g := start(t, newAssigner(t, w, lease.Config{}), uid.CachedConfig{})
		w.set(func() { w.fail, w.calls = lease.RetryAfter(errDown, 8*time.Second), nil })
		demand(t, g, 1, 55*time.Second)
		w.set(func() {
			assert.InDelta(t, 4.5, len(w.calls), 0.5)
			w.fail = lease.RetryAfter(errDown, time.Hour)
		})
		time.Sleep(3 * time.Second)
		w.set(func() { w.fail = nil })
		demand(t, g, 1, ttl)
	})
}

func TestStartThatIsCalledOffGivesItsWorkerIDBack(t *testing.T) {
	for after := range 100 * time.Millisecond / (3 * time.Millisecond) {
		synctest.Test(t, func(t *testing.T) {
			w := newWire(t, 10*time.Millisecond, 10*time.Millisecond)
			ctx, cancel := context.WithTimeout(t.Context(), after*3*time.Millisecond)
			defer cancel()
			if g, err := uid.NewCached(ctx, newAssigner(t, w, lease.Config{}), uid.CachedConfig{}); err == nil {
				require.NoError(t, g.Close())
			}
			assert.False(t, w.get(0).Held() || w.get(1).Held(), "called off after %v", after*3*time.Millisecond)
		})
	}
	inBubble(t, "if its claim is still under way", func(t *testing.T) {
		s := newStage(t, 1)
		ctx, cancel := context.WithCancel(t.Context())
		s.then(func(ctx context.Context, w write) (string, error) {
			cancel()
			done := make(chan struct{})
			time.AfterFunc(100*time.Millisecond, func() {
				_, _ = w()
				close(done)
			})
			select {
			case <-done:
			case <-ctx.Done():
			}
			return "", errDown
		})
		_, err := newAssigner(t, s, lease.Config{}).Assign(ctx, request)
		require.ErrorIs(t, err, context.Canceled)
		time.Sleep(time.Second)
		assert.NotEmpty(t, s.get(0).Version)
		assert.False(t, s.get(0).Held())
	})
}
