package filestore

// Why two holders of a worker ID never get the same time
//
// Only the process that holds a worker ID's lock writes that ID's state file. A lease starts at
// or above the reservation that it read there, under the lock. Only Release lowers a reservation,
// and never below the time that was used.
//
// That argument needs a folder that keeps its files. So at every write, a holder checks that its
// state file and its lock file are as it left them:
//
//   - If the state file is missing or has a lower reservation, the folder was emptied or restored.
//     The holder raises the floor. If it has the lock, or can take it again, it writes its state
//     back and goes on. Otherwise it is displaced, which means that another process may be using
//     its time, and it stops using the worker ID at once.
//   - If the lock file is gone or replaced, and either layout.json is gone too or the state file
//     shows a lease that began within the holder's reservation, the holder raises the floor and
//     is displaced.
//   - The holder does the same if both the lock file and layout.json are replaced during one of its
//     writes, since that write may have covered a state that went back.
//   - If the lock file is gone or replaced and nothing else is wrong, no data was lost. The holder
//     gives the worker ID up, and leaves the floor alone.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker"
)

// ReserveAhead is how much more time a lease reserves than it is asked for. It is short, so that
// after a crash the worker ID is usable again within the generators' default MaxWait.
const ReserveAhead = time.Second

// A fileLease is the [worker.Lease] of a worker ID whose lock this process has taken. The lease
// ends when the lock is given up.
type fileLease struct {
	store   *Store
	layout  string
	id      int64
	token   string
	startMs int64
	found   state // the state file as this lease found it

	mu             sync.Mutex
	lock           *flock.Flock
	storedMs       int64     // the state file must show at least this reservation
	written        state     // what this lease last tried to write; at first, what it found
	wanted         time.Time // the end of the reservation that the last Reserve wanted
	wantedAt       time.Time // when that Reserve was called
	mustRaiseFloor bool      // a loss was found, and the floor is not raised yet
	displaced      bool      // another process may be using this lease's time
}

func (l *fileLease) Start() time.Time { return unixms.Time(l.startMs) }

func (l *fileLease) Reserve(ctx context.Context, need time.Time) (time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return time.Time{}, err
	}
	l.wanted, l.wantedAt = need.Add(ReserveAhead), time.Now()
	untilMs := max(unixms.Ceil(l.wanted), l.storedMs, l.startMs)
	err := l.write(ctx, untilMs)
	if err == nil && fileExists(l.store.dir.retiredPath(l.id)) {
		err = fmt.Errorf("%w: worker ID %d was retired", worker.ErrLeaseLost, l.id)
	}
	if err != nil && l.displaced {
		err = fmt.Errorf("%w: %w", err, worker.ErrDisplaced)
	}
	if errors.Is(err, worker.ErrLeaseLost) {
		err = errors.Join(err, l.lock.Unlock())
	}
	if err != nil {
		return time.Time{}, err
	}
	l.storedMs = untilMs
	return unixms.Time(untilMs), nil
}

// Release unlocks even if the write fails: the longer reservation then stands.
func (l *fileLease) Release(ctx context.Context, used time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.write(ctx, max(l.startMs, unixms.Ceil(used)))
	if errors.Is(err, worker.ErrLeaseLost) {
		err = nil // there is nothing left to give back
	}
	return errors.Join(err, l.lock.Unlock())
}

// write stores a reservation. The write counts only if the lock file was this lease's both before
// and after it. If the lock file was lost meanwhile, the next round of the loop deals with that.
func (l *fileLease) write(ctx context.Context, untilMs int64) error {
	if !l.lock.Locked() {
		return fmt.Errorf("%w: worker ID %d was given up", worker.ErrLeaseLost, l.id)
	}
	for {
		layoutFile := l.store.dir.layoutFile()
		if err := l.handleLoss(ctx); err != nil {
			return err
		}
		err := l.writeState(untilMs)
		if lockErr := l.checkLock(); !errors.Is(lockErr, worker.ErrLeaseLost) {
			return errors.Join(err, lockErr)
		}
		// If the folder was restored just before the write, the state file no longer shows it.
		if !os.SameFile(layoutFile, l.store.dir.layoutFile()) {
			l.mustRaiseFloor = true
		}
	}
}

