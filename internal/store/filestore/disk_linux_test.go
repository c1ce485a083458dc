package filestore

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/retry"
)

// The limit is the whole process's, so this test must not run in parallel with others.
func TestOutlastsAShortageOfDescriptors(t *testing.T) {
	l := assign(t, setUp(t, t.TempDir(), 1)).Lease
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

// The write replaces the record's file, and with it the plainest sign of the restore.
func TestARestoreDuringAWriteRaisesTheAlarm(t *testing.T) {
	dir, backup := filepath.Join(t.TempDir(), "ids"), filepath.Join(t.TempDir(), "backup")
	f, req, alarms := setUp(t, dir, 1), request, 0
	req.OnRollback = func() { alarms++ }
	g, err := f.Assign(t.Context(), req)
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(backup, os.DirFS(dir)))
	until, err := g.Lease.Reserve(t.Context(), year2100)
	require.NoError(t, err)

	duringNextRead(t, f.store.path(0, ".json"), func() error { return errors.Join(os.RemoveAll(dir), os.Rename(backup, dir)) })
	_, err = g.Lease.Reserve(t.Context(), year2100)
	require.ErrorContains(t, err, "was replaced during a write")
	_, _ = g.Lease.Reserve(t.Context(), year2100) // it fails too if a slow machine has let the lease expire
	assert.Equal(t, 1, alarms)
	state, err := f.State(t.Context())
	require.NoError(t, err)
	assert.False(t, state.Floor.Before(until))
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

// A filter makes flock succeed and do nothing, on one thread, which ends with its goroutine.
func TestAFileSystemThatGrantsEveryLockIsRefused(t *testing.T) {
	f, done := setUp(t, t.TempDir(), 1), make(chan error)
	go func() {
		runtime.LockOSThread()
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the system call
			{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_FLOCK, Jf: 1},
			{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO}, // with errno 0
			{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		}
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		_, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER,
			uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
		if assert.NoError(t, err) && assert.Zero(t, errno) {
			_, err = f.Assign(t.Context(), request)
		}
		done <- err
	}()
	require.ErrorContains(t, <-done, "does not keep others out")
	assert.NoFileExists(t, f.store.path(0, ".json"))
}

func TestAnotherUsersFileIsNamedWithItsOwner(t *testing.T) {
	path, want := "/", "/ belongs to root"
	if os.Geteuid() == 0 {
		path = t.TempDir()
		want = path + " belongs to user 54321"
		require.NoError(t, os.Chown(path, 54321, -1))
	}
	assert.ErrorContains(t, explain(filepath.Join(path, "worker-0.json"), syscall.EACCES), want)
}
