package filestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/uidgen/uidgen/worker/lease"
)

// lockWait bounds the wait for a lock that stays taken, as by a paused process. A write holds its
// lock for a few milliseconds.
const lockWait = time.Second

// isUnlocked reports whether path is known to have no exclusive lock. It creates no file.
func isUnlocked(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer func() { _ = probe.Close() }()
	free, err := probe.TryRLock()
	return free || errors.Is(err, fs.ErrNotExist)
}

// takeLock locks path, and creates its folder if that is missing.
func takeLock(ctx context.Context, path string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(path)
	_, err := lock.TryLockContext(ctx, retryPause)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createDir(filepath.Dir(path)); err == nil {
			_, err = lock.TryLockContext(ctx, retryPause)
		}
	}
	switch {
	case err != nil && errors.Is(err, ctx.Err()):
		return nil, fmt.Errorf("waiting for another process to unlock %s: %w", path, err)
	case err != nil:
		return nil, explain(path, err)
	case !isUnlocked(path):
		return lock, nil
	}
	defer func() { _ = lock.Close() }()
	if wasReplaced(lock) {
		return nil, fmt.Errorf("%s was replaced while it was being locked", path)
	}
	// Some shared and virtual file systems grant every lock.
	return nil, lease.Permanent(fmt.Errorf("a lock on %s does not keep others out, so processes could repeat each other's IDs; "+
		"use a folder on a local disk, a Docker volume in place of a bind mount, or a database", path))
}

// wasReplaced reports whether the lock's file has lost its name, so that another process can lock
// a new file of that name.
func wasReplaced(lock *flock.Flock) bool {
	ours, oursErr := lock.Stat()
	named, err := os.Stat(lock.Path())
	return cmp.Or(oursErr, err) != nil || !os.SameFile(ours, named)
}
