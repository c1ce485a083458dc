package lease_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

var (
	simSeed      = flag.Uint64("sim.seed", 1, "the first seed of each simulation")
	simSchedules = flag.Uint64("sim.schedules", testsize.Pick[uint64](100, 1000), "how many seeds each simulation runs")
)

// TestSimulation runs the real generators and the real lease protocol, in virtual
// time, on a sound store. Writes to it are lost, delayed, reordered and sent twice, and reads are
// stale. Processes compete for few worker IDs, pause and die, and their clocks are skewed and step.
// Half of the servers restart, and in a third of the stores a worker ID is retired. None may raise the alarm.
//
// A seed fixes the faults and the workload, but not the pauses between retries or the
// order of goroutines that are ready in the same instant. So a replay can need a few tries.
func TestSimulation(t *testing.T) {
	var total simTally
	eachSeed(t, func(s *simulation) {
		s.run()
		total.ids += len(s.owner)
		total.starts += s.starts
		total.lost += s.lost
	})
	t.Logf("%d schedules: %d IDs, %d starts, %d leases lost", *simSchedules, total.ids, total.starts, total.lost)
	if *simSchedules >= 100 {
		assert.Greater(t, total.lost, int64(*simSchedules/10), "too few takeovers to test them")
	}
}

func eachSeed(t *testing.T, schedule func(*simulation)) {
	for seed := *simSeed; seed < *simSeed+*simSchedules; seed++ {
		synctest.Test(t, func(t *testing.T) {
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("replay with: go test ./worker/lease -run '^%s$' -count 100 -sim.schedules 1 -sim.seed %d", t.Name(), seed)
				}
			})
			defer time.Sleep(simSettle)
			schedule(&simulation{t: t, seed: seed, owner: map[uid.ID]string{}})
		})
	}
}

type simTally struct {
	ids, starts int
	lost        int64
}

type simulation struct {
	t     *testing.T
	seed  uint64
	store simStore

	steadyClocks bool // none steps back, so no holder uses time from before its claim

	mu      sync.Mutex
	owner   map[uid.ID]string
	highest uid.ID
	spans   []*simSpan
	simTally
}

// healthyAssigner returns one whose calls take up to 20 ms, and meet no faults.
func (s *simulation) healthyAssigner(rng *rand.Rand) *lease.Assigner {
	return newAssigner(s.t, s.link(rng), lease.Config{})
}

func (s *simulation) link(rng *rand.Rand) *simLink {
	return &simLink{store: &s.store, rng: rand.New(rand.NewPCG(rng.Uint64(), 0))}
}

// setUp sets the store up for count worker IDs. If it is a server, it gives an incarnation.
func (s *simulation) setUp(l uid.Layout, count int64, server bool) {
	if server {
		s.store.restart()
	}
	require.NoError(s.t, s.healthyAssigner(rand.New(rand.NewPCG(s.seed, 96))).Init(s.t.Context(), lease.Setup{Layout: l, Count: count}))
}

func (s *simulation) run() {
	s.setUp(s.config(nil).Layout, int64(2+s.seed%2*2), s.seed/2%2 == 1)
	s.store.remembers = true
	var processes sync.WaitGroup
	if s.seed/2%2 == 1 {
		processes.Go(func() {
			time.Sleep(between(rand.New(rand.NewPCG(s.seed, 97)), 0, 10*simTTL))
			s.store.restart()
		})
	}
	if s.seed%3 == 0 {
		processes.Go(func() {
			rng := rand.New(rand.NewPCG(s.seed, 98))
			time.Sleep(between(rng, 0, 10*simTTL))
			assert.NoError(s.t, s.healthyAssigner(rng).Retire(s.t.Context(), 1))
		})
	}
	for p := range uint64(4) {
		processes.Go(func() {
			rng := rand.New(rand.NewPCG(s.seed, p))
			for life := range 3 {
				time.Sleep(time.Duration(rng.Int64N(int64(simTTL))))
				s.live(fmt.Sprintf("process %d, life %d", p, life), rng)
			}
		})
	}
	processes.Wait()

	// Once the faults end, service resumes.
	time.Sleep(simSettle + simTTL)
	a, _ := s.assigner(rand.New(rand.NewPCG(s.seed, 99)), 0)
	g, err := uid.NewCached(s.t.Context(), a, s.config(time.Now))
	require.NoError(s.t, err)
	ids := make([]uid.ID, 50)
	require.NoError(s.t, g.Fill(s.t.Context(), ids))
	s.record("the survivor", 0, ids)
	require.NoError(s.t, g.Close())
	assert.Empty(s.t, s.overlaps())
	assert.Zero(s.t, s.store.get(lease.LayoutID).ReservedUntilMs, "a sound store has no floor")
	assert.Equal(s.t, s.seed%3 == 0, s.store.get(1).Retired())
}

