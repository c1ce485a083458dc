package compat

// After a restart, today's code records a quarantine in the layout record. The last release knows
// nothing of that, and must not be disturbed by it.

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/internal/testsize"
)

func TestDeployAcrossARestart(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	t.Run("mysql", func(t *testing.T) {
		t.Parallel()
		server := mysqltest.New(t)
		deployAcrossARestart(t, &server.Daemon, server.NewDB(t).URL())
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		server := pgtest.New(t)
		deployAcrossARestart(t, &server.Daemon, server.NewDB(t).DSN())
	})
}

func deployAcrossARestart(t *testing.T, server *testserver.Daemon, address string) {
	const ttl = 15 * time.Second
	d := newDeploy(t, withTTL(address, ttl))
	d.today.init(16) // worker IDs 9 to 16 are spare
	oldService, drawOld := d.serve(d.released, "")
	newService, drawNew := d.serve(d.today, "")
	drawOld(16)
	drawNew(16)
	require.Zero(t, d.today.Census().QuarantineUntil)

	server.Kill()
	server.Restart(t)
	restarted := time.Now()

	// These starts have the default cap on their lead, so a floor or a quarantine that bound them would stop them.
	start := func(v version) (workerID int64) {
		ids := clitest.ParseIDs(t, v.OK("next -n 16"))
		d.ids.Add(d.name(v), ids...)
		return partsOf(t, ids[0]).Worker
	}
	for range 2 {
		assert.Greater(t, start(d.today), int64(8), "a start in a quarantine takes a spare worker ID")
		start(d.released)
	}
	require.NotZero(t, d.today.Census().QuarantineUntil)

	poll.Until(t, "both services have renewed", func() bool {
		time.Sleep(time.Second)
		renewed := slices.DeleteFunc(list(t, d.released.Shell).Workers, func(r record) bool {
			return r.State != "held" || r.ReservedUntil.Sub(restarted) < ttl+3*time.Second
		})
		return len(renewed) == 2
	})
	drawOld(16)
	drawNew(16)
	for _, service := range []clitest.Service{oldService, newService} {
		assert.Contains(t, service.Get("/metrics").Body, "\nuidgen_store_rollbacks_total 0\n")
	}
	assert.Zero(t, list(t, d.today.Shell).Floor)
}
