package lease_test

// Simulations of a loss that no quarantine covers, since the store gives no incarnation. A start
// follows it before the floor is raised.

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// A simService is a generator with the default settings, on Wide.
type simService struct {
	*uid.CachedGenerator
	began time.Time // when its start returned

	mu       sync.Mutex
	renewals [][2]time.Time // from call to return

	issuedAt map[simTick]time.Time // when it last issued an ID of each tick
}

type simTick struct{ worker, unix int64 }

// A timedLease notes the renewals of a service.
type timedLease struct {
	worker.Lease
	service *simService
}

func (l timedLease) Reserve(ctx context.Context, need time.Time) (time.Time, error) {
	called := time.Now()
	until, err := l.Lease.Reserve(ctx, need)
	l.service.mu.Lock()
	defer l.service.mu.Unlock()
	l.service.renewals = append(l.service.renewals, [2]time.Time{called, time.Now()})
	return until, err
}

func (s *simulation) startService(rng *rand.Rand) (*simService, error) {
	a, service := s.healthyAssigner(rng), &simService{issuedAt: map[simTick]time.Time{}}
	gen, err := uid.NewCached(s.t.Context(), worker.AssignerFunc(func(ctx context.Context, req worker.Request) (worker.Grant, error) {
		grant, err := a.Assign(ctx, req)
		grant.Lease = timedLease{grant.Lease, service}
		return grant, err
	}), uid.CachedConfig{Layout: uid.Wide(), Logger: slog.New(slog.DiscardHandler)})
	service.CachedGenerator, service.began = gen, time.Now()
	return service, err
}

// issue takes two IDs a second until ctx ends.
func (v *simService) issue(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(time.Second / 2) {
		if id, err := v.Next(); err == nil {
			p, _ := v.Layout().Decompose(id)
			v.issuedAt[simTick{p.Worker, p.Time.Unix()}] = time.Now()
		}
	}
}

// sharedWith returns a worker ID of which both services have used the same tick.
func (v *simService) sharedWith(other *simService) (workerID int64, shared bool) {
	for tick := range v.issuedAt {
		if _, ok := other.issuedAt[tick]; ok {
			return tick.worker, true
		}
	}
	return 0, false
}

// stoppedAtRenewal reports whether the service issued nothing under a worker ID once its first
// renewal after since had returned.
func (v *simService) stoppedAtRenewal(workerID int64, since time.Time) bool {
	for _, renewal := range v.renewals {
		if renewal[0].Before(since) {
			continue
		}
		for tick, at := range v.issuedAt {
			// From the floor on, it may lease the same worker ID again.
			if tick.worker == workerID && at.After(renewal[1]) && at.Sub(renewal[1]) < ttl {
				return false
			}
		}
		return true
	}
	return false
}

// A simRate counts the runs of one kind, and those in which two holders shared a tick. IDs can
// repeat only in those.
type simRate struct{ runs, shared int }

func (r simRate) add(shared bool) simRate {
	if r.runs++; shared {
		r.shared++
	}
	return r
}

// Six services run. A failover loses the last one's claim, or 100 s of all their renewals, and a
// seventh starts within 8 s. On a range of 8 that often goes wrong, and must raise the alarm.
func TestSimulatedFailover(t *testing.T) {
	type kind struct {
		workers    int64
		losesClaim bool
	}
	rates := map[kind]simRate{}
	eachSeed(t, func(s *simulation) {
		k := kind{[]int64{8, 1024}[s.seed%2], s.seed/2%2 == 1}
		rates[k] = rates[k].add(s.failOver(k.workers, k.losesClaim))
	})
	for k, rate := range rates {
		t.Logf("%+v: %+v", k, rate)
		if k.workers > 8 {
			assert.LessOrEqual(t, rate.shared, 4+rate.runs/25, "starts do not spread")
		} else if k.losesClaim && rate.runs >= 25 {
			assert.Positive(t, rate.shared, "too few collisions to test the alarm")
		}
	}
}

// failOver reports whether any two services shared a tick.
func (s *simulation) failOver(workers int64, losesClaim bool) (shared bool) {
	rng := rand.New(rand.NewPCG(s.seed, 0))
	time.Sleep(time.Until(uid.Wide().Epoch.AddDate(1, 0, 0)))
	s.setUp(uid.Wide(), workers, false)
	var services []*simService
	var backup []lease.Record
	for range 6 {
		time.Sleep(between(rng, 0, ttl/3)) // so that their renewals are unrelated
		backup = s.store.backup()
		service, err := s.startService(rng)
		require.NoError(s.t, err)
		services = append(services, service)
	}
	if losesClaim {
		time.Sleep(between(rng, 0, 5*time.Second))
	} else {
		time.Sleep(between(rng, 0, ttl/3))
		backup = s.store.backup()
		time.Sleep(100 * time.Second)
	}
	s.store.restore(backup)

	var callers sync.WaitGroup
	ctx, stop := context.WithCancel(s.t.Context())
	for _, service := range services {
		callers.Go(func() { service.issue(ctx) })
	}
	time.Sleep(between(rng, 0, 8*time.Second))
	newcomer, err := s.startService(rng)
	require.NoError(s.t, err)
	services = append(services, newcomer)
	callers.Go(func() { newcomer.issue(ctx) })
	time.Sleep(ttl / 2)
	if slices.ContainsFunc(services, func(v *simService) bool { return v.Stats().LeasesLost > 0 }) {
		time.Sleep(ttl + ttl/2) // it leases again, and must not take a neighbour's time
	}
	stop()
	callers.Wait()
	for _, service := range services {
		_, err := service.Next()
		assert.NoError(s.t, err)
		assert.NoError(s.t, service.Close())
	}

	for i, newer := range services {
		for _, older := range services[:i] {
			if workerID, ok := newer.sharedWith(older); ok {
				shared = true
				assert.Same(s.t, newcomer, newer, "two of the running services shared a tick")
				assert.Positive(s.t, older.Stats().StoreRollbacks+newer.Stats().StoreRollbacks, "no alarm")
				assert.True(s.t, older.stoppedAtRenewal(workerID, newer.began) || newer.stoppedAtRenewal(workerID, newer.began), "the overlap went on")
			}
		}
	}
	return shared
}

// A failover loses a backfill's claim, and the job runs again. No holder is left to notice.
func TestSimulatedBackfillAfterFailover(t *testing.T) {
	var rate simRate
	eachSeed(t, func(s *simulation) {
		rng := rand.New(rand.NewPCG(s.seed, 0))
		time.Sleep(time.Until(uid.Wide().Epoch.AddDate(1, 0, 0)))
		s.setUp(uid.Wide(), 0, s.seed%2 == 1)
		backfill := func() int64 {
			b, err := uid.NewBackfill(s.t.Context(), s.healthyAssigner(rng), uid.Wide())
			require.NoError(s.t, err)
			id, err := b.At(uid.Wide().Epoch.Add(time.Hour))
			require.NoError(s.t, err)
			p, _ := uid.Wide().Decompose(id)
			return p.Worker
		}
		backup := s.store.backup()
		first := backfill()
		s.store.restore(backup)
		rate = rate.add(backfill() == first)
	})
	t.Logf("%+v", rate)
	assert.LessOrEqual(t, rate.shared, 4+rate.runs/25, "backfills do not spread")
}
