// Package worker is the contract between a generator and the store that says
// who may issue IDs under which worker ID.
//
// Most programs call [github.com/uidgen/uidgen.Open], and need this package only for
// its errors, such as [ErrExhausted].
//
// Package assigner implements the contract on MySQL and on files, and its subpackages on
// PostgreSQL and Kubernetes. For another store, start from package worker/lease, which needs
// only two methods and keeps the rules of [Lease] for you.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

var (
	// ErrExhausted means that no worker ID can be used now.
	ErrExhausted = errors.New("worker: no worker ID is available")

	// ErrLeaseLost means that a lease was released or has passed to another
	// holder. The time that it had reserved still belongs to the old holder.
	ErrLeaseLost = errors.New("worker: lease lost")

	// ErrDisplaced means that the store has lost data, and that another process may be using
	// the holder's worker ID. A generator that gets it drops the IDs that it has cached.
	ErrDisplaced = errors.New("the store has lost data, and another process may have the worker ID")

	// ErrMove is how [Grant.Check] asks the holder of a spare worker ID to take another.
	ErrMove = errors.New("worker: the spare worker ID is wanted back")

	// ErrLayoutMismatch means that the store serves another layout, whose IDs
	// could collide with those of the requested one.
	ErrLayoutMismatch = errors.New("worker: layout differs from the store's")
)

// An Assigner grants worker IDs. A generator calls it when it starts, and again
// whenever it loses a lease.
type Assigner interface {
	// Assign grants a worker ID from 0 to req.MaxID. An error fails a generator's start, unless
	// it wraps uid.ErrStore: then the generator waits, and calls again. ctx may have no
	// deadline, so Assign should give up by itself on a store that does not answer.
	Assign(ctx context.Context, req Request) (Grant, error)
}

// A LayoutSource is an [Assigner] whose store records a layout. A generator that is given no
// layout uses that one.
type LayoutSource interface {
	// StoreLayout returns the layout as [Request.Layout] has it. Its errors are those of Assign.
	StoreLayout(ctx context.Context) (string, error)
}

// AssignerFunc makes an [Assigner] of a function.
type AssignerFunc func(context.Context, Request) (Grant, error)

// Assign calls f.
func (f AssignerFunc) Assign(ctx context.Context, req Request) (Grant, error) { return f(ctx, req) }

// A Request describes the generator that wants a worker ID.
type Request struct {
	MaxID  int64  // the largest worker ID that the layout holds
	Layout string // the layout in uid.ParseLayout's long form, epoch in UTC; stores keep it

	// Unused asks for a worker ID that has never had a holder, so that its past is free from
	// the lease's Start on. If there is none, the error is [ErrExhausted].
	Unused bool

	// These are optional. They help an assigner to choose well, and to refuse early. They must
	// not decide where a lease starts, or what it reserves.
	Now   func() time.Time // the generator's clock; nil means the system's
	Reach time.Duration    // the generator cannot use a lease that starts further ahead; zero means no limit

	// These are optional too. The assigner reports through them, for as long as the grant is held.
	Logger       *slog.Logger
	OnRollback   func()              // the store was found to have lost data
	OnQuarantine func(end time.Time) // the store may have lost data, so starts take spare worker IDs until end
}

// A Grant is a worker ID and what is known of its other holders. There are three kinds:
//
//   - A disposable ID has one holder, ever, who may therefore use any time.
//   - A leased ID passes from holder to holder, and each uses only time that it reserved.
//   - A grant that is neither is a fixed ID, which an earlier process may have used. Its
//     holder starts at the next tick and may not run ahead of the clock. IDs can repeat if
//     the clock is set back across a restart.
type Grant struct {
	ID         int64
	Disposable bool          // nobody has used ID, and nobody will again
	Lease      Lease         // set when ID passes from holder to holder; never with Disposable
	RenewEvery time.Duration // call Reserve at least this often to keep the lease; zero: no need

	Host  string // the holder's host as the store records it, for the log; optional
	Spare bool   // ID is one that the store keeps for starts that follow a possible loss of data

	// Check, if set, is called about every RenewEvery, and never beside a call of Lease. If it
	// gives [ErrDisplaced], the holder stops using ID and takes another. If it gives [ErrMove],
	// the holder takes another that is not spare, and then releases this one. Other errors are ignored.
	Check func(ctx context.Context) error
}

// A Lease divides a worker ID's time among its holders. The time that a holder has been
// granted is its reservation. A holder issues IDs only of reserved time, and the next
// holder starts above that, so uniqueness rests on no clock and no timeout.
//
// # What an implementation must do
//
//   - Start is at or after every until that Reserve returned to an earlier holder of the
//     worker ID, unless that holder's Release gave the time back. This includes holders
//     that were paused, killed or replaced, since they may go on using what they reserved.
//   - Reserve returns only once the reservation would survive a crash of the store, and
//     only if the worker ID has not passed to another holder.
//   - A write that arrives late, after its call has failed, must not lower the stored
//     reservation below a later grant, nor change another holder's record.
//   - Release lowers the reservation no further than to used, and only if the worker ID
//     has not passed to another holder. It may also leave the reservation as it is.
//   - Reserve and Release return when their context ends.
//
// # What it may rely on
//
//   - A generator makes one call at a time, though not always from the same goroutine.
//   - It issues no ID under the lease before a Reserve has succeeded, and then only of
//     ticks that lie wholly between Start and the latest until.
//   - need is never before Start, and never falls within one lease, even after a failed
//     call. It is a time in the IDs, so it can be far ahead of the clock, or behind it.
//   - While the store answers, Reserve is called at least every [Grant.RenewEvery]. After
//     an error other than [ErrLeaseLost] it is called again, about once a second.
//   - Reserve's context ends after a third of MaxWait while the store has been quick, since
//     its connection may be dead. The call is then repeated at once, with 5 s or more.
//   - After ErrLeaseLost the lease gets no more calls, not even Release.
//   - Release is the last call, and comes at most once. It does not come if the process
//     dies, and it can come without any Reserve.
//   - used is never before Start. It can be after the latest until, if the generator used
//     later time under another lease.
type Lease interface {
	// Start is the first instant that is this holder's. Earlier ones may have been used.
	// It never changes.
	Start() time.Time

	// Reserve durably makes all time from Start to before until the holder's alone; until
	// is not before need. An error grants nothing, and takes nothing back. Once the lease
	// is released or has a new holder, the error is [ErrLeaseLost].
	Reserve(ctx context.Context, need time.Time) (until time.Time, err error)

	// Release gives the worker ID back. No ID was or will be issued at or after used.
	Release(ctx context.Context, used time.Time) error
}
