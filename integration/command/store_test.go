package command_test

// How a command finds its store and its layout.

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

func TestNoStoreIsGuessed(t *testing.T) {
	s := clitest.New(t, "PORT=0")
	for _, args := range []string{"next", "serve", "next --disposable", "init", "workers", "recover --max-lead 2s", "retire 1", "parse 1", "bounds --from -1h --to now"} {
		r := s.Run(args)
		clitest.Refuses(t, r, "--store local")
		assert.Equal(t, 2, r.Status, args)
	}
	for _, blank := range []string{"UIDGEN_STORE=", "UIDGEN_STORE= \r", `UIDGEN_STORE=""`, "UIDGEN_STORE_FILE="} {
		clitest.Refuses(t, clitest.New(t, blank).Run("next"), "set but blank")
	}
	assert.NoDirExists(t, s.LocalDir())
}

func TestAStoreThatIsNotSetUpIsRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ids")
	s := clitest.OnStore(t, "file:"+dir, "PORT=0")
	for _, args := range []string{"next", "next --layout milli", "serve", "retire 1", "parse 1", "bounds --from -1h --to now"} {
		clitest.Refuses(t, s.Run(args), "uidgen init")
	}
	assert.Contains(t, s.OK("workers"), "not set up")
	assert.Contains(t, s.OK("parse --layout twitter 4097"), "worker=1 sequence=1")
	assert.NoDirExists(t, dir)
}

func TestParseUsesTheLayoutOfTheStore(t *testing.T) {
	s := clitest.OnStore(t, "file:"+t.TempDir())
	s.OK("init --layout wide --first-id 700 --id-count 1")
	assert.Contains(t, s.OK("parse "+s.OK("next")), " worker=700 ")
}

func TestVariablesThatNoFlagHasChangeNothing(t *testing.T) {
	other := filepath.Join(t.TempDir(), "other")
	stray := []string{
		"UIDGEN_DSN=app@tcp(127.0.0.1:1)/ids", "UIDGEN_DSN_FILE=missing", "UIDGEN_ASSIGNER=static", "UIDGEN_STATE_DIR=" + other,
		"UIDGEN_WORKER_ID=9", "UIDGEN_NOT_BEFORE=+1h", "UIDGEN_LEASE_TTL=x", "UIDGEN_TABLE=", "UIDGEN_KUBE_NAME=x",
	}
	clitest.Refuses(t, clitest.New(t, stray...).Run("next"), "no store is named")

	s := clitest.OnStore(t, "local", stray...)
	s.OK("init --layout milli --first-id 5 --id-count 1")
	clitest.Refuses(t, s.Run("retire"), "<worker-id>")
	s.Env = append(s.Env, "UIDGEN_FIRST_ID=9", "UIDGEN_ID_COUNT=1") // only init and recover have these
	assert.Contains(t, s.OK("parse "+s.OK("next")), " worker=5 ")
	assert.NoDirExists(t, other)
}

func TestEightFirstRunsOnLocal(t *testing.T) {
	for range testsize.Pick(2, 5) {
		s := clitest.OnStore(t, "local")
		var results [8]clitest.Result
		var runs sync.WaitGroup
		for i := range results {
			cmd := s.Command("next -n 1000")
			runs.Go(func() { results[i] = clitest.Finish(t, cmd) })
		}
		runs.Wait()
		var ids []uid.ID
		for _, r := range results {
			require.Equal(t, clitest.Result{Stdout: r.Stdout}, r)
			ids = append(ids, clitest.ParseIDs(t, r.Stdout)...)
		}
		slices.Sort(ids)
		assert.Len(t, slices.Compact(ids), 8000)
		assert.True(t, uid.Milli().Equal(s.Census().Layout))
	}
}

func TestReadingWithALayoutDoesNotSetLocalUp(t *testing.T) {
	s := clitest.OnStore(t, "local")
	s.OK("parse --layout twitter 1")
	s.OK("workers")
	assert.NoDirExists(t, s.LocalDir())
}

func TestLocalWithFilesOfEarlierRuns(t *testing.T) {
	s := clitest.OnStore(t, "local")
	require.NoError(t, os.MkdirAll(s.LocalDir(), 0o700))
	for name, text := range map[string]string{
		"layout.json":   `{"version":1,"layout":"30/20/13/1s@2025-01-01T00:00:00Z","worker":-1,"reservedUntilMs":0,"crc32":"968bbcaf"}`,
		"worker-0.json": `{"version":1,"layout":"30/20/13/1s@2025-01-01T00:00:00Z","worker":0,"reservedUntilMs":1798605420000,"crc32":"ad94730e","token":"5KE76ZAIAR2QOF2DURVII64C7W"}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(s.LocalDir(), name), []byte(text+"\n"), 0o600))
	}
	const advice = "init --store local --layout standard"
	clitest.Refuses(t, s.Run("next"), "`uidgen "+advice+"`")
	clitest.Refuses(t, s.Run("next --layout standard"), advice)
	assert.Contains(t, s.OK("parse 8193"), "worker=1 sequence=1")
	clitest.Refuses(t, s.Run("init --layout milli"), "the store has 30/20/13")

	s.OK(advice)
	assert.False(t, s.Workers()[0].ReservedUntil.IsZero())
	s.OK("next")
	assert.True(t, uid.Standard().Equal(s.Census().Layout))
}
