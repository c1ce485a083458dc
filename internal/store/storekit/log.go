package storekit

import (
	"log/slog"
	"time"

	"github.com/uidgen/uidgen/internal/safelog"
)

// NewLogger returns the logger for a store, given its config's, which may be nil.
func NewLogger(log *slog.Logger) *slog.Logger { return safelog.New(log, time.Second).Logger }
