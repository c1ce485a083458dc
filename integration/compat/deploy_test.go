package compat

// The tools for running the last release's command beside today's.

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

const (
	lastRelease = "299f600"

	// A batch borrows ten minutes, so only the store can keep the next holder from repeating it.
	batch  = 10_000
	borrow = " --max-lead 365d"
)

var releaseDir string // TestMain removes it

var buildRelease = sync.OnceValues(func() (program string, err error) {
	if releaseDir, err = os.MkdirTemp("", "uidgen-release"); err != nil {
		return "", err
	}
	const script = `git -C ../.. archive -o "$1/source.tar" "$0"; cd "$1"; tar xf source.tar; go build -trimpath -o uidgen ./cmd/uidgen`
	if out, err := proc.Command("sh", "-ec", script, lastRelease, releaseDir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building commit %s, which a shallow clone may lack: %w\n%s", lastRelease, err, out)
	}
	return filepath.Join(releaseDir, "uidgen"), nil
})

// A version is one build of the command, on one store.
type version struct {
	*clitest.Shell
	name string
}

// A deploy is a store that both versions use. When its test ends, no ID may have come twice.
type deploy struct {
	t               *testing.T
	address         string
	released, today version
	ids             idlog.Log
	starts          atomic.Int64
}

func newDeploy(t *testing.T, address string) *deploy {
	program, err := buildRelease()
	require.NoError(t, err)
	d := &deploy{t: t, address: address}
	d.released, d.today = version{clitest.OnStore(t, address), "released"}, version{clitest.OnStore(t, address), "today"}
	d.released.Program = program
	t.Cleanup(func() { d.ids.Check(t) })
	return d
}

// order returns the two versions, with the named one first.
func (d *deploy) order(name string) (first, second version) {
	if name == d.today.name {
		return d.today, d.released
	}
	return d.released, d.today
}

// inBothOrders runs f twice, as for a deploy and for its rollback.
func inBothOrders(t *testing.T, f func(t *testing.T, first string)) {
	testsize.LongOnly(t)
	t.Parallel()
	for _, first := range []string{"released", "today"} {
		t.Run(first+" first", func(t *testing.T) {
			t.Parallel()
			f(t, first)
		})
	}
}

// onEachStore runs f in both orders on each kind of store, which first has set up with that many worker IDs.
func onEachStore(t *testing.T, workers int, f func(d *deploy, first, second version)) {
	inBothOrders(t, func(t *testing.T, name string) {
		for _, k := range kinds {
			t.Run(k.name, func(t *testing.T) {
				t.Parallel()
				address, _ := k.create(t)
				d := newDeploy(t, withTTL(address, time.Second))
				first, second := d.order(name)
				first.init(workers)
				f(d, first, second)
			})
		}
	})
}

func withTTL(address string, ttl time.Duration) string {
	if strings.Contains(address, "?") {
		return address + "&x-lease-ttl=" + ttl.String()
	}
	return address + "?x-lease-ttl=" + ttl.String()
}

func (v version) init(workers int) {
	v.OK(fmt.Sprintf("init --layout %v --first-id 1 --id-count %d", layout, workers))
}

func (d *deploy) name(v version) string { return fmt.Sprint(v.name, " process ", d.starts.Add(1)) }

// An ending is how a process ends.
type ending bool

const (
	exits    ending = false
	isKilled ending = true
)

// next runs `uidgen next`, again and again while no worker ID is free, and returns its first ID.
// Any goroutine may call it.
func (d *deploy) next(v version, end ending) uid.ID {
	for limit := time.Now().Add(time.Minute); !d.t.Failed(); time.Sleep(200 * time.Millisecond) {
		ids, stderr := d.try(v, end)
		d.ids.Add(d.name(v), ids...)
		if len(ids) >= batch {
			return ids[0]
		}
		assert.Contains(d.t, stderr, "no worker ID is available", "%s failed", v.name)
		assert.True(d.t, time.Now().Before(limit), "%s gets no worker ID: %s", v.name, stderr)
	}
	return 0
}

// try runs `uidgen next` once, and returns what it printed.
func (d *deploy) try(v version, end ending) (ids []uid.ID, stderr string) {
	count := batch
	if end == isKilled {
		count = math.MaxInt32
	}
	var out, log strings.Builder
	cmd := v.Command(fmt.Sprint("next -n ", count, borrow))
	cmd.Stderr = &log
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err.Error()
	}
	for lines, n := bufio.NewReader(io.TeeReader(pipe, &out)), 1; ; n++ {
		if _, err := lines.ReadSlice('\n'); err != nil {
			break
		}
		if n == batch && end == isKilled {
			assert.NoError(d.t, cmd.Process.Kill())
		}
	}
	err = cmd.Wait()
	if ids = clitest.ParseIDs(d.t, out.String()); end == exits && len(ids) == batch {
		assert.NoError(d.t, err, "%s: %s", v.name, &log)
	}
	return ids, log.String()
}

// serve starts `uidgen serve`. draw takes IDs from it, and returns the last.
func (d *deploy) serve(v version, flags string) (service clitest.Service, draw func(count int) uid.ID) {
	service, name := v.Serve("--listen 127.0.0.1:0"+flags), d.name(v)
	return service, func(count int) uid.ID {
		answer := service.Get(fmt.Sprint("/ids?count=", count))
		require.Equal(d.t, http.StatusOK, answer.Status, "%s: %s", name, answer.Body)
		var reply struct{ IDs []uid.ID }
		require.NoError(d.t, json.Unmarshal([]byte(answer.Body), &reply))
		require.Len(d.t, reply.IDs, count)
		d.ids.Add(name, reply.IDs...)
		return reply.IDs[count-1]
	}
}
