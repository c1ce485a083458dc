package assigner

import (
	"context"
	"fmt"

	"github.com/uidgen/uidgen/worker"
)

// Static returns an assigner that always grants id. IDs can repeat if two processes
// use it at once, or if one restarts with its clock set back; a lease
// guards against both. The cached generator and a backfill refuse a static ID.
func Static(id int64) worker.Assigner {
	return worker.AssignerFunc(func(_ context.Context, req worker.Request) (worker.Grant, error) {
		if id < 0 || id > req.MaxID {
			return worker.Grant{}, fmt.Errorf("assigner: the static worker ID is %d; want 0 to %d", id, req.MaxID)
		}
		if req.Unused {
			return worker.Grant{}, fmt.Errorf("assigner: %w: a static worker ID may have been used before, and an unused one is needed; "+
				"use a leased or a disposable one", worker.ErrExhausted)
		}
		return worker.Grant{ID: id}, nil
	})
}
