// Package worker is the contract between a generator and the store that says
// who may issue IDs under which worker ID.
//
// Package assigner implements it on MySQL and on files. Implement [Assigner] to
// use another store.
package worker

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrExhausted means that no worker ID can be used now.
	ErrExhausted = errors.New("worker: no worker ID is available")

	// ErrLeaseLost means that a lease was released or has passed to another
	// holder. The time that it had reserved still belongs to the old holder.
	ErrLeaseLost = errors.New("worker: lease lost")

	// ErrLayoutMismatch means that the store serves another layout, whose IDs
	// could collide with those of the requested one.
	ErrLayoutMismatch = errors.New("worker: layout differs from the store's")
)

// An Assigner grants worker IDs. A generator calls it when it starts, and again
// whenever it loses a lease.
type Assigner interface {
	// Assign grants a worker ID from 0 to req.MaxID. ctx may have no deadline, so
	// it should give up by itself on a store that does not answer.
	Assign(ctx context.Context, req Request) (Grant, error)
}

// AssignerFunc makes an [Assigner] of a function.
type AssignerFunc func(context.Context, Request) (Grant, error)

// Assign calls f.
func (f AssignerFunc) Assign(ctx context.Context, req Request) (Grant, error) { return f(ctx, req) }

// A Request describes the generator that wants a worker ID.
type Request struct {
	MaxID  int64  // the largest worker ID that the layout holds
	Layout string // the layout in uid.ParseLayout's long form, epoch in UTC; stores keep it
}

// A Grant is a worker ID and what is known of its past. There are three kinds:
//
//   - A disposable ID has no past and no future, so its holder may use any time.
//   - A leased ID passes from holder to holder, and each uses what it reserved.
//   - A grant that is neither is a fixed ID whose past is unknown. Its holder
//     starts at the next tick and may not run ahead of the clock.
type Grant struct {
	ID         int64
	Disposable bool          // nobody has used ID, and nobody will again
	Lease      Lease         // set when ID passes from holder to holder; never with Disposable
	RenewEvery time.Duration // call Reserve at least this often to keep the lease; zero: no need
}

// A Lease divides a worker ID's time among its holders. A holder issues only in
// time that it has reserved, and the next one starts above every reservation
// that was not released, so uniqueness rests on no clock and no timeout.
//
// A generator makes one call at a time.
type Lease interface {
	// Start is the first instant that is this holder's. Earlier ones may have been used.
	Start() time.Time

	// Reserve durably makes all time before until the holder's alone; until is
	// not before need. An error grants nothing. Once the lease is released or
	// has a new holder, the error is [ErrLeaseLost].
	Reserve(ctx context.Context, need time.Time) (until time.Time, err error)

	// Release gives the worker ID back. No ID was or will be issued at or after used.
	Release(ctx context.Context, used time.Time) error
}
