package storekit

import (
	"cmp"
	"context"
	"log/slog"
	"time"
)

// NewLogger returns the logger for a store, given its config's, which may be nil.
func NewLogger(log *slog.Logger) *slog.Logger {
	return slog.New(impatientHandler{cmp.Or(log, slog.Default()).Handler()})
}

// An impatientHandler waits at most a second for a record to be written, so that a
// blocked log writer cannot stop a renewal or a release.
type impatientHandler struct{ slog.Handler }

func (h impatientHandler) Handle(ctx context.Context, r slog.Record) error {
	done := make(chan error, 1)
	go func() { done <- h.Handler.Handle(ctx, r) }()
	select {
	case err := <-done:
		return err
	case <-time.After(time.Second):
		return nil
	}
}
