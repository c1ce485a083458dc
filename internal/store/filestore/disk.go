package filestore

// What a folder needs of the operating system.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/natefinch/atomic"

	"github.com/uidgen/uidgen/worker/lease"
)

const (
	retryPause = 5 * time.Millisecond // between two tries of a lock, or of a busy file

	// busyTimeout is how long to try a file that another process has open, on Windows.
	busyTimeout = 500 * time.Millisecond

	maxFileSize = 4 << 10 // ten times what a record needs
)

func readFile(path string) (data []byte, err error) {
	err = retryWhileBusy(runtime.GOOS, func() error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		data, err = io.ReadAll(io.LimitReader(file, maxFileSize))
		return err
	})
	return data, err
}

// writeFile replaces a file atomically and durably.
func writeFile(path string, data []byte) error {
	err := retryWhileBusy(runtime.GOOS, func() error { return atomic.WriteFile(path, bytes.NewReader(data)) })
	if err == nil {
		err = syncDir(filepath.Dir(path))
	}
	if err != nil {
		return explain(filepath.Dir(path), fmt.Errorf("writing %s: %w", path, err))
	}
	return nil
}

// createDir makes a folder, durably.
func createDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := syncDir(filepath.Dir(dir)); !errors.Is(err, fs.ErrPermission) { // the parent need not be ours to read
		return err
	}
	return nil
}

// retryWhileBusy runs op on a file. Windows refuses to replace a file that is being read,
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

// explain adds a hint to an error with path, where the cause is certain. It marks the error as
// permanent, unless it is a shortage that can pass by itself.
func explain(path string, err error) error {
	// The errors of package atomic keep only the text of their cause.
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(c error) bool { return errors.Is(err, c) || strings.HasSuffix(err.Error(), c.Error()) })
	}
	switch {
	case is(syscall.EMFILE):
		return fmt.Errorf("%w; close some files or connections, or raise the process's limit (ulimit -n)", err)
	case is(syscall.ENFILE, syscall.ENOMEM, syscall.ENOLCK, syscall.EINTR):
		return err
	case is(fs.ErrPermission):
		err = fmt.Errorf("%w; %sthe folder and its files must be writable by this user", err, describeOwner(path))
	case is(syscall.EROFS):
		err = fmt.Errorf("%w; the folder must be writable", err)
	case is(syscall.ENOSPC, syscall.EDQUOT):
		err = fmt.Errorf("%w; the folder needs free space", err)
	}
	return lease.Permanent(err)
}