// assigner returns one whose link has that many faults in a hundred calls.
func (s *simulation) assigner(rng *rand.Rand, faults int) (worker.Assigner, *simLink) {
	link := s.link(rng)
	link.faults, link.stale, link.resent = faults, faults, faults/2
	return s.watch(newAssigner(s.t, link, lease.Config{TTL: simTTL})), link
}

func (s *simulation) config(now func() time.Time) uid.CachedConfig {
	return uid.CachedConfig{
		Layout: uid.Layout{TimeBits: 36, WorkerBits: 2, SeqBits: 1, Epoch: time.Unix(0, 0), Tick: 250 * time.Millisecond},
		Logger: slog.New(slog.DiscardHandler),
		Now:    now,

		MaxLead: time.Hour, // so that reservations run far ahead, and a slow clock can start
	}
}

// start returns a generator of either kind, with some of its options, and its After.
func (s *simulation) start(a worker.Assigner, now func() time.Time, rng *rand.Rand) (uid.Generator, uid.ID, error) {
	cfg := s.config(now)
	ctx, cancel := context.WithTimeout(s.t.Context(), 10*simTTL)
	defer cancel()
	if rng.IntN(4) == 0 {
		s.mu.Lock()
		cfg.After = s.highest
		s.mu.Unlock()
	}
	if rng.IntN(2) == 0 {
		cfg.MaxClockJump = simTTL
	}
	switch rng.IntN(3) {
	case 0:
		g, err := uid.NewDefault(ctx, a, uid.Config{
			Layout: cfg.Layout, Logger: cfg.Logger, Now: cfg.Now, After: cfg.After, MaxClockJump: cfg.MaxClockJump,
		})
		return g, cfg.After, err
	case 1:
		cfg.MaxLead = 0 // the default
	}
	g, err := uid.NewCached(ctx, a, cfg)
	return g, cfg.After, err
}

// live is one process from its start to its exit or death.
func (s *simulation) live(name string, rng *rand.Rand) {
	a, link := s.assigner(rng, rng.IntN(40))
	var skew atomic.Int64
	skew.Store(int64([]time.Duration{0, 0, time.Second, -2 * time.Second, -10 * time.Minute}[rng.IntN(5)]))
	g, after, err := s.start(a, func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }, rng)
	if err != nil {
		return // faults may cost availability
	}

	// A handle draws beside the shared calls, and goes on until a moment after Close.
	var handle sync.WaitGroup
	var closed atomic.Bool
	defer handle.Wait()
	defer closed.Store(true)
	if cached, ok := g.(*uid.CachedGenerator); ok {
		rng := rand.New(rand.NewPCG(rng.Uint64(), 0))
		handle.Go(func() {
			local, last := cached.Local(), after
			for !closed.Load() {
				time.Sleep(time.Duration(rng.Int64N(int64(simTTL))))
				for range 1 + rng.IntN(8) {
					id, err := local.Next()
					if err != nil {
						break
					}
					last = s.record(name+", handle", last, []uid.ID{id})
				}
			}
		})
	}

	last := after
	for range 1 + rng.IntN(6) {
		link.setCut(rng.IntN(3) == 0)
		if rng.IntN(8) == 0 {
			skew.Add(rng.Int64N(int64(6*simTTL)) - int64(3*simTTL))
		}
		time.Sleep(time.Duration(rng.Int64N(int64(3 * simTTL / 2))))
		ctx, cancel := context.WithTimeout(s.t.Context(), 10*simTTL)
		if ids := make([]uid.ID, 1+rng.IntN(30)); g.Fill(ctx, ids) == nil {
			last = s.record(name, last, ids)
		}
		cancel()
	}
	link.setCut(rng.IntN(2) == 0) // a death is an exit whose release never arrives
	_ = g.Close()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.starts++
	s.lost += g.Stats().LeasesLost
	assert.Zero(s.t, g.Stats().StoreRollbacks, "a sound store raised the alarm")
}

func (s *simulation) record(name string, last uid.ID, ids []uid.ID) uid.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if other, seen := s.owner[id]; seen {
			s.t.Errorf("ID %d came twice: from %s and from %s", id, other, name)
			break
		}
		if id <= last {
			s.t.Errorf("%s got %d after %d", name, id, last)
		}
		s.owner[id], s.highest, last = name, max(s.highest, id), id
	}
	return last
}
