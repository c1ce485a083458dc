package filestore

// What a state folder needs of the operating system.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/uidgen/uidgen/worker/lease"
)

const (
	retryPause = 5 * time.Millisecond // between two tries of a lock, or of a busy file

	// busyTimeout is how long to try a file that another process has open, on Windows.
	busyTimeout = 500 * time.Millisecond
)

// retryWhileBusy runs op on a state file. Windows refuses to replace a file that is being read,
// or to open one that is being replaced, so there it tries again for a moment.
func retryWhileBusy(goos string, op func() error) error {
	if goos != "windows" {
		return op()
	}
	_, err := backoff.Retry(context.Background(), func() (_ struct{}, err error) {
		if err = op(); errors.Is(err, fs.ErrNotExist) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(retryPause)), backoff.WithMaxElapsedTime(busyTimeout))
	return err
}

// syncDir makes a rename survive a power cut.
func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // the rename is written through, and folders cannot be synced
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// explainDiskError adds a hint where the cause is certain. It marks the error as permanent,
// unless it is a shortage that can pass by itself.
func explainDiskError(err error) error {
	// The errors of package atomic keep only the text of their cause.
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(c error) bool { return errors.Is(err, c) || strings.HasSuffix(err.Error(), c.Error()) })
	}
	switch {
	case err == nil:
		return nil
	case is(syscall.EMFILE):
		return fmt.Errorf("%w; close some files or connections, or raise the process's limit (ulimit -n)", err)
	case is(syscall.ENFILE, syscall.ENOMEM, syscall.ENOLCK, syscall.EINTR):
		return err
	case is(fs.ErrPermission, syscall.EROFS):
		err = fmt.Errorf("%w; the state folder must be writable by this user", err)
	case is(syscall.ENOSPC, syscall.EDQUOT):
		err = fmt.Errorf("%w; the state folder needs free space", err)
	}
	return lease.Permanent(err)
}
