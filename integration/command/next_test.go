package command_test

import (
	"bufio"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
)

func TestNextInAShard(t *testing.T) {
	for args, env := range map[string][]string{
		"next -n 3000 --shard 5 --shards 7":                 nil,
		"next -n 3000 --generator default --layout twitter": {"UIDGEN_SHARD=5", "UIDGEN_SHARDS=7"},
		"next -n 3000 --shard 5 --layout wide":              {"UIDGEN_SHARDS=7000"},
	} {
		ids := clitest.ParseIDs(t, clitest.OnStore(t, "local", env...).OK(args))
		require.Len(t, ids, 3000, args)
		assert.IsIncreasing(t, ids, args)
		for _, id := range ids {
			require.EqualValues(t, 5, id%7, args)
		}
	}
}

func TestABadShardSpendsNoWorkerID(t *testing.T) {
	for _, tt := range []struct{ args, env, cause string }{
		{"--shard 0", "", "both shard and shards"},
		{"", "UIDGEN_SHARDS=16", "UIDGEN_SHARDS"},
		{"--shard 4 --shards 4", "", "want 0 to 3"},
		{"--shard -1 --shards 4", "", "want 0 to 3"},
		{"--shard 0 --shards 0", "", "want 1 to 4096"},
		{"--shard 0 --shards 2049", "UIDGEN_LAYOUT=twitter", "want 1 to 2048"},
		{"--shards 4", "UIDGEN_SHARD=", "blank"},
	} {
		shell := clitest.OnStore(t, "local", tt.env)
		r := shell.Run("next " + tt.args)
		clitest.Refuses(t, r, tt.cause)
		assert.Equal(t, 2, r.Status)
		assert.Empty(t, clitest.OnStore(t, "file:"+shell.LocalDir()).Workers())
	}
}

func TestNextLogsItsWorkerIDOnlyIfAsked(t *testing.T) {
	shell := clitest.OnStore(t, "local")
	assert.Empty(t, shell.Run("next").Stderr)
	assert.Regexp(t, `(?s)taken" worker=\d.*given back" worker=\d`, shell.Run("next --verbose").Stderr)
}

func TestNextSaysAtOnceWhyItCannotConnect(t *testing.T) {
	closed, err := proc.FreeAddr()
	require.NoError(t, err)
	for _, args := range []string{"next", "next --disposable"} {
		cmd := clitest.OnStore(t, "mysql://app:hunter2@"+closed+"/ids").Command(args)
		stderr, err := cmd.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		first, err := bufio.NewReader(stderr).ReadString('\n')
		require.NoError(t, err)
		assert.Regexp(t, `^uidgen: waiting up to 15s for .*`+closed+`.*connection refused`, first)
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		require.Error(t, cmd.Wait())
		assert.Equal(t, 130, cmd.ProcessState.ExitCode())
	}
}

func TestNextWaitsForAFloor(t *testing.T) {
	t.Parallel()
	shell, after := clitest.OnStore(t, "local"), idAt(t, uid.Milli(), time.Now().Add(2*time.Second))
	shell.OK("init --after " + after.String())
	assert.Greater(t, clitest.ParseIDs(t, shell.OK("next --max-lead 1ms --max-wait 1ms"))[0], after)
}
