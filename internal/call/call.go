// Package call bounds and repeats the calls to a worker store.
package call

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/uidgen/uidgen/internal/retry"
)

const (
	// Timeout bounds one call to a store, so that a dead connection is left.
	Timeout = 5 * time.Second

	maxAttempts = 9 // their pauses add up to about 6 s
)

// Once makes one call to the store. An answer that comes after the context has ended does
// not count: PostgreSQL reports a commit as done when its wait for a standby is cancelled.
func Once[T any](ctx context.Context, f func(context.Context) (T, error)) (T, error) {
	bounded, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	v, err := f(bounded)
	if err == nil {
		err = bounded.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) && bounded.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("the store gave no answer within %v: %w", Timeout, err)
	}
	return v, err
}

// Retry runs attempt until it succeeds, its error is permanent, or the attempts or the time are
// used up. In the last case its error wraps [retry.ErrStore]. It is always permanent, so calls can be nested.
func Retry[T any](ctx context.Context, attempt func(context.Context) (T, error)) (T, error) {
	var last error
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 3, MaxInterval: time.Second, RandomizationFactor: 0.25}
	v, _ := backoff.Retry(ctx, func() (v T, _ error) {
		if v, last = attempt(ctx); retry.IsPermanent(last) {
			return v, backoff.Permanent(last)
		} else if wait := retry.After(last); wait > 0 {
			return v, &backoff.RetryAfterError{Duration: wait}
		}
		return v, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(retry.Limit))
	if last != nil && !retry.IsPermanent(last) && !errors.Is(last, context.Canceled) {
		last = retry.Unavailable(last)
	}
	return v, retry.Permanent(retry.Interrupted(ctx, last))
}
