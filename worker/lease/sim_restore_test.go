package lease_test

// Simulations of a server that loses data, with no operator.

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

// simLosses is how often each schedule of TestSimulatedRestore loses data.
const simLosses = 2

// A fleet with the default settings fills up to half of a range of 4, 16 or 1,024. Its members come,
// go, die and are cut off, and their clocks differ by up to 20 s. The server goes back to a random
// earlier state, and processes start at once or within a TTL. Once the spares are back, all that
// happens again. No two leases may share time, and no start may wait while there are spares enough.
func TestSimulatedRestore(t *testing.T) {
	eachSeed(t, func(s *simulation) {
		s.loseData(true)
		assert.Empty(s.t, s.overlaps())
	})
	t.Logf("%d losses", simLosses**simSchedules)
}

// Without an incarnation the same schedules do harm, so TestSimulatedRestore tests the quarantine.
func TestSimulatedRestoreWithoutIncarnation(t *testing.T) {
	var rate simRate
	eachSeed(t, func(s *simulation) {
		if s.seed%4 == 0 {
			s.loseData(false)
			rate = rate.add(len(s.overlaps()) > 0)
		}
	})
	t.Logf("%+v", rate)
	assert.GreaterOrEqual(t, rate.shared, rate.runs/10)
}

// A simHolder is an idle generator. The time that it reserves is what counts.
type simHolder struct {
	*uid.CachedGenerator
	link *simLink
}

func (s *simulation) startHolder(rng *rand.Rand) simHolder {
	link, skew := s.link(rng), between(rng, 0, 20*time.Second)
	g, err := uid.NewCached(s.t.Context(), s.watch(newAssigner(s.t, link, lease.Config{})), uid.CachedConfig{
		Layout: uid.Milli(), Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return time.Now().Add(skew) },

		MaxLead: 30 * time.Second, // or a slow clock could not follow a fast one
	})
	require.NoError(s.t, err)
	return simHolder{g, link}
}

func (s *simulation) loseData(server bool) {
	rng := rand.New(rand.NewPCG(s.seed, 0))
	time.Sleep(time.Until(uid.Milli().Epoch.AddDate(1, 0, 0)))
	s.steadyClocks = true
	count := []int64{4, 16, 1024}[s.seed%3]
	s.setUp(uid.Milli(), count, server)
	most := int(min(count/2, 4)) // holders at a time, with those that are dead but have not expired
	var fleet []simHolder
	stop := func(i int) {
		_ = fleet[i].Close()
		fleet = slices.Delete(fleet, i, i+1)
	}
	backups := [][]lease.Record{s.store.backup()}

	for range simLosses {
		for range 1 + rng.IntN(6) {
			if len(fleet) == most || len(fleet) > 0 && rng.IntN(3) == 0 {
				stop(rng.IntN(len(fleet)))
			}
			fleet = append(fleet, s.startHolder(rng))
			time.Sleep(between(rng, 0, ttl/3))
			backups = append(backups, s.store.backup())
		}
		before := len(fleet)
		for _, h := range fleet {
			h.link.setCut(rng.IntN(3) == 0) // such a holder cannot mend the loss
		}
		s.store.restore(backups[rng.IntN(len(backups))])

		var starts sync.WaitGroup
		newcomers := make([]simHolder, 1+rng.IntN(most))
		took := make([]time.Duration, len(newcomers))
		for i := range newcomers {
			pause, rng := []time.Duration{0, between(rng, 0, ttl)}[rng.IntN(2)], rand.New(rand.NewPCG(rng.Uint64(), 0))
			starts.Go(func() {
				time.Sleep(pause)
				began := time.Now()
				newcomers[i] = s.startHolder(rng)
				took[i] = time.Since(began)
			})
		}
		starts.Wait()
		wanted := len(newcomers)
		for _, h := range fleet {
			if h.Stats().Spare { // it gave up its worker ID, whose restored record was an earlier holder's
				wanted++
			}
		}
		if server && wanted <= int(count/2) {
			assert.Less(s.t, slices.Max(took), time.Second, "the longest start")
		}
		fleet = append(fleet, newcomers...)

		// The deploy that brought the newcomers retires some of the others. The rest come back to life.
		time.Sleep(between(rng, 0, ttl))
		for ; len(fleet) > most; before-- {
			stop(rng.IntN(before))
		}
		for _, h := range fleet {
			h.link.setCut(false)
		}
		time.Sleep(4 * ttl)
		for _, h := range fleet {
			_, err := h.Next()
			require.NoError(s.t, err)
			assert.False(s.t, h.Stats().Spare, "a holder has kept its spare")
		}
	}
	for len(fleet) > 0 {
		stop(0)
	}
}
