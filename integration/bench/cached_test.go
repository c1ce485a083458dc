package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

type namedLayout struct {
	name string
	uid.Layout
}

var layouts = []namedLayout{{"milli", uid.Milli()}, {"wide", uid.Wide()}, {"standard", uid.Standard()}}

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
		sweep("SeqBits", n, uid.CachedConfig{Layout: withSeqBits(n)})
	}
}

// withSeqBits returns Standard with worker bits traded for sequence bits.
func withSeqBits(n int) uid.Layout {
	l := uid.Standard()
	l.WorkerBits, l.SeqBits = l.WorkerBits+l.SeqBits-n, n
	return l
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
