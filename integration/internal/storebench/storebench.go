// Package storebench measures a store of leases.
package storebench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// A Store is a store that starts empty. The functions here set it up.
type Store struct {
	Open   func() *lease.Assigner // with default settings and connections of its own, as a new process has
	Writes func() int64           // counts the writes so far
}

// setUp returns an assigner of the store, which it sets up first.
func (s Store) setUp(t testing.TB) *lease.Assigner {
	a := s.Open()
	require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: uid.Standard(), Count: 1024}))
	return a
}

// Run runs every benchmark, each on a store from setup.
func Run(b *testing.B, setup func(testing.TB) Store) {
	b.Run("Next", func(b *testing.B) { next(b, setup(b)) })
	b.Run("Renewal", func(b *testing.B) {
		renewals := max(b.N, 100)
		writes, took := Renew(b, setup(b), renewals)
		b.ReportMetric(float64(took)/float64(renewals), "ns/op")
		b.ReportMetric(float64(writes)/float64(renewals), "writes/renewal")
	})
	b.Run("200Starts", func(b *testing.B) {
		var first, again time.Duration // on an empty store, and on what that left
		for b.Loop() {
			s := setup(b)
			first += StartAtOnce(b, s, 200)
			again += StartAtOnce(b, s, 200)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(first.Seconds()/float64(b.N), "s/all-new")
		b.ReportMetric(again.Seconds()/float64(b.N), "s/all-again")
	})
}

// disposable grants what a disposable assigner does: a worker ID with no lease.
var disposable = worker.AssignerFunc(func(context.Context, worker.Request) (worker.Grant, error) {
	return worker.Grant{ID: 1, Disposable: true}, nil
})

// next compares Next under a lease with Next under a disposable ID.
func next(b *testing.B, s Store) {
	var loops [2]func(n int) error
	for i, a := range []worker.Assigner{s.setUp(b), disposable} {
		// The lead has no limit that a run can reach, so that neither waits for the clock.
		g, err := uid.NewCached(b.Context(), a, uid.CachedConfig{Layout: uid.Standard(), MaxLead: 1000 * time.Hour})
		require.NoError(b, err)
		defer func() { _ = g.Close() }()
		loops[i] = func(n int) error {
			for range n {
				if _, err := g.Next(); err != nil {
					return err
				}
			}
			return nil
		}
	}
	Compare(b, "x-disposable", loops[0], loops[1])
}

// Compare reports the time of a call in loop, and its ratio to the time of one in yardstick. Each
// makes n calls. The two take turns, so that both meet the same load on the machine.
func Compare(b *testing.B, unit string, loop, yardstick func(n int) error) {
	const rounds, calls = 201, 2_000_000
	loops := [2]func(n int) error{loop, yardstick}
	var costs [2][]float64
	var ratios []float64
	for round := range rounds {
		for _, i := range []int{round % 2, 1 - round%2} {
			began := time.Now()
			require.NoError(b, loops[i](calls))
			costs[i] = append(costs[i], float64(time.Since(began))/calls)
		}
		ratios = append(ratios, costs[0][round]/costs[1][round])
	}
	// The medians shrug off the machine's other work. The means count every wait for the store.
	b.ReportMetric(median(costs[0]), "ns/op")
	b.ReportMetric(median(ratios), unit+"-median")
	b.ReportMetric(sum(costs[0])/sum(costs[1]), unit+"-mean")
}

// Open sets up the new store at address, and measures the time from uidgen.Open to the first ID.
func Open(b *testing.B, address string) {
	require.NoError(b, uidgen.Init(b.Context(), address, uidgen.Setup{}))
	ms := make([]float64, 100)
	for i := range ms {
		began := time.Now()
		g, err := uidgen.Open(b.Context(), address, uid.CachedConfig{})
		require.NoError(b, err)
		_, err = g.Next()
		ms[i] = time.Since(began).Seconds() * 1000
		require.NoError(b, errors.Join(err, g.Close()))
	}
	slices.Sort(ms)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ms), "median-ms")
	b.ReportMetric(ms[len(ms)*9/10], "p90-ms")
}

func median(xs []float64) float64 { return slices.Sorted(slices.Values(xs))[len(xs)/2] }

func sum(xs []float64) (total float64) {
	for _, x := range xs {
		total += x
	}
	return total
}

// Renew renews one lease n times, and returns the writes and the time that it took.
func Renew(t testing.TB, s Store, n int) (writes int64, took time.Duration) {
	t.Helper()
	g, err := s.setUp(t).Assign(t.Context(), worker.Request{MaxID: 1023, Layout: uid.Standard().String()})
	require.NoError(t, err)
	before, began := s.Writes(), time.Now()
	for range n {
		_, err := g.Lease.Reserve(t.Context(), time.Now())
		require.NoError(t, err)
	}
	took = time.Since(began)
	return s.Writes() - before, took
}

// StartAtOnce starts n generators together, and returns how long the last took. All must
// start, and give different IDs. It closes them.
func StartAtOnce(t testing.TB, s Store, n int) time.Duration {
	t.Helper()
	s.setUp(t)
	var wg sync.WaitGroup
	generators, gate := make([]*uid.CachedGenerator, n), make(chan struct{})
	for i := range n {
		a := s.Open()
		wg.Go(func() {
			<-gate
			var err error
			generators[i], err = uid.NewCached(t.Context(), a, uid.CachedConfig{})
			assert.NoError(t, err)
		})
	}
	began := time.Now()
	close(gate)
	wg.Wait()
	took := time.Since(began)

	var log idlog.Log
	for i, g := range generators {
		if ids := make([]uid.ID, 1000); g != nil && assert.NoError(t, g.Fill(t.Context(), ids)) {
			log.Add(fmt.Sprint("generator ", i), ids...)
		}
	}
	for _, g := range generators {
		if g != nil {
			assert.NoError(t, g.Close())
		}
	}
	log.Check(t)
	return took
}
