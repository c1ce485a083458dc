// Package retry decides whether, and after what pause, a failed call to a worker store is
// made again. Starts and renewals both follow it.
package retry

import (
	"errors"
	"math/rand/v2"
	"time"
)

// Limit is for how long a start goes on making attempts at one step.
const Limit = 15 * time.Second

// Pause returns how long to wait after so many failures in a row, the last of them with err.
// That is the longer of [Backoff] and [After].
func Pause(failures int, err error) time.Duration { return max(Backoff(failures), After(err)) }

// Backoff returns about 0.1 s after one failure, 0.3 s after two, and 1 s after more. It varies
// by a quarter, so that processes that failed together do not all try again together.
func Backoff(failures int) time.Duration {
	d := [...]time.Duration{100 * time.Millisecond, 300 * time.Millisecond, time.Second}[min(failures, 3)-1]
	return d*3/4 + rand.N(d/2)
}

// Later marks err as one after which the next attempt should wait for d.
func Later(err error, d time.Duration) error { return later{err, d} }

// After returns the pause that err asks for with a method RetryAfter, or zero.
func After(err error) time.Duration {
	var marked interface{ RetryAfter() time.Duration }
	if errors.As(err, &marked) {
		return marked.RetryAfter()
	}
	return 0
}

type later struct {
	error
	wait time.Duration
}

func (l later) Unwrap() error             { return l.error }
func (l later) RetryAfter() time.Duration { return l.wait }

// Permanent marks an error that another attempt would meet again. It keeps nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// IsPermanent reports whether err is marked as [Permanent] marks it.
func IsPermanent(err error) bool { return errors.As(err, new(permanent)) }

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }
