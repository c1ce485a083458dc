package files_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/internal/testsize"
)

const next = "next -n 20000"

// oneWorker returns a shell on a folder with one worker ID, which every run therefore takes. Its ticks
// last a second, so a run that ignored the one before would repeat its IDs.
func oneWorker(t *testing.T) (s *clitest.Shell, dir string) {
	dir = t.TempDir()
	s = clitest.OnStore(t, "file:"+dir+"?x-lease-ttl=100ms")
	s.OK("init --layout wide --id-count 1")
	return s, dir
}

func TestAReadOnlyFolder(t *testing.T) {
	t.Parallel()
	s, dir := oneWorker(t)
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(t, os.Chmod(filepath.Join(dir, "layout.json"), 0o444))
	require.NoError(t, os.Chmod(dir, 0o555))
	t.Cleanup(func() { _ = os.Chmod(dir, 0o755) })
	cmd := s.Command(next)
	if os.Geteuid() == 0 { // root may write anywhere
		const nobody = 65534
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	r := clitest.Finish(t, cmd)
	clitest.Refuses(t, r, "permission denied")
	require.Contains(t, r.Stderr, dir)
}

func TestAWriteFails(t *testing.T) {
	t.Parallel()
	s, _ := oneWorker(t)
	var ids idlog.Log
	for _, name := range []string{"on the first start", "on a later one"} {
		cmd := s.Command(next)
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 0 && exec "$@"`, "sh"}, cmd.Args...)
		clitest.Refuses(t, clitest.Finish(t, cmd), "file too large")
		ids.Add(name, clitest.ParseIDs(t, s.OK(next))...)
	}
	ids.Check(t)
}

func TestRecoverMendsAFileThatIsCutShort(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"worker-0.json", "layout.json"} {
		s, dir := oneWorker(t)
		var ids idlog.Log
		ids.Add("runs", clitest.ParseIDs(t, s.OK(next))...)
		path := filepath.Join(dir, name)
		require.NoError(t, os.Truncate(path, 70))
		r := s.Run(next)
		clitest.Refuses(t, r, path+" is damaged")
		require.Contains(t, r.Stderr, "`uidgen recover`")

		s.OK("recover --max-lead 2s --layout wide --id-count 1")
		ids.Add("runs", clitest.ParseIDs(t, s.OK(next+" --max-lead 1m"))...)
		ids.Check(t)
	}
}

// The first run on the address local also sets the folder up. Each kill waits for its step, so a busy
// machine can only make it come later.
func TestKilledDuringTheFirstStart(t *testing.T) {
	t.Parallel()
	for _, step := range []string{".", "layout.lock", "layout.json", "worker-*.lock", "worker-*.json", "an ID"} {
		for range testsize.Pick(1, 10) {
			s := clitest.OnStore(t, "local")
			cmd := s.Command("next -n 1000000000")
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			out := bufio.NewReader(stdout)
			if step == "an ID" {
				_, err := out.Peek(1)
				require.NoError(t, err)
			} else {
				awaitFile(t, filepath.Join(s.LocalDir(), step))
			}
			require.NoError(t, cmd.Process.Kill())
			printed, err := io.ReadAll(out)
			require.NoError(t, err)
			require.Error(t, cmd.Wait())

			var ids idlog.Log
			ids.Add("killed", clitest.ParseIDs(t, string(printed))...)
			ids.Add("next", clitest.ParseIDs(t, s.OK(next))...)
			ids.Check(t)
		}
	}
}

// awaitFile hardly pauses, since a step of a start takes less than a millisecond.
func awaitFile(t *testing.T, pattern string) {
	for began := time.Now(); ; time.Sleep(20 * time.Microsecond) {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return
		}
		require.Less(t, time.Since(began), time.Minute, "there is no %s", pattern)
	}
}

func TestTheNextRunStartsAboveOneThatWasKilled(t *testing.T) {
	t.Parallel()
	s, _ := oneWorker(t)
	var ids idlog.Log
	for range testsize.Pick(2, 5) {
		cmd := s.Command("next -n 1000000000 --max-lead 1m")
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		printed, err := io.ReadAll(io.LimitReader(stdout, 100_000))
		require.NoError(t, err)
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())
		require.NotEmpty(t, printed)
		ids.Add("runs", clitest.ParseIDs(t, string(printed))...)
	}
	ids.Check(t)
}
