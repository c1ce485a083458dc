package assigner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/uidgen/uidgen/worker"
)

// fileSpan is short so that, after a crash, the same ID is usable within the
// generators' default MaxWait.
const fileSpan = time.Second

// FileConfig configures a [File].
type FileConfig struct {
	// Dir is the folder of the state, on a local disk. It is created if need be, and
	// must outlive the processes: without it, time that was used is used again.
	Dir string `json:"dir" yaml:"dir"`

	// FirstID and Count give the worker IDs to use. A Count of 0 means all that fit.
	FirstID int64 `json:"firstID" yaml:"firstID"`
	Count   int64 `json:"count" yaml:"count"`
}

// File leases worker IDs among the processes of one machine, with no server.
// Machines that share an ID space need disjoint ranges.
//
// A lock file per ID says who holds it, and the system frees it when a process dies.
// A state file holds the reservation, a few seconds ahead, and is synced before use.
//
// It is safe for concurrent use.
type File struct {
	dir stateDir
	ids idRange
}

// NewFile checks cfg. It does not touch the disk.
func NewFile(cfg FileConfig) (*File, error) {
	if cfg.Dir == "" {
		return nil, errors.New("assigner: Dir is empty; want a folder that outlives the process")
	}
	dir, dirErr := filepath.Abs(cfg.Dir) // a later change of directory must not move the store
	ids, err := newRange(cfg.FirstID, cfg.Count)
	if err := errors.Join(dirErr, err); err != nil {
		return nil, err
	}
	return &File{stateDir(dir), ids}, nil
}

// Assign chooses an ID as [Leased.Assign] does. A damaged state file is an error
// that names it, never a fresh start.
func (f *File) Assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	last, err := f.ids.last(req)
	if err != nil {
		return worker.Grant{}, err
	}
	g, err := f.assign(ctx, req.Layout, last)
	if err != nil {
		return worker.Grant{}, fmt.Errorf("assigner: leasing from %s: %w", f.dir, err)
	}
	return g, nil
}

func (f *File) assign(ctx context.Context, layout string, last int64) (worker.Grant, error) {
	if err := f.dir.open(ctx, layout); err != nil {
		return worker.Grant{}, err
	}
	records, err := f.dir.records(layout, f.ids.first, last)
	if err != nil {
		return worker.Grant{}, err
	}
	known := make(map[int64]bool, len(records))
	for _, r := range records {
		known[r.id] = true
	}
	ready, later := byReadiness(records, time.Now().UnixMilli())

	// Only one lock is held at a time, so that racing starters see no false shortage.
	for _, r := range ready {
		if g, won, err := f.try(layout, r.id); won || err != nil {
			return g, err
		}
	}
	for id := range unused(f.ids.first, last, known) {
		if g, won, err := f.try(layout, id); won || err != nil {
			return g, err
		}
	}
	for _, r := range later {
		if g, won, err := f.try(layout, r.id); won || err != nil {
			return g, err
		}
	}
	return worker.Grant{}, fmt.Errorf("%w: running processes hold all IDs from %d to %d; stop one, or widen the range",
		worker.ErrExhausted, f.ids.first, last)
}

// try takes id unless a process holds it.
func (f *File) try(layout string, id int64) (g worker.Grant, won bool, err error) {
	lock := flock.New(f.dir.lockPath(id))
	if won, err := lock.TryLock(); !won {
		return g, false, explainDisk(err)
	}
	// Only what is read under the lock counts.
	reservedMs, err := f.dir.reservation(layout, id)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return g, false, errors.Join(err, lock.Unlock())
	}
	held := &heldFile{dir: f.dir, lock: lock, layout: layout, id: id}
	return worker.Grant{ID: id, Lease: &lease{ledger: held, startMs: reservedMs, span: fileSpan}}, true, nil
}

// A heldFile is the ledger of an ID whose lock this process holds.
type heldFile struct {
	dir    stateDir
	lock   *flock.Flock
	layout string
	id     int64
}

func (h *heldFile) reserve(ctx context.Context, untilMs int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := h.write(untilMs)
	if errors.Is(err, worker.ErrLeaseLost) {
		return errors.Join(err, h.lock.Unlock())
	}
	return err
}

// release unlocks even if the write fails: the longer reservation then stands.
func (h *heldFile) release(_ context.Context, usedMs int64) error {
	err := h.write(usedMs)
	if errors.Is(err, worker.ErrLeaseLost) {
		err = nil
	}
	return errors.Join(err, h.lock.Unlock())
}

// write stores a reservation, which counts only if the lock guarded the ID throughout.
func (h *heldFile) write(untilMs int64) error {
	if err := h.checkLock(); err != nil {
		return err
	}
	if err := h.dir.write(h.dir.statePath(h.id), state{Layout: h.layout, Worker: h.id, ReservedUntilMs: untilMs}); err != nil {
		return err
	}
	return h.checkLock()
}

// checkLock fails if the lock file was deleted, since another process can lock a
// new file of that name.
func (h *heldFile) checkLock() error {
	ours, oursErr := h.lock.Stat()
	named, err := os.Stat(h.lock.Path())
	if err := errors.Join(oursErr, err); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return explainDisk(err)
	}
	if !h.lock.Locked() || !os.SameFile(ours, named) {
		return fmt.Errorf("%w: %s is no longer this process's lock", worker.ErrLeaseLost, h.lock.Path())
	}
	return nil
}
