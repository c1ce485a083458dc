package assigner

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"

	"github.com/uidgen/uidgen/internal/store/roster"
)

// List returns every worker ID that the folder has a reservation for, by ID.
// A folder that does not exist yet has none.
func (f *File) List(ctx context.Context) (Listing, error) {
	return finishListing(f.list(ctx))
}

func (f *File) list(ctx context.Context) (Listing, error) {
	s, err := f.dir.read(f.dir.layoutPath(), "", layoutWorker)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Listing{}, err
	}
	states, err := f.dir.states(s.Layout, 0, math.MaxInt64)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Listing{}, err
	}
	list := Listing{Layout: s.Layout}
	for _, s := range states {
		held, err := isHeld(f.dir.lockPath(s.Worker))
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return Listing{}, err
		}
		w := Worker{ID: s.Worker, State: StateFree, ReservedUntil: roster.Time(s.ReservedUntilMs)}
		if held {
			w.State = StateHeld
		}
		list.Workers = append(list.Workers, w)
	}
	return list, nil
}
