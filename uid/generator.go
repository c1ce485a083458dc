package uid

import (
	"context"
	"errors"
	"time"

	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/uid/internal/tickgate"
)

// A Generator issues IDs. Its methods are safe for concurrent use.
type Generator interface {
	// Next returns a new ID, larger than any returned before.
	Next() (ID, error)

	// Fill writes new IDs to all of dst, in ascending order. On error, use none of dst.
	Fill(ctx context.Context, dst []ID) error

	// Layout returns the layout of the IDs.
	Layout() Layout

	// Stats returns the generator's current figures.
	Stats() Stats

	// Close wakes waiting callers, stops the generator's goroutines and releases
	// its lease. It may be called more than once.
	Close() error
}

// Errors wrap these values with the details; test for them with [errors.Is].
var (
	// ErrClosed means that the generator has been closed.
	ErrClosed = tickgate.ErrClosed

	// ErrTimeExhausted means that the clock, or the borrowed time, has reached [Layout.End].
	ErrTimeExhausted = tickgate.ErrTimeExhausted

	// ErrClockBackwards means that a [DefaultGenerator] gave up waiting for the clock.
	ErrClockBackwards = errors.New("uid: clock is behind")

	// ErrBufferEmpty means that a [CachedGenerator] has no ID now, and may have one later.
	ErrBufferEmpty = errors.New("uid: buffer is empty")

	// ErrStore means that the worker store is why a generator has no ID now, or did not
	// start: the store is unavailable, or allows no new lease yet. The fault can pass by itself.
	ErrStore = retry.ErrStore

	// ErrMaxLead is the cause of a [Rejection] when the next tick would be too far ahead
	// of the clock. Waiting ends it.
	ErrMaxLead = errors.New("uid: MaxLead reached")

	// ErrInvalidConfig means that a config, a layout or a grant cannot be used.
	ErrInvalidConfig = tickgate.ErrInvalidConfig

	// ErrInvalidID means that a value is no ID, or none of the given layout.
	ErrInvalidID = errors.New("uid: invalid ID")
)

// Stats is a snapshot of a generator.
type Stats struct {
	Worker    int64 // the current worker ID; it can change when a lease is lost
	MaxWorker int64 // the largest worker ID that the layout holds

	Lead          time.Duration // how far the newest issued ID's time is ahead of the clock, or zero
	MaxLead       time.Duration // the cap on Lead; zero if there is none, and for a DefaultGenerator
	Remaining     time.Duration // until the layout ends, less the lead; at most 292 years
	ReservedUntil time.Time     // zero without a lease

	// A store that may have lost data, as after any restart of its server, is in quarantine for
	// about two minutes. Processes that start then take spare worker IDs, and move on afterwards.
	QuarantineUntil time.Time // zero unless the store is in quarantine
	Spare           bool      // Worker is a spare worker ID

	Buffered int64 // IDs in the ring; zero for a DefaultGenerator
	Capacity int64 // IDs in a full ring; zero for a DefaultGenerator

	// These say how many IDs the clock allows, so that a caller can pace a batch. They assume
	// that the worker store keeps up, and that no other caller takes the IDs first.
	Available   int64         // at least this many IDs can be taken now without waiting
	MoreIn      time.Duration // until the clock allows another tick; zero if the rate has no limit, or no more will come
	MorePerTick int64         // each further tick brings at least this many IDs

	// Counts since the start. They never fall.
	Issued         int64 // IDs handed out; it includes each Local's whole blocks and what NextInShard drops, and can include a failed call
	Refills        int64 // refills that added to the ring
	RejectedPuts   int64 // refills that found the ring full
	RejectedTakes  int64 // times that a take found the ring empty and could not refill it
	ClockBackwards int64 // clock readings earlier than the one before
	ClockJumps     int64 // forward steps of the clock by more than MaxClockJump
	RenewFailures  int64 // failed attempts to renew or replace the lease
	LeasesLost     int64 // leases that passed to another holder
	StoreRollbacks int64 // times that the worker store was found to have lost data
}
