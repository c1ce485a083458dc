package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
)

var binaryDir string

func removeBinary() { _ = os.RemoveAll(binaryDir) }

var buildBinary = sync.OnceValues(func() (path string, err error) {
	if binaryDir, err = os.MkdirTemp("", "uidgen-bin"); err != nil {
		return "", err
	}
	path = filepath.Join(binaryDir, "uidgen")
	build := proc.Command("go", "build", "-o", path, "./cmd/uidgen")
	build.Dir = ".."
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, os.Chmod(binaryDir, 0o755) // one test runs it as another user
})

// A shell runs the built command, with a state folder of its own.
type shell struct {
	t        *testing.T
	stateDir string
	env      []string
}

func newShell(t *testing.T, env ...string) *shell { return &shell{t, t.TempDir(), env} }

func (s *shell) command(args string) *exec.Cmd {
	s.t.Helper()
	path, err := buildBinary()
	require.NoError(s.t, err)
	cmd := proc.Command(path, strings.Fields(args)...)
	cmd.Env = append(append(cmd.Env, "UIDGEN_STATE_DIR="+s.stateDir), s.env...)
	return cmd
}

type result struct {
	stdout, stderr string
	status         int
}

func finish(t *testing.T, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		require.NoError(t, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s *shell) run(args string) result { return finish(s.t, s.command(args)) }

// ok returns the output of a command that must succeed.
func (s *shell) ok(args string) string {
	s.t.Helper()
	r := s.run(args)
	require.Zero(s.t, r.status, "uidgen %s: %s", args, r.stderr)
	return r.stdout
}

// refuses checks that a command fails, prints no result, and names the cause.
func refuses(t *testing.T, r result, cause string) {
	t.Helper()
	require.Positive(t, r.status, r.stderr)
	require.Empty(t, r.stdout)
	require.Contains(t, r.stderr, cause)
}

// parseIDs reads whole lines; a process that was killed may have written part of one more.
func parseIDs(t *testing.T, text string) (ids []uid.ID) {
	t.Helper()
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		id, err := uid.ParseID(strings.TrimSpace(line))
		require.NoError(t, err)
		ids = append(ids, id)
	}
	return ids
}
