package filestore

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/retry"
)

// The limit is the whole process's, so this test must not run in parallel with others.
func TestOutlastsAShortageOfDescriptors(t *testing.T) {
	l := assign(t, newStore(t, Config{Dir: t.TempDir()})).Lease
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	_, err := l.Reserve(t.Context(), time.Now())
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))

	require.ErrorContains(t, err, "ulimit -n")
	assert.NotContains(t, err.Error(), "writable")
	assert.False(t, retry.IsPermanent(err))
	_, err = l.Reserve(t.Context(), time.Now())
	assert.NoError(t, err)
}
