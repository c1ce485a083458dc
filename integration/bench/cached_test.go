package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

var layouts = []struct {
	name string
	uid.Layout
}{{"standard", uid.Standard()}, {"wide", uid.Wide()}}

func BenchmarkFill(b *testing.B) {
	ids := make([]uid.ID, 1024)
	b.Run("of=loop", func(b *testing.B) {
		share(b, 1, func(n int) error {
			for i := range n {
				countUp(ids, uid.ID(i))
			}
			return nil
		})
	})
	for _, l := range layouts {
		b.Run("of="+l.name, func(b *testing.B) {
			g, ctx := newCached(b, throwAway, uid.CachedConfig{Layout: l.Layout}), b.Context()
			share(b, 1, func(n int) error {
				for range n {
					if err := g.Fill(ctx, ids); err != nil {
						return err
					}
				}
				return nil
			})
			reportLead(b, g)
		})
	}
}

func countUp(ids []uid.ID, first uid.ID) {
	for i := range ids {
		ids[i] = first + uid.ID(i)
	}
}

// BenchmarkSweep changes one setting of the default config at a time.
func BenchmarkSweep(b *testing.B) {
	sweep := func(setting string, value int, cfg uid.CachedConfig) {
		for _, goroutines := range []int{1, 2} {
			b.Run(fmt.Sprintf("goroutines=%d/%s=%d", goroutines, setting, value), func(b *testing.B) {
				g := newCached(b, throwAway, cfg)
				share(b, goroutines, cachedLoop(g))
				reportLead(b, g)
			})
		}
	}
	for _, n := range []int{1, 3, 6, 10} {
		sweep("BoostPower", n, uid.CachedConfig{BoostPower: n})
	}
	for _, n := range []int{10, 50, 90} {
		sweep("PaddingFactor", n, uid.CachedConfig{PaddingFactor: n})
	}
	for _, n := range []int{8, 13, 18, 23} {
		l := uid.Standard()
		l.WorkerBits, l.SeqBits = l.WorkerBits+l.SeqBits-n, n
		sweep("SeqBits", n, uid.CachedConfig{Layout: l})
	}
}

// BenchmarkSustained measures what is left once no more time can be borrowed.
func BenchmarkSustained(b *testing.B) {
	sustain := func(name string, open func(*testing.B) loop) {
		b.Run("of="+name, func(b *testing.B) {
			run := open(b)
			during(b, time.Second, run) // spends the lead
			defer reportCores(b)()
			b.ReportMetric(during(b, 2*time.Second, run), "IDs/s")
			b.ReportMetric(0, "ns/op")
		})
	}
	capped := func(l uid.Layout) func(*testing.B) loop {
		wait := func(uid.Rejection) error { return nil }
		return func(b *testing.B) loop {
			return cachedLoop(newCached(b, throwAway, uid.CachedConfig{Layout: l, MaxLead: 2 * time.Second, RejectedTake: wait}))
		}
	}
	sustain("standard", capped(uid.Standard()))
	sustain("wide", capped(uid.Wide()))
	sustain("twitter", capped(uid.Twitter()))
	sustain("default", func(b *testing.B) loop { return openDefault(b, uid.Twitter()) })
}

// BenchmarkMemory shows a generator's whole heap as the bytes of one start.
func BenchmarkMemory(b *testing.B) {
	for _, l := range layouts {
		b.Run("of="+l.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				g, err := uid.NewCached(b.Context(), throwAway, uid.CachedConfig{Layout: l.Layout})
				require.NoError(b, err)
				require.NoError(b, g.Close())
			}
		})
	}
}

func BenchmarkAppend(b *testing.B) {
	id, buf := uid.ID(536870912000008193), make([]byte, 0, 32)
	b.Run("of=decimal", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _ = id.AppendText(buf)
		}
	})
	b.Run("of=base32", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			id.AppendBase32(buf)
		}
	})
}
