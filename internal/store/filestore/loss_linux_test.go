package filestore

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/holder"
	"github.com/uidgen/uidgen/worker"
)

// The write replaces the state file, and with it the plainest sign of a restore.
func TestLockLostBetweenACheckAndAWrite(t *testing.T) {
	for name, c := range map[string]struct {
		lose   func(dir, backup string) error
		alarms int64
	}{
		"the folder is restored": {alarms: 1, lose: func(dir, backup string) error {
			return errors.Join(os.RemoveAll(dir), os.Rename(backup, dir))
		}},
		"only the lock file is deleted": {lose: func(dir, _ string) error { return os.Remove(stateDir(dir).lockPath(0)) }},
	} {
		t.Run(name, func(t *testing.T) {
			dir, backup, h := filepath.Join(t.TempDir(), "state"), filepath.Join(t.TempDir(), "backup"), new(holder.Holder)
			f := newStore(t, Config{Dir: dir})
			l := assign(t, f).Lease
			require.NoError(t, os.CopyFS(backup, os.DirFS(dir)))
			until, err := l.Reserve(t.Context(), year2100)
			require.NoError(t, err)

			duringNextRead(t, f.dir.statePath(0), func() error { return c.lose(dir, backup) })
			_, err = l.Reserve(holder.With(t.Context(), h), year2100)
			require.ErrorIs(t, err, worker.ErrLeaseLost)
			assert.Equal(t, c.alarms, h.Rollbacks.Load())
			assert.Equal(t, c.alarms > 0, errors.Is(err, worker.ErrDisplaced))
			header, err := f.Header(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.alarms > 0, header.FloorMs >= until.UnixMilli(), "the floor is %d", header.FloorMs)
		})
	}
}

// duringNextRead puts a pipe in a file's place. Whoever opens it gets the file's content, once
// meanwhile has run.
func duringNextRead(t *testing.T, path string, meanwhile func() error) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, errors.Join(os.Remove(path), syscall.Mkfifo(path, 0o600)))
	go func() {
		pipe, err := os.OpenFile(path, os.O_WRONLY, 0) // it waits for the reader
		defer func() { _ = pipe.Close() }()
		assert.NoError(t, errors.Join(err, meanwhile()))
		_, err = pipe.Write(data)
		assert.NoError(t, err)
	}()
}
