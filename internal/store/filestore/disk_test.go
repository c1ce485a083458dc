package filestore

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/uidgen/uidgen/internal/retry"
)

func TestDiskHints(t *testing.T) {
	for errno, want := range map[syscall.Errno]struct {
		hint  string
		lasts bool
	}{
		syscall.EACCES: {"; the folder and its files must be writable by this user", true},
		syscall.EROFS:  {"; the folder must be writable", true},
		syscall.ENOSPC: {"; the folder needs free space", true},
		syscall.EMFILE: {"; close some files or connections, or raise the process's limit (ulimit -n)", false},
		syscall.ENFILE: {"", false},
		syscall.EIO:    {"", true},
	} {
		wrapped := &fs.PathError{Op: "open", Path: "permission denied/worker-0.json", Err: errno}
		for _, cause := range []error{wrapped, errors.New(wrapped.Error())} {
			err := explain(t.TempDir(), cause)
			assert.Equal(t, want.hint, strings.TrimPrefix(err.Error(), cause.Error()))
			assert.Equal(t, want.lasts, retry.IsPermanent(err), err)
		}
	}
}

func TestWindowsRetriesABusyFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := errors.New("sharing violation")
		failing := func(d time.Duration, err error) func() error {
			until := time.Now().Add(d)
			return func() error {
				if time.Now().Before(until) {
					return fmt.Errorf("rename: %w", err)
				}
				return nil
			}
		}
		assert.NoError(t, retryWhileBusy("windows", failing(100*time.Millisecond, busy)))
		assert.ErrorIs(t, retryWhileBusy("windows", failing(time.Second, busy)), busy)
		assert.ErrorIs(t, retryWhileBusy("windows", failing(time.Millisecond, fs.ErrNotExist)), fs.ErrNotExist)
		assert.ErrorIs(t, retryWhileBusy("linux", failing(time.Millisecond, busy)), busy)
	})
}
