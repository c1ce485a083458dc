package command_test

// The image's behaviour, with no container engine: the built command runs with the
// Dockerfile's variables.

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/proc"
)

func imageEnv(t *testing.T) (env []string) {
	dockerfile, err := os.ReadFile(filepath.Join(doctest.Root(t), "Dockerfile"))
	require.NoError(t, err)
	for _, line := range regexp.MustCompile(`(?m)^ENV (\w+=\S+)$`).FindAllStringSubmatch(string(dockerfile), -1) {
		env = append(env, line[1])
	}
	return env
}

func TestTheImageIssuesNothingWithoutAStore(t *testing.T) {
	// UIDGEN_LISTEN keeps a serve that fails to refuse on loopback.
	shell := clitest.New(t, append(imageEnv(t), "XDG_CONFIG_HOME="+t.TempDir(), "UIDGEN_LISTEN=127.0.0.1:0")...)
	run := func(args string) clitest.Result {
		return clitest.Finish(t, shell.Script("unset UIDGEN_STATE_DIR; exec timeout 30 uidgen "+args))
	}
	for _, args := range []string{"next", "serve", "next --assigner file", "next --worker-id 1"} {
		r := run(args)
		clitest.Refuses(t, r, "every container would take the same worker ID")
		assert.Equal(t, 2, r.Status, args)
	}
	for _, args := range []string{
		"next --state-dir " + t.TempDir(), "next --assigner static --worker-id 1 --layout twitter",
		"parse 1", "plan", "schema", "workers", "bench --duration 1ms", "--version",
	} {
		r := run(args)
		assert.Zero(t, r.Status, "%s: %s", args, r.Stderr)
	}
}

func TestTheImageNeedsAMountAtItsVolume(t *testing.T) {
	bare := t.TempDir()
	clitest.Refuses(t, clitest.New(t, "UIDGEN_VOLUME="+bare).Run("next --state-dir "+bare+"/ids"), "mount a volume at "+bare)

	mounted, err := os.MkdirTemp("/dev/shm", "uidgen")
	require.NoError(t, err)
	defer func() { _ = os.RemoveAll(mounted) }()
	clitest.New(t, "UIDGEN_VOLUME=/dev/shm").OK("next --state-dir " + mounted)
}

func TestTheImageListensOnEveryInterfaceAtPORT(t *testing.T) {
	// The test holds the port, so that serve names its address without opening it.
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = taken.Close() }()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	clitest.Refuses(t, clitest.New(t, append(imageEnv(t), "PORT="+port)...).Run("serve"), "listen tcp 0.0.0.0:"+port+":")

	free, err := proc.FreeAddr()
	require.NoError(t, err)
	_, port, _ = net.SplitHostPort(free)
	s := clitest.New(t, append(imageEnv(t), "PORT="+port)...).Serve("--listen 127.0.0.1")
	assert.Equal(t, "http://"+free, s.URL)
}
