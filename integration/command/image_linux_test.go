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

func TestTheImageRefusesLocal(t *testing.T) {
	// UIDGEN_LISTEN keeps serve on loopback.
	shell := clitest.New(t, append(imageEnv(t), "UIDGEN_LISTEN=127.0.0.1:0")...)
	for _, command := range []string{"next", "serve", "init", "parse 1"} {
		r := clitest.Finish(t, shell.Script("exec timeout 30 uidgen "+command+" --store local"))
		clitest.Refuses(t, r, "every container would take the same worker ID")
		assert.Equal(t, 2, r.Status, command)
	}
	assert.NoDirExists(t, shell.LocalDir())
	for _, args := range []string{"init --store file:" + t.TempDir(), "parse --layout milli 1", "plan", "schema", "bench --duration 50ms", "--version"} {
		shell.OK(args)
	}
}

func TestTheImageNeedsAMountAtItsVolume(t *testing.T) {
	bare := t.TempDir()
	clitest.Refuses(t, clitest.New(t, "UIDGEN_VOLUME="+bare).Run("init --store file:"+bare+"/ids"), "mount a volume at "+bare)

	mounted, err := os.MkdirTemp("/dev/shm", "uidgen")
	require.NoError(t, err)
	defer func() { _ = os.RemoveAll(mounted) }()
	clitest.New(t, "UIDGEN_VOLUME=/dev/shm").OK("init --store file:" + mounted)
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
	shell := clitest.OnStore(t, "file:"+t.TempDir(), append(imageEnv(t), "PORT="+port)...)
	shell.OK("init")
	assert.Equal(t, "http://"+free, shell.Serve("--listen 127.0.0.1").URL)
}
