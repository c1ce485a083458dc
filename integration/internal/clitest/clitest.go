// Package clitest builds the uidgen command and runs it as a user would.
package clitest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
)

var binaryDir string

// Remove deletes the built command. Defer it in TestMain.
func Remove() { _ = os.RemoveAll(binaryDir) }

// Build builds the command once, in its own module, and returns its path.
func Build() (string, error) { return build() }

var build = sync.OnceValues(func() (path string, err error) {
	root, err := proc.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/uidgen/uidgen").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout: %w", err)
	}
	if binaryDir, err = os.MkdirTemp("", "uidgen-bin"); err != nil {
		return "", err
	}
	path = filepath.Join(binaryDir, "uidgen")
	cmd := proc.Command("go", "build", "-o", path, "./cmd/uidgen")
	cmd.Dir = strings.TrimSpace(string(root))
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, os.Chmod(binaryDir, 0o755) // one test runs it as another user
})

// A Shell runs the built command, with a home folder of its own.
type Shell struct {
	T       *testing.T
	Home    string
	Env     []string
	Program string // another build of the command, such as a release's
}

// New returns a shell with the given NAME=value variables, and no store.
func New(t *testing.T, env ...string) *Shell { return &Shell{T: t, Home: t.TempDir(), Env: env} }

// OnStore returns a shell whose commands use the store at address, which may be "local".
func OnStore(t *testing.T, address string, env ...string) *Shell {
	return New(t, append([]string{"UIDGEN_STORE=" + address}, env...)...)
}

// LocalDir returns the folder of the shell's address local.
func (s *Shell) LocalDir() string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(s.Home, "Library", "Application Support", "uidgen")
	}
	return filepath.Join(s.Home, "uidgen")
}

// Command returns the command for args, which are split at spaces.
func (s *Shell) Command(args string) *exec.Cmd {
	s.T.Helper()
	path, err := Build()
	require.NoError(s.T, err)
	cmd := proc.Command(cmp.Or(s.Program, path), strings.Fields(args)...)
	cmd.Env = append(append(cmd.Env, "HOME="+s.Home, "XDG_CONFIG_HOME="+s.Home), s.Env...)
	return cmd
}

// Script returns a shell script that stops at its first failure, and finds the command as uidgen.
func (s *Shell) Script(script string) *exec.Cmd {
	s.T.Helper()
	uidgen := s.Command("")
	cmd := proc.Command("sh", "-ec", script)
	cmd.Env = append(uidgen.Env, "PATH="+filepath.Dir(uidgen.Path)+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd
}

// A Result is what a process printed, and its exit status.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Warnings returns a log without its Info lines, which every run has.
func Warnings(log string) string { return infoLines.ReplaceAllString(log, "") }

var infoLines = regexp.MustCompile(`(?m)^time=\S+ level=INFO .*\n`)

// Finish runs cmd to its end.
func Finish(t *testing.T, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		require.NoError(t, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs the command to its end.
func (s *Shell) Run(args string) Result { return Finish(s.T, s.Command(args)) }

// OK returns the output of a command that must succeed.
func (s *Shell) OK(args string) string {
	s.T.Helper()
	r := s.Run(args)
	require.Zero(s.T, r.Status, "uidgen %s: %s", args, r.Stderr)
	return r.Stdout
}

// A Census is the output of `uidgen workers --format json`.
type Census struct {
	Layout                 uid.Layout
	Range                  struct{ FirstID, Count int64 }
	Floor, QuarantineUntil time.Time
	Used, Total            int64
	Workers                []Worker
}

// A Worker is one worker ID of a [Census].
type Worker struct {
	ID                              int64
	State                           string // held, free, retired, damaged or disposable
	Spare                           bool
	Host, Port                      string
	Started, Expires, ReservedUntil time.Time
}

// Census returns all that `uidgen workers` says of the shell's store.
func (s *Shell) Census() (c Census) {
	s.T.Helper()
	require.NoError(s.T, json.Unmarshal([]byte(s.OK("workers --format json")), &c))
	return c
}

// Workers returns the worker IDs that `uidgen workers` lists.
func (s *Shell) Workers() []Worker {
	s.T.Helper()
	return s.Census().Workers
}

// Refuses checks that a command failed, printed no result, and named the cause.
func Refuses(t *testing.T, r Result, cause string) {
	t.Helper()
	require.Positive(t, r.Status, r.Stderr)
	require.Empty(t, r.Stdout)
	require.Contains(t, r.Stderr, cause)
}

// ParseIDs reads whole lines; a process that was killed may have written part of one more.
func ParseIDs(t *testing.T, text string) (ids []uid.ID) {
	t.Helper()
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		id, err := uid.ParseID(strings.TrimSpace(line))
		require.NoError(t, err)
		ids = append(ids, id)
	}
	return ids
}