func (l *fileLease) writeState(untilMs int64) error {
	// A lease that keeps no time writes back the token and start that it found. An earlier holder
	// that has lost its lock file needs them, to tell whether a lease overlapped its own.
	l.written = state{Layout: l.layout, Worker: l.id, ReservedUntilMs: untilMs, Token: l.found.Token, StartMs: l.found.StartMs}
	if untilMs > l.startMs {
		l.written.Token, l.written.StartMs = l.token, l.startMs
	}
	return l.store.dir.write(l.store.dir.statePath(l.id), l.written)
}

// handleLoss looks for a loss of data, and acts as the top of this file says. It returns nil if
// the lease may go on.
func (l *fileLease) handleLoss(ctx context.Context) error {
	lockErr := l.checkLock()
	lockLost := errors.Is(lockErr, worker.ErrLeaseLost)
	switch wentBack, overlaps := l.compareState(); {
	case wentBack:
		l.mustRaiseFloor = true
		if lockLost {
			lockErr = l.relock(ctx, lockErr)
		}
		if lockErr == nil {
			lockErr = l.writeState(l.storedMs)
		}
	case lockLost && (overlaps || !fileExists(l.store.dir.layoutPath())):
		l.mustRaiseFloor = true
	}
	l.displaced = l.displaced || l.mustRaiseFloor && errors.Is(lockErr, worker.ErrLeaseLost)
	if l.mustRaiseFloor && !l.wantedAt.IsZero() {
		// The floor is what this lease would reserve now, so it also covers other holders that lead no further.
		floorMs := max(unixms.Ceil(l.wanted.Add(time.Since(l.wantedAt))), l.storedMs)
		if _, _, err := l.store.raiseFloor(ctx, l.layout, floorMs); err != nil {
			return err
		}
		l.mustRaiseFloor = false
		storekit.ReportRollback(ctx, l.store.log, l.id, floorMs)
	}
	return lockErr
}

// compareState reads the state file. wentBack means that it is missing, or has a lower reservation
// than this lease stored. overlaps means that it shows another lease, which began before the end
// of this one's reservation. A damaged file gives neither, and the next write replaces it.
func (l *fileLease) compareState() (wentBack, overlaps bool) {
	s, err := l.store.dir.read(l.store.dir.statePath(l.id), l.layout, l.id)
	ours := err == nil && s.ReservedUntilMs == l.written.ReservedUntilMs && s.Token == l.written.Token
	if ours || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, false
	}
	// An older build writes no token or start, so only a higher reservation shows its lease.
	another := s.Token != l.token && (s.Token != "" || s.ReservedUntilMs > l.storedMs)
	return s.ReservedUntilMs < l.storedMs, another && s.StartMs < l.storedMs
}

// relock locks the file that now has the lock's name. It returns the error lost if another process
// holds the worker ID, or has held it meanwhile and reserved at least as far as this lease.
func (l *fileLease) relock(ctx context.Context, lost error) error {
	if err := l.store.dir.create(); err != nil {
		return err
	}
	lock := flock.New(l.lock.Path())
	if won, err := tryLock(ctx, lock); !won {
		return cmp.Or(err, lost)
	}
	if wentBack, _ := l.compareState(); !wentBack {
		return errors.Join(lost, lock.Unlock())
	}
	old := l.lock
	l.lock = lock
	return old.Unlock()
}

// checkLock fails if the lock's file was deleted, since another process can then lock a
// new file of that name.
func (l *fileLease) checkLock() error {
	ours, oursErr := l.lock.Stat()
	named, err := os.Stat(l.lock.Path())
	if err := errors.Join(oursErr, err); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return explainDiskError(err)
	}
	if !os.SameFile(ours, named) {
		return fmt.Errorf("%w: %s is no longer this process's lock", worker.ErrLeaseLost, l.lock.Path())
	}
	return nil
}
