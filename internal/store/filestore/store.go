// Package filestore leases worker IDs among the processes of one machine, through lock files
// and state files in a folder. Package assigner exports it as File.
package filestore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/uidgen/uidgen/internal/holder"
	"github.com/uidgen/uidgen/internal/safelog"
	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/worker"
)

// Config has the fields of assigner.FileConfig, which describes them.
type Config struct {
	Dir            string
	FirstID, Count int64
	MustExist      bool
	Logger         *slog.Logger
}

// A Store is a state folder. It is a [worker.Assigner], and is safe for concurrent use.
type Store struct {
	dir       stateDir
	ids       storekit.Range
	setup     storekit.SetupMemory
	mustExist bool
	log       *slog.Logger
}

// New checks cfg. It does not touch the disk.
func New(cfg Config) (*Store, error) {
	if cfg.Dir == "" {
		return nil, errors.New("assigner: Dir is empty; want a folder that outlives the process")
	}
	dir, dirErr := filepath.Abs(cfg.Dir) // a later change of directory must not move the store
	ids, err := storekit.NewRange(cfg.FirstID, cfg.Count)
	if err := errors.Join(dirErr, err); err != nil {
		return nil, fmt.Errorf("assigner: %w", err)
	}
	return &Store{dir: stateDir(dir), ids: ids, mustExist: cfg.MustExist, log: safelog.ForStore(cfg.Logger)}, nil
}

// String names the store in errors.
func (f *Store) String() string { return string(f.dir) }

// Assign leases the first worker ID that it can lock, in the order of bestFirst. A damaged state
// file gives an error that names the file, and is never taken for an unused worker ID.
func (f *Store) Assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	g, err := f.assign(ctx, req)
	if err != nil {
		return worker.Grant{}, fmt.Errorf("assigner: leasing from %s: %w", f.dir, err)
	}
	return g, nil
}

func (f *Store) assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	if _, err := f.ids.Last(req); err != nil {
		return worker.Grant{}, err
	}
	h, err := f.ensureLayout(ctx, req.Layout)
	if err == nil {
		err = storekit.CheckFloor(ctx, req, h.FloorMs)
	}
	if err != nil {
		return worker.Grant{}, err
	}
	ids, err := f.ids.Under(h, req)
	if err != nil {
		return worker.Grant{}, err
	}
	states, err := f.dir.states(req.Layout, ids.First, ids.Max())
	if err != nil {
		return worker.Grant{}, err
	}
	// Hold one lock at a time, or processes that start together could find all worker IDs taken.
	for id := range bestFirst(states, ids.First, ids.Max(), max(holder.From(ctx).Now().UnixMilli(), h.FloorMs)) {
		if g, won, err := f.tryAssign(ctx, req, id); won || err != nil {
			return g, err
		}
	}
	if req.Unused {
		return worker.Grant{}, fmt.Errorf("%w: all IDs from %v have had a holder, and one that never had is needed; widen the range",
			worker.ErrExhausted, ids)
	}
	return worker.Grant{}, fmt.Errorf("%w: running processes hold all IDs from %v that are not retired; stop one, or widen the range",
		worker.ErrExhausted, ids)
}

// bestFirst yields the IDs whose reservation has passed, then those with no state, and
// then the others, earliest first. The clock only guides this choice: any free ID is safe.
func bestFirst(states []state, first, last, nowMs int64) iter.Seq[int64] {
	slices.SortFunc(states, func(a, b state) int {
		return cmp.Or(cmp.Compare(max(a.ReservedUntilMs, nowMs), max(b.ReservedUntilMs, nowMs)), cmp.Compare(a.Worker, b.Worker))
	})
	return func(yield func(int64) bool) {
		known := make(map[int64]bool, len(states))
		for _, s := range states {
			known[s.Worker] = true
			if s.ReservedUntilMs <= nowMs && !yield(s.Worker) {
				return
			}
		}
		for id := first; id <= last; id++ {
			if !known[id] && !yield(id) {
				return
			}
		}
		for _, s := range states {
			if s.ReservedUntilMs > nowMs && !yield(s.Worker) {
				return
			}
		}
	}
}

// tryAssign leases id, unless it is retired or held, or req wants an unused worker ID and id has had a holder.
func (f *Store) tryAssign(ctx context.Context, req worker.Request, id int64) (g worker.Grant, won bool, err error) {
	if fileExists(f.dir.retiredPath(id)) || req.Unused && fileExists(f.dir.statePath(id)) {
		return g, false, nil // without locking, which would turn away another start that can use id
	}
	lock := flock.New(f.dir.lockPath(id))
	if won, err := tryLock(ctx, lock); !won {
		return g, false, err
	}
	// Read the state again, since it may have changed before the lock was taken.
	s, err := f.dir.read(f.dir.statePath(id), req.Layout, id)
	if err != nil && !errors.Is(err, fs.ErrNotExist) || err == nil && req.Unused {
		return g, false, errors.Join(err, lock.Unlock())
	}
	// Read the floor again too, since the folder may have lost data during this start.
	h, err := f.ensureLayout(ctx, req.Layout)
	if err != nil {
		return g, false, errors.Join(err, lock.Unlock())
	}
	return worker.Grant{ID: id, Lease: &fileLease{
		store: f, layout: req.Layout, id: id, token: rand.Text(), lock: lock,
		startMs: max(s.ReservedUntilMs, h.FloorMs), storedMs: s.ReservedUntilMs, found: s, written: s,
	}}, true, nil
}

// Retire takes a worker ID out of use. Its holder gives it up at its next renewal.
func (f *Store) Retire(_ context.Context, layout string, id int64) error {
	return f.dir.write(f.dir.retiredPath(id), state{Layout: layout, Worker: id})
}
