// Package storekit holds what all stores of worker IDs do alike: retrying, checking a range
// of worker IDs, describing this process, and warning of a wrong clock.
package storekit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// CallTimeout bounds one call to a store, so that a dead connection is left.
	CallTimeout = 5 * time.Second

	// RetryLimit is how long [Retry] goes on starting attempts.
	RetryLimit = 15 * time.Second

	maxAttempts = 8 // their pauses add up to about 6 s
)

// Retry runs attempt until it succeeds, its error is [Permanent], or the attempts or the
// time are used up. The error that it returns is permanent, so calls can be nested.
func Retry[T any](ctx context.Context, attempt func(context.Context) (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = 50*time.Millisecond, 2
	var last error
	v, err := backoff.Retry(ctx, func() (v T, _ error) {
		if v, last = attempt(ctx); IsPermanent(last) {
			return v, backoff.Permanent(last)
		}
		return v, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(RetryLimit))
	if err != nil && ctx.Err() != nil && !errors.Is(last, ctx.Err()) {
		last = fmt.Errorf("%w, after: %w", ctx.Err(), last)
	}
	return v, Permanent(last)
}

// Permanent marks an error that another attempt would meet again. It keeps nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// IsPermanent reports whether err wraps an error from [Permanent].
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanent](err)
	return ok
}

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent lets a generator see the mark without importing this package.
func (permanent) Permanent() bool { return true }
