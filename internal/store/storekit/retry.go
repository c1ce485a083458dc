// Package storekit holds what all stores of worker IDs do alike: retrying, checking a range
// of worker IDs, describing this process, and warning of a wrong clock.
package storekit

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// CallTimeout bounds one call to a store, so that a dead connection is left.
	CallTimeout = 5 * time.Second

	// RetryLimit is how long [Retry] goes on starting attempts.
	RetryLimit = 15 * time.Second

	maxAttempts = 9 // their pauses add up to about 6 s
)

// Retry runs attempt until it succeeds, its error is [Permanent], or the attempts or the
// time are used up. Its pauses grow to about a second, unless an error comes from
// [RetryAfter]. The error that it returns is permanent, so calls can be nested.
func Retry[T any](ctx context.Context, attempt func(context.Context) (T, error)) (T, error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 3, MaxInterval: time.Second, RandomizationFactor: 0.25}
	var last error
	v, err := backoff.Retry(ctx, func() (v T, _ error) {
		if v, last = attempt(ctx); IsPermanent(last) {
			return v, backoff.Permanent(last)
		}
		if asked, ok := errors.AsType[retryAfter](last); ok {
			return v, &backoff.RetryAfterError{Duration: asked.RetryAfter()}
		}
		return v, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(RetryLimit))
	if err != nil && ctx.Err() != nil && !errors.Is(last, ctx.Err()) {
		last = fmt.Errorf("%w, after: %w", ctx.Err(), last)
	}
	return v, Permanent(last)
}

// RetryAfter marks an error with which the store asked to be left alone for d. Up to a
// quarter is added, so that the clients that were told together do not return together.
func RetryAfter(err error, d time.Duration) error { return retryAfter{err, d + rand.N(d/4+1)} }

type retryAfter struct {
	error
	wait time.Duration
}

func (r retryAfter) Unwrap() error { return r.error }

// RetryAfter lets a generator see the mark without importing this package.
func (r retryAfter) RetryAfter() time.Duration { return r.wait }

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
