package filestore

// What a state folder needs of the operating system.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/worker/lease"
)

const (
	retryPause = 5 * time.Millisecond // between two tries of a lock, or of a busy file

	// busyTimeout is how long to try a file that another process has open, on Windows.
	busyTimeout = 500 * time.Millisecond
)

// tryLock takes a worker ID's lock, unless a holder has it. A holder locks the file exclusively.
// isHeld takes a shared lock for a moment, so tryLock waits for a shared lock to go.
func tryLock(ctx context.Context, lock *flock.Flock) (won bool, err error) {
	for began := time.Now(); time.Since(began) < call.Timeout; time.Sleep(rand.N(retryPause)) {
		if won, err := lock.TryLock(); won || err != nil {
			return won, explainDiskError(err)
		}
		if held, err := isHeld(lock.Path()); held || err != nil {
			return false, err
		}
		if err := ctx.Err(); err != nil {
			return false, err
		}
	}
	return false, nil // a process is paused in isHeld, and still has its shared lock
}

// isHeld reports whether a process has the exclusive lock of path.
func isHeld(path string) (bool, error) {
	lock := flock.New(path)
	free, err := lock.TryRLock()
	return !free, explainDiskError(errors.Join(err, lock.Unlock()))
}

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
