package assigner

// Why two holders of a File's worker ID never get the same time: only the holder of the
// ID's lock writes its state file, and the lease starts at what it read there under that
// lock. No write lowers the reservation, except Release, which keeps all that was used.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker"
)

// fileSpan is how far past the need a lease reserves. It is short so that, after a crash,
// the same ID is usable within the generators' default MaxWait.
const fileSpan = time.Second

// A fileLease is the [worker.Lease] of an ID whose lock this process has taken. It ends
// when it gives up the lock.
type fileLease struct {
	dir     stateDir
	layout  string
	id      int64
	startMs int64

	mu      sync.Mutex
	lock    *flock.Flock
	untilMs int64 // the last reservation that was granted
}

func (l *fileLease) Start() time.Time { return time.UnixMilli(l.startMs).UTC() }

func (l *fileLease) Reserve(ctx context.Context, need time.Time) (time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return time.Time{}, err
	}
	untilMs := max(unixms.Ceil(need.Add(fileSpan)), l.untilMs, l.startMs)
	err := l.write(untilMs)
	if errors.Is(err, worker.ErrLeaseLost) {
		err = errors.Join(err, l.lock.Unlock())
	}
	if err != nil {
		return time.Time{}, err
	}
	l.untilMs = untilMs
	return time.UnixMilli(untilMs).UTC(), nil
}

// Release unlocks even if the write fails: the longer reservation then stands.
func (l *fileLease) Release(_ context.Context, used time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.write(max(l.startMs, unixms.Ceil(used)))
	if errors.Is(err, worker.ErrLeaseLost) {
		err = nil // there is nothing left to give back
	}
	return errors.Join(err, l.lock.Unlock())
}

// write stores a reservation, which counts only if the lock guarded the ID throughout.
func (l *fileLease) write(untilMs int64) error {
	if err := l.checkLock(); err != nil {
		return err
	}
	if err := l.dir.write(l.dir.statePath(l.id), state{Layout: l.layout, Worker: l.id, ReservedUntilMs: untilMs}); err != nil {
		return err
	}
	return l.checkLock()
}

// checkLock fails if the lock was given up, or if its file was deleted, since another
// process can then lock a new file of that name.
func (l *fileLease) checkLock() error {
	if !l.lock.Locked() {
		return fmt.Errorf("%w: worker ID %d was given up", worker.ErrLeaseLost, l.id)
	}
	ours, oursErr := l.lock.Stat()
	named, err := os.Stat(l.lock.Path())
	if err := errors.Join(oursErr, err); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return explainDisk(err)
	}
	if !os.SameFile(ours, named) {
		return fmt.Errorf("%w: %s is no longer this process's lock", worker.ErrLeaseLost, l.lock.Path())
	}
	return nil
}
