package drill

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
)

// mishapTTL is a third of the default, so that holders notice sooner. It still outlasts a restart.
const mishapTTL = 20 * time.Second

// A Mishap is something that changes a store's incarnation: a restore, a failover, a crash or a restart.
type Mishap struct {
	Address string // the URL of a store that has never been used

	// Prepare is called once the store is set up, before anything has started on it. strike
	// returns when new connections to Address work again.
	Prepare func() (strike func())

	Forgets   bool // strike takes the store back to when Prepare was called
	AwaitMove bool // also wait for the end of the quarantine, which takes 80 s
}

// Run strikes under two holders, on a range of 4, and starts a third process at once. No operator
// helps, no caller may fail, and no ID may come twice.
//
// The holders fill the lower half, and a tick lasts a second. So without a quarantine, a store that
// forgets is sure to give duplicates.
func (m Mishap) Run(t *testing.T) {
	address := m.Address + "?"
	if strings.Contains(m.Address, "?") {
		address = m.Address + "&"
	}
	address += fmt.Sprint("x-lease-ttl=", mishapTTL)
	shell, log, tr := clitest.OnStore(t, address), new(sharedLog), newTraffic(t)
	open := func() *uidgen.Generator {
		g, err := uidgen.Open(t.Context(), address, uid.CachedConfig{Logger: slog.New(slog.NewTextHandler(log, nil))})
		require.NoError(t, err)
		t.Cleanup(func() { _ = g.Close() })
		return g
	}
	shell.OK("init --layout wide --id-count 4")
	strike := m.Prepare()
	holders := []*uidgen.Generator{open(), open()}
	require.Zero(t, holders[1].Stats().QuarantineUntil)
	stopHolder := tr.call("holder 0", holders[0])
	tr.call("holder 1", holders[1])

	strike()
	late := open()
	started, first := time.Now(), late.Stats()
	tr.call("the late start", late)
	assert.True(t, first.Spare, "it has worker ID %d", first.Worker)
	assert.WithinRange(t, first.QuarantineUntil, started.Add(time.Minute), started.Add(time.Minute+mishapTTL), "it did not wait")

	var rollbacks int64
	if m.Forgets {
		rollbacks = 1
		for _, g := range holders {
			poll.Until(t, "each holder notices the loss", func() bool { return g.Stats().StoreRollbacks > 0 })
		}
	}
	tr.ids.Check(t)
	require.False(t, t.Failed())
	for _, g := range holders {
		poll.Until(t, "each holder learns of the quarantine", func() bool { return !g.Stats().QuarantineUntil.IsZero() })
		s := g.Stats()
		assert.Equal(t, [2]int64{0, rollbacks}, [2]int64{s.LeasesLost, s.StoreRollbacks}, "leases lost, and rollbacks")
	}
	c := shell.Census()
	assert.True(t, c.QuarantineUntil.Equal(first.QuarantineUntil), c.QuarantineUntil)
	assert.Equal(t, []string{"0 held", "1 held", fmt.Sprint(first.Worker, " held spare")}, states(c))
	assert.Equal(t, 1, log.count("may have lost data"), log)
	assert.Zero(t, log.count("uidgen recover"), "no operator is called\n%s", log)

	if m.AwaitMove {
		stopHolder()
		require.NoError(t, holders[0].Close())
		time.Sleep(time.Until(first.QuarantineUntil) - time.Second)
		require.Equal(t, first.Worker, late.Stats().Worker, "it moved during the quarantine")
		free := holders[0].Stats().Worker
		poll.Until(t, "the spare is given back", func() bool { return log.count(fmt.Sprint(`given back" worker=`, first.Worker)) > 0 })
		s := late.Stats()
		assert.Equal(t, uid.Stats{Worker: free}, uid.Stats{Worker: s.Worker, Spare: s.Spare, QuarantineUntil: s.QuarantineUntil, LeasesLost: s.LeasesLost})
		c = shell.Census()
		assert.Zero(t, c.QuarantineUntil)
		assert.Equal(t, []string{"0 held", "1 held", fmt.Sprint(first.Worker, " free")}, states(c))
	}
	tr.check()
}

func states(c clitest.Census) (all []string) {
	for _, w := range c.Workers {
		if w.Spare {
			w.State += " spare"
		}
		all = append(all, fmt.Sprint(w.ID, " ", w.State))
	}
	return all
}

// A sharedLog is what several generators have logged.
type sharedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *sharedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *sharedLog) count(text string) int { return strings.Count(l.String(), text) }
