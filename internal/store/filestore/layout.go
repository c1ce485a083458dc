package filestore

// layout.json, which holds the store's layout, its floor and its setup.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/gofrs/flock"

	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/worker/lease"
)

// Header returns what layout.json records, which is nothing if there is no such file.
func (f *Store) Header(ctx context.Context) (storekit.Header, error) {
	if err := ctx.Err(); err != nil {
		return storekit.Header{}, err
	}
	s, err := f.dir.read(f.dir.layoutPath(), "", layoutWorker)
	if errors.Is(err, fs.ErrNotExist) {
		return storekit.Header{}, nil
	} else if err != nil {
		return storekit.Header{}, err
	}
	setup, err := storekit.ParseSetup(s.Setup)
	return storekit.Header{Layout: s.Layout, FloorMs: s.ReservedUntilMs, Setup: setup}, err
}

// Amend passes the header to change and stores the result, all under layout.lock. It creates the
// folder if that is missing.
func (f *Store) Amend(ctx context.Context, change func(storekit.Header) (storekit.Header, error)) (storekit.Header, error) {
	if err := f.dir.create(); err != nil {
		return storekit.Header{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, retry.Limit)
	defer cancel()
	lock := flock.New(f.dir.path("layout.lock"))
	if _, err := lock.TryLockContext(ctx, retryPause); err != nil {
		return storekit.Header{}, explainDiskError(fmt.Errorf("locking %s: %w", lock.Path(), err))
	}
	defer func() { _ = lock.Close() }()
	old, err := f.Header(ctx)
	if err != nil {
		return old, err
	}
	h, err := change(old)
	if err != nil || h == old {
		return h, err
	}
	setup, err := h.SetupText()
	if err != nil {
		return h, err
	}
	return h, f.dir.write(f.dir.layoutPath(), state{Layout: h.Layout, Worker: layoutWorker, ReservedUntilMs: h.FloorMs, Setup: setup})
}

// ensureLayout returns the store's header, whose layout must be the given one. On the first start
// it records that layout, unless the store must exist already.
func (f *Store) ensureLayout(ctx context.Context, layout string) (storekit.Header, error) {
	h, err := f.Header(ctx)
	switch h = f.setup.Complete(h); {
	case err != nil:
		return h, err
	case h.Layout != "":
		return h, f.checkLayout(h, layout)
	case f.mustExist || h.IsSetUp():
		return h, storekit.ErrNoLayout
	}
	h, isNew, err := f.raiseFloor(ctx, layout, 0)
	if err == nil && isNew { // log outside the lock, so that a log handler that blocks delays no other start
		f.log.WarnContext(ctx, "assigner: the state folder is new; it must outlive the process, "+
			"or a restart can repeat IDs", "dir", string(f.dir))
	}
	return h, err
}

// raiseFloor makes every later lease start at or above floorMs. If the folder has forgotten its
// layout or its setup, it puts them back. isNew reports that the folder had no state at all.
func (f *Store) raiseFloor(ctx context.Context, layout string, floorMs int64) (h storekit.Header, isNew bool, err error) {
	h, err = f.Amend(ctx, func(h storekit.Header) (storekit.Header, error) {
		if h.Layout == "" { // if only layout.json was lost, the workers' files still know the layout
			states, err := f.dir.states(layout, 0, math.MaxInt64)
			if err != nil {
				return h, err
			}
			h.Layout, isNew = layout, len(states) == 0
		}
		h.FloorMs = max(h.FloorMs, floorMs)
		return f.setup.Complete(h), f.checkLayout(h, layout)
	})
	return h, isNew, err
}

func (f *Store) checkLayout(h storekit.Header, layout string) error {
	if h.Layout != layout {
		return lease.Permanent(storekit.LayoutMismatch(f.dir.layoutPath(), h.Layout, layout))
	}
	return nil
}
