package bench

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/google/uuid"
	"github.com/rs/xid"
	"github.com/sony/sonyflake/v2"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

var contenders = []struct {
	name string
	open func(*testing.B) loop
}{
	{"atomic", openAtomic},
	{"clock-and-add", openClockAndAdd},
	{"cached", func(b *testing.B) loop {
		return cachedLoop(newCached(b, throwAway, uid.CachedConfig{Layout: uid.Milli()}))
	}},
	{"interface", func(b *testing.B) loop {
		return interfaceLoop(newCached(b, throwAway, uid.CachedConfig{Layout: uid.Milli()}))
	}},
	{"pool", func(b *testing.B) loop {
		return poolLoop(newCached(b, throwAway, uid.CachedConfig{Layout: uid.Wide()}))
	}},
	{"shard", func(b *testing.B) loop {
		return shardLoop(newCached(b, throwAway, uid.CachedConfig{Layout: uid.Wide()}))
	}},
	{"default", func(b *testing.B) loop { return defaultLoop(newDefault(b, withSeqBits(29))) }}, // no ceiling is in reach
	{"bwmarrin", func(b *testing.B) loop { return openBwmarrin(b, 10, 12) }},
	{"bwmarrin21", func(b *testing.B) loop { return openBwmarrin(b, 1, 21) }},
	{"sonyflake", openSonyflake},
	{"xid", openXID},
	{"uuid7", openUUID},
}

func BenchmarkNext(b *testing.B) {
	for _, goroutines := range []int{1, 2, 64} {
		for _, c := range contenders {
			b.Run(fmt.Sprintf("goroutines=%d/of=%s", goroutines, c.name), func(b *testing.B) { share(b, goroutines, c.open(b)) })
		}
		b.Run(fmt.Sprintf("goroutines=%d/of=local", goroutines), func(b *testing.B) {
			g := newCached(b, throwAway, uid.CachedConfig{Layout: uid.Wide()})
			shareEach(b, goroutines, func() loop { return localLoop(g.Local()) })
		})
	}
}

// BenchmarkLatency times every call of two goroutines. Each timing includes a clock
// read, so the atomic add shows the baseline.
func BenchmarkLatency(b *testing.B) {
	for _, c := range contenders {
		b.Run("of="+c.name, func(b *testing.B) {
			run, timings := c.open(b), make([]time.Duration, 2*b.N)
			var wg sync.WaitGroup
			b.ResetTimer()
			for own := range slices.Chunk(timings, b.N) {
				wg.Go(func() {
					began, last := time.Now(), time.Duration(0)
					for i := range own {
						if err := run(1); err != nil {
							b.Error(err)
							return
						}
						now := time.Since(began)
						own[i], last = now-last, now
					}
				})
			}
			wg.Wait()
			b.StopTimer()
			slices.Sort(timings)
			b.ReportMetric(0, "ns/op")
			for _, p := range []float64{50, 99, 99.9, 99.999} {
				b.ReportMetric(float64(timings[int(p/100*float64(len(timings)))]), fmt.Sprintf("p%v-ns", p))
			}
		})
	}
}

type paddedCounter struct {
	_       [128]byte
	counter atomic.Int64
	_       [128]byte
}

func openAtomic(*testing.B) loop {
	padded := new(paddedCounter)
	return func(n int) error {
		for range n {
			padded.counter.Add(1)
		}
		return nil
	}
}

// openClockAndAdd is the least that a generator which reads the clock for each ID can do.
func openClockAndAdd(*testing.B) loop {
	padded, origin := new(paddedCounter), time.Now()
	return func(n int) error {
		for range n {
			if time.Since(origin) >= 0 {
				padded.counter.Add(1)
			}
		}
		return nil
	}
}

func openBwmarrin(b *testing.B, nodeBits, stepBits uint8) loop {
	snowflake.NodeBits, snowflake.StepBits = nodeBits, stepBits // NewNode reads them
	node, err := snowflake.NewNode(1)
	require.NoError(b, err)
	return func(n int) error {
		for range n {
			node.Generate()
		}
		return nil
	}
}

func openSonyflake(b *testing.B) loop {
	flake, err := sonyflake.New(sonyflake.Settings{MachineID: func() (int, error) { return 1, nil }})
	require.NoError(b, err)
	return func(n int) error {
		for range n {
			if _, err := flake.NextID(); err != nil {
				return err
			}
		}
		return nil
	}
}

func openXID(*testing.B) loop {
	return func(n int) error {
		for range n {
			xid.New()
		}
		return nil
	}
}

func openUUID(*testing.B) loop {
	return func(n int) error {
		for range n {
			if _, err := uuid.NewV7(); err != nil {
				return err
			}
		}
		return nil
	}
}
