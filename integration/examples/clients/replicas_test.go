package clients_test

// The clients against real replicas.

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

func distinct(ids []uid.ID) int { return len(slices.Compact(slices.Sorted(slices.Values(ids)))) }

func TestReplicasThatAreKilledAndPaused(t *testing.T) {
	inEachLanguage(t, func(t *testing.T, language string) {
		// Each replica has a store with a range of its own, so that an ID tells which replica issued it.
		const span = 16
		shell := clitest.New(t)
		var stores []string
		var replicas []clitest.Service
		for i := range 3 {
			stores = append(stores, " --store file:"+t.TempDir())
			shell.OK(fmt.Sprint("init --layout milli --first-id ", i*span, " --id-count ", span, stores[i]))
			replicas = append(replicas, shell.Serve("--listen 127.0.0.1:0"+stores[i]))
		}
		c := start(t, language, replicas[0].URL, replicas[1].URL+"/", replicas[2].URL)

		// inUse draws several batches, and returns the replica of the newest ID.
		var all []uid.ID
		inUse := func() int {
			all = append(append(all, c.ids("take", 1000)...), c.next())
			parts, err := uid.Milli().Decompose(all[len(all)-1])
			require.NoError(t, err)
			return int(parts.Worker / span)
		}
		// strike signals a replica in the midst of calls, and draws until the client has left it.
		strike := func(sig syscall.Signal) int {
			victim := inUse()
			time.AfterFunc(5*time.Millisecond, func() { assert.NoError(t, replicas[victim].Cmd.Process.Signal(sig)) })
			for inUse() == victim {
			}
			return victim
		}
		for range testsize.Pick(2, 6) {
			paused := strike(syscall.SIGSTOP)
			killed := strike(syscall.SIGKILL)
			require.NoError(t, replicas[paused].Cmd.Process.Signal(syscall.SIGCONT))
			_ = replicas[killed].Cmd.Wait()
			replicas[killed] = shell.Serve(fmt.Sprint("--listen ", strings.TrimPrefix(replicas[killed].URL, "http://"), stores[killed]))
		}
		t.Log(len(all), "IDs")
		assert.Equal(t, len(all), distinct(all))
	})
}

func TestForkedWorkersShareNoID(t *testing.T) {
	ids := start(t, "python", replica(t, nil)).ids("fork", 100)
	assert.Equal(t, []int{500, 500}, []int{len(ids), distinct(ids)})
}
