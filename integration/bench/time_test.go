package bench

// What the generators do when they may not borrow time. These run for a set time,
// whatever b.N is.

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

func capped(l uid.Layout) uid.CachedConfig {
	return uid.CachedConfig{Layout: l, MaxLead: time.Second, RejectedTake: uid.WaitAtMaxLead}
}

// BenchmarkSustained measures what is left once no more time can be borrowed.
func BenchmarkSustained(b *testing.B) {
	local := func(g *uid.CachedGenerator) loop { return localLoop(g.Local()) }
	for _, c := range []struct {
		name   string
		layout uid.Layout
		loop   func(*uid.CachedGenerator) loop
	}{
		{"wide", uid.Wide(), cachedLoop},
		{"27bits", withSeqBits(27), cachedLoop},
		{"29bits-local", withSeqBits(29), local},
	} {
		b.Run("of="+c.name, func(b *testing.B) {
			cfg, waited := capped(c.layout), false
			cfg.RejectedTake = func(r uid.Rejection) error {
				waited = true
				return uid.WaitAtMaxLead(r)
			}
			g := newCached(b, throwAway, cfg)
			run := c.loop(g)

			// Fill spends the lead, which a loop barely faster than the layout would not.
			for batch := make([]uid.ID, chunk); !waited; {
				require.NoError(b, g.Fill(b.Context(), batch))
			}

			// The span ends just after a wait, as it began, so it holds whole ticks. A loop
			// that is too slow to meet the cap again is measured for longer instead.
			const shortest, longest = 1500 * time.Millisecond, 6 * time.Second
			defer reportCores(b)()
			began, calls := time.Now(), 0
			for took := time.Duration(0); took < shortest || !waited && took < longest; took = time.Since(began) {
				waited = false
				if err := run(chunk); err != nil {
					b.Fatal(err)
				}
				calls += chunk
			}
			b.ReportMetric(float64(calls)/time.Since(began).Seconds(), "IDs/s")
			b.ReportMetric(0, "ns/op")
		})
	}
	b.Run("of=milli", func(b *testing.B) {
		run := cachedLoop(openStore(b, uid.Milli()))
		during(b, 300*time.Millisecond, run) // spends the lead
		defer reportCores(b)()
		b.ReportMetric(during(b, 2*time.Second, run), "IDs/s")
		b.ReportMetric(0, "ns/op")
	})
	b.Run("of=default", func(b *testing.B) {
		run := defaultLoop(newDefault(b, uid.Milli()))
		defer reportCores(b)()
		b.ReportMetric(during(b, 2*time.Second, run), "IDs/s")
		b.ReportMetric(0, "ns/op")
	})
}

// BenchmarkIdle measures what a generator on Milli costs once a burst is over. On a folder, that
// includes the renewals of its lease. With no generator, it shows the cost of the measuring.
func BenchmarkIdle(b *testing.B) {
	idle := func(b *testing.B, g *uid.CachedGenerator) {
		if g != nil {
			require.NoError(b, cachedLoop(g)(1000))
		}
		time.Sleep(100 * time.Millisecond)
		defer reportCores(b)()
		time.Sleep(4 * time.Second)
		b.ReportMetric(0, "ns/op")
	}
	b.Run("of=nothing", func(b *testing.B) { idle(b, nil) })
	b.Run("of=generator", func(b *testing.B) { idle(b, newCached(b, throwAway, uid.CachedConfig{Layout: uid.Milli()})) })
	b.Run("of=folder", func(b *testing.B) { idle(b, openStore(b, uid.Milli())) })
}

// BenchmarkOrder calls two generators of one store in turn, 2 ms apart, and counts the turns of 400
// whose first ID is below the last of the turn before. A turn is one call, or a burst.
func BenchmarkOrder(b *testing.B) {
	for _, calls := range []int{1, 200} {
		b.Run(fmt.Sprint("calls=", calls), func(b *testing.B) {
			store := newStore(b, uid.Milli())
			both := []*uid.CachedGenerator{open(b, store), open(b, store)}
			var last uid.ID
			var disordered float64
			for turn := range 400 {
				time.Sleep(2 * time.Millisecond)
				for range calls {
					id, err := both[turn%2].Next()
					if err != nil {
						b.Fatal(err)
					}
					if id < last {
						disordered++
					}
					last = id
				}
			}
			b.ReportMetric(disordered, "out-of-order")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkOverload measures the longest wait of 1,000 goroutines that call Next in a
// loop on Standard, beside a Fill that wants more than the layout will give.
func BenchmarkOverload(b *testing.B) {
	overload := func(b *testing.B, g uid.Generator) {
		ctx, cancel := context.WithTimeout(b.Context(), 3*time.Second)
		defer cancel()
		var wg sync.WaitGroup
		wg.Go(func() { _ = g.Fill(ctx, make([]uid.ID, 1_000_000)) }) // ends with ctx
		longest := make([]time.Duration, 1000)
		for i := range longest {
			wg.Go(func() {
				for ctx.Err() == nil {
					began := time.Now()
					if _, err := g.Next(); err != nil {
						b.Error(err)
						return
					}
					longest[i] = max(longest[i], time.Since(began))
				}
			})
		}
		wg.Wait()
		b.ReportMetric(float64(slices.Max(longest))/float64(g.Layout().Tick), "longest-ticks")
		b.ReportMetric(0, "ns/op")
	}
	b.Run("of=cached", func(b *testing.B) { overload(b, newCached(b, throwAway, capped(uid.Standard()))) })
	b.Run("of=default", func(b *testing.B) { overload(b, newDefault(b, uid.Standard())) })
}

// BenchmarkQueue measures what 50,000 callers cost while they wait, on a layout of 256
// IDs a second, and how long a call with a deadline of 50 ms takes among them.
func BenchmarkQueue(b *testing.B) {
	queue := func(b *testing.B, g interface {
		uid.Generator
		NextContext(context.Context) (uid.ID, error)
	}) {
		const callers = 50_000
		var started, ended sync.WaitGroup
		started.Add(callers)
		for range callers {
			ended.Go(func() {
				started.Done()
				for err := error(nil); err == nil; { // until Close
					_, err = g.Next()
				}
			})
		}
		started.Wait()
		time.Sleep(500 * time.Millisecond)

		report := reportCores(b)
		var longest time.Duration
		for began := time.Now(); time.Since(began) < 5*time.Second; {
			ctx, cancel := context.WithTimeout(b.Context(), 50*time.Millisecond)
			asked := time.Now()
			_, err := g.NextContext(ctx)
			longest = max(longest, time.Since(asked))
			cancel()
			require.ErrorIs(b, err, context.DeadlineExceeded)
		}
		report()
		require.NoError(b, g.Close())
		ended.Wait()
		b.ReportMetric(longest.Seconds()*1000, "deadline-ms")
		b.ReportMetric(0, "ns/op")
	}
	b.Run("of=cached", func(b *testing.B) { queue(b, newCached(b, throwAway, capped(withSeqBits(8)))) })
	b.Run("of=default", func(b *testing.B) { queue(b, newDefault(b, withSeqBits(8))) })
}
