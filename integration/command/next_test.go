package command_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
)

func TestNextInAShard(t *testing.T) {
	for args, env := range map[string][]string{
		"next -n 3000 --shard 5 --shards 7":                 nil,
		"next -n 3000 --generator default --layout twitter": {"UIDGEN_SHARD=5", "UIDGEN_SHARDS=7"},
		"next -n 3000 --shard 5 --layout wide":              {"UIDGEN_SHARDS=7000"},
	} {
		ids := clitest.ParseIDs(t, clitest.New(t, env...).OK(args))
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
		shell := clitest.New(t, tt.env)
		r := shell.Run("next " + tt.args)
		clitest.Refuses(t, r, tt.cause)
		assert.Equal(t, 2, r.Status)
		state, err := os.ReadDir(shell.StateDir)
		require.NoError(t, err)
		assert.Empty(t, state)
	}
}

func TestNextLogsItsWorkerIDOnlyIfAsked(t *testing.T) {
	shell := clitest.New(t)
	assert.Contains(t, shell.Run("next --worker-id 3").Stderr, "the state folder is new", "a warning always shows")
	assert.Empty(t, shell.Run("next --worker-id 3").Stderr)
	assert.Regexp(t, `(?s)taken" worker=3.*given back" worker=3`, shell.Run("next --worker-id 3 --verbose").Stderr)
}
