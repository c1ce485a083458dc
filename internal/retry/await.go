package retry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/uidgen/uidgen/internal/safelog"
)

// patience is how long a start waits for its store if its context has no deadline. It outlasts
// a failover, and the longest wait for a floor.
const patience = 3 * time.Minute

// ErrStore is uid.ErrStore. It marks a fault that can pass by itself.
var ErrStore = errors.New("the worker store")

// Unavailable wraps [ErrStore] around the transient error with which attempts have ended.
func Unavailable(err error) error {
	if errors.Is(err, ErrStore) {
		return err
	}
	return fmt.Errorf("%w is unavailable: %w", ErrStore, err)
}

// Await repeats attempt for as long as its error wraps [ErrStore], and ctx has not ended.
func Await[T any](ctx context.Context, log *slog.Logger, attempt func(context.Context) (T, error)) (T, error) {
	_, bounded := ctx.Deadline()
	var warnings safelog.Limit
	for failures, began := 1, time.Now(); ; failures++ {
		v, err := attempt(ctx)
		wait := Pause(failures, err)
		if !errors.Is(err, ErrStore) || wait > patience || !bounded && time.Since(began)+wait > patience {
			return v, err
		}
		if ctx.Err() == nil && warnings.Allows(30*time.Second) {
			log.WarnContext(ctx, "uid: the start is waiting for the worker store", "cause", err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return v, Interrupted(ctx, err)
		}
	}
}

// Interrupted returns an error that wraps both err and the reason why ctx has ended, if it has.
func Interrupted(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil || errors.Is(err, ctx.Err()) {
		return err
	}
	return fmt.Errorf("%w, after: %w", ctx.Err(), err)
}
