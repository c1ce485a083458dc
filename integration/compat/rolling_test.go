package compat

// The last release and today's code share one store, as in a rolling deploy and in its rollback.

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

func TestDeployInTurns(t *testing.T) {
	onEachStore(t, 1, func(d *deploy, first, second version) {
		d.next(first, exits)
		d.next(second, exits)
		d.next(first, isKilled)
		d.next(second, isKilled)
		d.next(first, exits)
	})
}

func TestDeployAtOnce(t *testing.T) {
	onEachStore(t, 3, func(d *deploy, first, second version) {
		var wg sync.WaitGroup
		for _, v := range []version{first, second, first, second} { // so that one waits for a worker ID
			wg.Go(func() {
				d.next(v, exits)
				d.next(v, isKilled)
				d.next(v, exits)
			})
		}
		wg.Wait()
		was, is := list(d.t, d.released.Shell), list(d.t, d.today.Shell)
		assert.Equal(d.t, idRange{1, 3}, was.Range)
		assert.Equal(d.t, idRange{1, 3}, is.Range)
		// In a full folder the last release takes a worker ID that is held, and its holder raises the floor.
		if !strings.HasPrefix(d.address, "file:") {
			assert.Zero(d.t, is.Floor, "a holder took the other version's write for a loss of data")
		}
	})
}

func TestDeployObeysAFloor(t *testing.T) {
	onEachStore(t, 2, func(d *deploy, writer, reader version) {
		highest, err := layout.Compose(uid.Parts{Time: time.Now().Add(time.Hour), Worker: 2})
		require.NoError(d.t, err)
		writer.OK(fmt.Sprint("recover --after ", highest))
		assert.Greater(d.t, d.next(reader, exits), highest)
	})
}

func TestDeployObeysARetirement(t *testing.T) {
	onEachStore(t, 2, func(d *deploy, writer, reader version) {
		service, draw := d.serve(reader, borrow)
		retired := partsOf(d.t, draw(1)).Worker
		writer.OK(fmt.Sprint("retire ", retired))
		poll.Until(d.t, "the holder takes another worker ID", func() bool { return partsOf(d.t, draw(16)).Worker != retired })
		require.NoError(d.t, service.Cmd.Process.Signal(syscall.SIGTERM))

		// The first run leaves the other worker ID further ahead, so the second would prefer the retired one.
		for range 2 {
			assert.NotEqual(d.t, retired, partsOf(d.t, d.next(reader, exits)).Worker)
		}
		assert.Equal(d.t, "retired", list(d.t, reader.Shell).record(retired).State)
	})
}

// In a folder, the last release does not read today's leases, and keeps a worker ID's lock for as
// long as it runs. So it can take a worker ID from today's holder, which must then move.
func TestDeployInAFolderMovesOnFromALock(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	d := newDeploy(t, "file:"+t.TempDir())
	d.today.init(2)
	service, draw := d.serve(d.today, "")
	taken := partsOf(t, draw(1)).Worker
	require.NoError(t, service.Cmd.Process.Signal(syscall.SIGSTOP))
	poll.Until(t, "its reservation has passed", func() bool {
		time.Sleep(time.Second)
		return list(t, d.today.Shell).record(taken).ReservedUntil.Before(time.Now())
	})
	_, drawReleased := d.serve(d.released, "")
	require.Equal(t, taken, partsOf(t, drawReleased(16)).Worker)

	require.NoError(t, service.Cmd.Process.Signal(syscall.SIGCONT))
	poll.Until(t, "today's service issues again", func() bool { return service.Get("/").Status == http.StatusOK })
	assert.NotEqual(t, taken, partsOf(t, draw(16)).Worker)
	assert.Zero(t, list(t, d.today.Shell).Floor)
}

func TestDeployRefusesDisposableStarts(t *testing.T) {
	inBothOrders(t, func(t *testing.T, name string) {
		db := mysqltest.Any(t).NewDB(t)
		d := newDeploy(t, db.URL())
		first, second := d.order(name)
		first.init(4)
		d.next(second, exits)

		classic := clitest.New(t, "UIDGEN_DSN="+db.DSN())
		classic.Program = d.released.Program
		clitest.Refuses(t, classic.Run(fmt.Sprint("next --layout ", layout)), "uidgen init")

		disposable, err := assigner.NewDisposable(db.DB, assigner.DisposableConfig{})
		require.NoError(t, err)
		_, err = uid.NewCached(t.Context(), disposable, uid.CachedConfig{Layout: layout})
		assert.ErrorContains(t, err, "uidgen init")
	})
}
