package bench

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
)

// BenchmarkPrint compares "uidgen next" with seq, on as many numbers of the same
// length. Both write to the null device, and the layout has room for all in one tick.
// An op is a whole process.
func BenchmarkPrint(b *testing.B) {
	const count = 100_000_000
	program := command(b)
	first, err := uid.Standard().Compose(uid.Parts{Time: time.Now()})
	require.NoError(b, err)

	b.Run("of=seq", func(b *testing.B) {
		runToEnd(b, func() *exec.Cmd { return proc.Command("seq", first.String(), (first + count - 1).String()) })
	})
	for _, format := range []string{"decimal", "json"} {
		b.Run("of="+format, func(b *testing.B) {
			runToEnd(b, func() *exec.Cmd {
				return proc.Command(program, "next", "-n", fmt.Sprint(count), "--format", format, "--store", newStore(b, withSeqBits(29)))
			})
		})
	}
}

func runToEnd(b *testing.B, newCommand func() *exec.Cmd) {
	var cpu time.Duration
	for b.Loop() {
		cmd := newCommand()
		require.NoError(b, cmd.Run())
		cpu += cpuTime(cmd)
	}
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-sec/op")
}

// command returns the path of today's uidgen.
func command(b *testing.B) string {
	path, err := clitest.Build()
	require.NoError(b, err)
	return path
}

func cpuTime(ended *exec.Cmd) time.Duration {
	return ended.ProcessState.UserTime() + ended.ProcessState.SystemTime()
}
