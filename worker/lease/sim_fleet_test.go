package lease_test

// Simulations of a fleet with the default settings, and a worker ID for every process.

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// simRecovery is how soon every generator issues again once the faults have stopped: a call
// that is silent for 5 s, a pause, and the calls that replace a lease.
const simRecovery = 7 * time.Second

var fleetLayout = uid.Layout{TimeBits: 34, WorkerBits: 6, SeqBits: 2, Epoch: time.Unix(0, 0)}

// A simMember is a generator with one caller, which takes an ID about once a second.
type simMember struct {
	uid.Generator
	link     *simLink
	failures atomic.Int64
	stop     func()
}

// join starts a member. Its starts, and its replacements of a lost lease, wait for mayStart.
func (s *simulation) join(name string, rng *rand.Rand, batch int, mayStart func(context.Context) bool) *simMember {
	m := &simMember{link: s.link(rng)}
	a := newAssigner(s.t, m.link, lease.Config{})
	gated := worker.AssignerFunc(func(ctx context.Context, req worker.Request) (worker.Grant, error) {
		for mayStart != nil && !mayStart(ctx) && ctx.Err() == nil {
			time.Sleep(100 * time.Millisecond)
		}
		return a.Assign(ctx, req)
	})
	layout, log := fleetLayout, slog.New(slog.DiscardHandler)
	var err error
	if batch == 1 && rng.IntN(2) == 0 && mayStart != nil {
		m.Generator, err = uid.NewDefault(s.t.Context(), gated, uid.Config{Layout: layout, Logger: log})
	} else {
		m.Generator, err = uid.NewCached(s.t.Context(), gated, uid.CachedConfig{Layout: layout, Logger: log, MaxLead: time.Hour})
	}
	require.NoError(s.t, err)

	var caller sync.WaitGroup
	ctx, cancel := context.WithCancel(s.t.Context())
	pause := time.Second + time.Duration(rng.IntN(500))*time.Millisecond
	caller.Go(func() {
		for last, ids := uid.ID(0), make([]uid.ID, batch); ctx.Err() == nil; time.Sleep(pause) {
			if err := m.Fill(ctx, ids); err == nil {
				last = s.record(name, last, ids)
			} else if ctx.Err() == nil {
				m.failures.Add(1)
			}
		}
	})
	m.stop = func() {
		cancel()
		_ = m.Close()
		caller.Wait()
	}
	return m
}

func always(context.Context) bool { return true }

func between(rng *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(rng.Int64N(int64(most-least)))
}

// Calls are lost, silent, late and slow, for long enough that leases pass to others.
func TestSimulatedProgress(t *testing.T) {
	eachSeed(t, func(s *simulation) {
		rng := rand.New(rand.NewPCG(s.seed, 0))
		s.setUp(fleetLayout, 0, s.seed%2 == 1)
		var members []*simMember
		for i := range 3 {
			m := s.join(fmt.Sprint("member ", i), rng, 1, always)
			defer m.stop()
			m.link.set([]int{30, 70, 100}[rng.IntN(3)], between(rng, 0, 6*time.Second))
			m.link.setCut(rng.IntN(3) == 0)
			members = append(members, m)
		}
		time.Sleep(between(rng, ttl, 2*ttl))
		defer s.join("the newcomer", rng, 1, always).stop()
		time.Sleep(between(rng, 0, ttl/2))

		for _, m := range members {
			m.link.set(0, 0)
			m.link.setCut(false)
		}
		time.Sleep(simRecovery)
		for _, m := range members {
			_, err := m.Next()
			require.NoError(s.t, err)
			m.failures.Store(0)
		}
		time.Sleep(ttl / 2) // late writes arrive, and must stop nobody
		for _, m := range members {
			require.Zero(s.t, m.failures.Load())
		}
	})
}

// A store that gives no incarnation goes back to its setup, or to a copy of some minutes before.
// There are three cases:
//
//   - Holders that do not borrow, and new starts as soon as the first of them has noticed.
//   - The same, but some holders are cut off until their leases have expired, and all links are faulty.
//   - Holders that borrow at different rates, and no new starts.
func TestSimulatedLoss(t *testing.T) {
	eachSeed(t, func(s *simulation) {
		rng := rand.New(rand.NewPCG(s.seed, 0))
		emptied, faulty, borrowing := s.seed/2%2 == 0, s.seed/4%3 == 1, s.seed/4%3 == 2
		s.setUp(fleetLayout, 0, false)
		var lost atomic.Bool
		members := make([]*simMember, 6)
		noticed := func(context.Context) bool {
			var n int64
			for i := 0; lost.Load() && i < len(members); i++ {
				n += members[i].Stats().StoreRollbacks
			}
			return n > 0 || !lost.Load()
		}
		start := func(i int) {
			batch := 1
			if borrowing {
				batch += rng.IntN(12)
			}
			members[i] = s.join(fmt.Sprintf("member %d of %v", i, time.Now()), rng, batch, noticed)
			time.Sleep(between(rng, 0, 5*time.Second))
		}

		// The copy lacks some worker IDs, and has earlier holders of others.
		backup := s.store.backup()
		copyAt := rng.IntN(len(members))
		for i := range members {
			if start(i); i == copyAt && !emptied {
				backup = s.store.backup()
			}
		}
		for range 2 {
			i := rng.IntN(len(members))
			members[i].stop()
			start(i)
		}
		time.Sleep(between(rng, ttl, 2*ttl))
		for i, m := range members {
			defer m.stop()
			if faulty {
				m.link.set(30, 0)
				m.link.setCut(i > 0 && rng.IntN(2) == 0)
			}
		}
		s.store.restore(backup)
		lost.Store(true)

		for began := time.Now(); !noticed(s.t.Context()); time.Sleep(10 * time.Millisecond) {
			require.Less(s.t, time.Since(began), 5*ttl, "no holder noticed")
		}
		for i := 0; i < 2 && !borrowing; i++ {
			defer s.join(fmt.Sprint("newcomer ", i), rng, 1, nil).stop()
		}
		time.Sleep(ttl)
		for _, m := range members {
			m.link.set(0, 0)
			m.link.setCut(false)
		}

		// A holder that lost its worker ID goes on from the floor, which is about a TTL ahead.
		time.Sleep(ttl + 2*simRecovery)
		for _, m := range members {
			_, err := m.Next()
			assert.NoError(s.t, err)
			if stats := m.Stats(); !faulty && stats.LeasesLost == 0 {
				assert.Zero(s.t, m.failures.Load(), "a holder that wrote its record back failed a caller")
				assert.EqualValues(s.t, 1, stats.StoreRollbacks)
			} else {
				assert.False(s.t, borrowing, "a lease was lost, though nobody started")
			}
		}
	})
}
