package bench

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer clitest.Remove()
	m.Run()
}

// A loop makes n calls. Each contender has its own, so that the call is direct and
// can be inlined, as it would be in a program.
type loop func(n int) error

// chunk is how many calls a goroutine makes between looks at shared state or the clock.
const chunk = 4096

var throwAway = worker.AssignerFunc(func(context.Context, worker.Request) (worker.Grant, error) {
	return worker.Grant{ID: 1, Disposable: true}, nil
})

func newCached(b *testing.B, a worker.Assigner, cfg uid.CachedConfig) *uid.CachedGenerator {
	g, err := uid.NewCached(b.Context(), a, cfg)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, g.Close()) })
	return g
}

// newStore sets up a folder, and returns its address.
func newStore(b *testing.B, l uid.Layout) string {
	store := "file:" + b.TempDir()
	require.NoError(b, uidgen.Init(b.Context(), store, uidgen.Setup{Layout: l}))
	return store
}

func openStore(b *testing.B, l uid.Layout) *uid.CachedGenerator { return open(b, newStore(b, l)) }

// open returns the generator that uidgen.Open gives, with every default.
func open(b *testing.B, store string) *uid.CachedGenerator {
	g, err := uidgen.Open(b.Context(), store, uid.CachedConfig{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, g.Close()) })
	return g.CachedGenerator
}

func newDefault(b *testing.B, l uid.Layout) *uid.DefaultGenerator {
	g, err := uid.NewDefault(b.Context(), throwAway, uid.Config{Layout: l})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, g.Close()) })
	return g
}

// The compiler inlines nothing into a closure that it has copied by inlining its maker.
//
//go:noinline
func cachedLoop(g *uid.CachedGenerator) loop {
	return func(n int) error {
		var sum uid.ID
		for range n {
			id, err := g.Next()
			if err != nil {
				return err
			}
			sum += id
		}
		runtime.KeepAlive(sum)
		return nil
	}
}

//go:noinline
func localLoop(l *uid.Local) loop {
	return func(n int) error {
		var sum uid.ID
		for range n {
			id, err := l.Next()
			if err != nil {
				return err
			}
			sum += id
		}
		runtime.KeepAlive(sum)
		return nil
	}
}

// poolLoop borrows a handle for each ID, as a server with a goroutine for each request would.
//
//go:noinline
func poolLoop(g *uid.CachedGenerator) loop {
	handles := sync.Pool{New: func() any { return g.Local() }}
	return func(n int) error {
		for range n {
			local := handles.Get().(*uid.Local)
			_, err := local.Next()
			handles.Put(local)
			if err != nil {
				return err
			}
		}
		return nil
	}
}

//go:noinline
func shardLoop(g *uid.CachedGenerator) loop {
	ctx := context.Background()
	return func(n int) error {
		for i := range n {
			if _, err := g.NextInShard(ctx, i&15, 16); err != nil {
				return err
			}
		}
		return nil
	}
}

//go:noinline
func defaultLoop(g *uid.DefaultGenerator) loop {
	return func(n int) error {
		for range n {
			if _, err := g.Next(); err != nil {
				return err
			}
		}
		return nil
	}
}

//go:noinline
func interfaceLoop(g uid.Generator) loop {
	return func(n int) error {
		for range n {
			if _, err := g.Next(); err != nil {
				return err
			}
		}
		return nil
	}
}

// share spreads b.N calls over goroutines, which all stay busy to the end.
func share(b *testing.B, goroutines int, run loop) {
	shareEach(b, goroutines, func() loop { return run })
}

// shareEach is share with a loop for each goroutine.
func shareEach(b *testing.B, goroutines int, newLoop func() loop) {
	var left atomic.Int64
	left.Store(int64(b.N))
	step := int64(min(16*chunk, b.N/(16*goroutines)+1))
	var wg sync.WaitGroup
	b.ReportAllocs()
	b.ResetTimer()
	defer reportCores(b)()
	for range goroutines {
		wg.Go(func() {
			for run := newLoop(); ; {
				n := min(step, left.Add(-step)+step)
				if n <= 0 {
					return
				}
				if err := run(int(n)); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	b.StopTimer()
}

// during runs a loop for at least d, whatever b.N is, and returns its calls a second.
func during(b *testing.B, d time.Duration, run loop) float64 {
	began, calls := time.Now(), 0
	for ; time.Since(began) < d; calls += chunk {
		if err := run(chunk); err != nil {
			b.Fatal(err)
		}
	}
	return float64(calls) / time.Since(began).Seconds()
}

// reportCores returns a func that reports how many cores the process has kept busy.
func reportCores(b *testing.B) func() {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	used, began := cpu(), time.Now()
	return func() { b.ReportMetric(float64(cpu()-used)/float64(time.Since(began)), "cores") }
}

// reportLead reports how many seconds g has borrowed for each second that b ran.
func reportLead(b *testing.B, g uid.Generator) {
	b.ReportMetric(g.Stats().Lead.Seconds()/b.Elapsed().Seconds(), "lead-s/s")
}
