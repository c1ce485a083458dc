// Package holder carries hints between a generator and this module's assigners, beyond the
// contract of package worker. They travel in the context of each call, as those of
// net/http/httptrace do, and so pass through a user's wrappers.
//
// Uniqueness must not depend on them, since a wrapper can drop the context. An assigner may use
// them to choose among free worker IDs, to refuse a start early, and to report. They must never
// decide where a lease starts, what is reserved, or where the floor is.
package holder

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync/atomic"
	"time"
)

// A Holder is the generator that makes a call.
type Holder struct {
	// The generator sets these.
	Now     func() time.Time // its clock
	ReachMs int64            // it cannot use a lease that starts further ahead of that clock
	Log     *slog.Logger     // nil if the caller is no generator

	// The assigner sets these.
	Host      atomic.Pointer[string] // as the store records it
	Rollbacks atomic.Int64           // how often the store was found to have lost data
}

// ErrDisplaced is wrapped by a lease's error if another process may be using the time that the
// lease had reserved. It travels in the open, as that error.
var ErrDisplaced = errors.New("the store has lost data, and another process may have the worker ID")

type key struct{}

// With returns a context that carries h.
func With(ctx context.Context, h *Holder) context.Context { return context.WithValue(ctx, key{}, h) }

// From returns the holder in ctx, or one with the system's clock and no limit.
func From(ctx context.Context) *Holder {
	if h, ok := ctx.Value(key{}).(*Holder); ok {
		return h
	}
	return &Holder{Now: time.Now, ReachMs: math.MaxInt64}
}
