package lease

// The layout record, which holds the store's layout, its floor and its setup. An assigner's
// writes never change the layout or the setup, and never lower the floor.

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/store/storekit"
)

// bindLayout checks the store's layout record, or creates it. Of two racing layouts only one
// can create it, and the loser's next attempt reads the winner's.
func (a *Assigner) bindLayout(ctx context.Context, layout string) (storekit.Header, error) {
	return call.Retry(ctx, func(ctx context.Context) (storekit.Header, error) {
		r, h, err := a.readLayout(ctx, layout)
		switch {
		case err != nil || r.Version != "":
			return h, err
		case a.mustExist || h.IsSetUp():
			return h, storekit.ErrNoLayout
		}
		// If only the layout record was deleted, the others still know the layout.
		others, err := a.list(ctx, 0, math.MaxInt64, 1)
		if err == nil && len(others) > 0 && others[0].Layout != "" {
			err = a.checkLayout(others[0], layout)
		}
		if err == nil {
			err = a.putLayout(ctx, r, h)
		}
		if err == nil && len(others) == 0 {
			a.log.WarnContext(ctx, "assigner: the store is new; IDs can repeat if it has lost its data, "+
				"or if other generators have a store of their own with the same worker IDs", "store", a.name)
		}
		return h, err
	})
}

// raiseFloor makes every later lease start at or above floorMs. If the store has forgotten
// its layout or its setup, it puts them back.
func (a *Assigner) raiseFloor(ctx context.Context, layout string, floorMs int64) error {
	for writes := 1; ; writes++ {
		r, h, err := a.readLayout(ctx, layout)
		if err == nil && (h.FloorMs < floorMs || h.IsSetUp() && r.Token == "") {
			h.FloorMs = max(h.FloorMs, floorMs)
			err = a.putLayout(ctx, r, h)
		}
		if !errors.Is(err, ErrConflict) || writes == maxWrites {
			return err
		}
	}
}

// readLayout returns the layout record, with an empty version if there is none, and the header
// that it should hold.
func (a *Assigner) readLayout(ctx context.Context, layout string) (Record, storekit.Header, error) {
	r, err := a.read(ctx, LayoutID)
	h := storekit.Header{Layout: layout, FloorMs: r.ReservedUntilMs}
	switch {
	case err != nil || r.Version == "":
	case r.Layout == "":
		err = Permanent(fmt.Errorf("record %d has an empty layout; restore it from the other records", LayoutID))
	case r.Layout != layout:
		err = a.checkLayout(r, layout)
	default:
		h.Setup, err = storekit.ParseSetup(r.Token)
	}
	return r, a.setup.Complete(h), err
}

// putLayout writes h in place of old, which readLayout gave.
func (a *Assigner) putLayout(ctx context.Context, old Record, h storekit.Header) error {
	setup, err := h.SetupText()
	if err == nil {
		_, err = a.swap(ctx, old, Record{ID: LayoutID, Layout: h.Layout, Token: setup, ReservedUntilMs: h.FloorMs, Host: a.node.Host, Port: a.node.Port})
	}
	if err != nil {
		return fmt.Errorf("recording the layout: %w", err)
	}
	return nil
}

func (a *Assigner) checkLayout(r Record, layout string) error {
	if r.Layout != layout {
		return Permanent(storekit.LayoutMismatch(a.name, r.Layout, layout))
	}
	return nil
}
