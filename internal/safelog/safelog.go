// Package safelog logs through a user's handler, which may block, or draw IDs, without
// letting it hold up a renewal, a release or a lock.
package safelog

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"
)

// maxPending bounds the goroutines that a blocked handler can hold. Later records are dropped.
const maxPending = 32

// A Logger hands its records to the user's handler in order, on goroutines of its own.
type Logger struct {
	*slog.Logger
	queue *queue
}

// New returns a logger whose calls wait at most timeout for the handler of out. A nil
// out means [slog.Default].
func New(out *slog.Logger, timeout time.Duration) Logger {
	q := &queue{timeout: timeout}
	return Logger{slog.New(handler{cmp.Or(out, slog.Default()).Handler(), q}), q}
}

// ForStore returns the logger of a store, given its config's, which may be nil.
func ForStore(out *slog.Logger) *slog.Logger { return New(out, time.Second).Logger }

// Flush waits up to timeout until all records so far have been handled.
func (l Logger) Flush(timeout time.Duration) { l.queue.flush(timeout) }

// A handler passes records to out through a queue. Those derived from it share the queue.
type handler struct {
	out   slog.Handler
	queue *queue
}

func (h handler) Enabled(ctx context.Context, l slog.Level) bool { return h.out.Enabled(ctx, l) }
func (h handler) WithAttrs(a []slog.Attr) slog.Handler           { return handler{h.out.WithAttrs(a), h.queue} }
func (h handler) WithGroup(name string) slog.Handler             { return handler{h.out.WithGroup(name), h.queue} }

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	h.queue.post(context.WithoutCancel(ctx), h.out, r.Clone())
	h.queue.flush(h.queue.timeout)
	return nil
}

type queue struct {
	timeout time.Duration

	mu      sync.Mutex
	pending int
	last    chan struct{} // closed once the newest record has been handled
}

func (q *queue) post(ctx context.Context, out slog.Handler, r slog.Record) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pending == maxPending {
		return
	}
	before, done := q.last, make(chan struct{})
	q.pending, q.last = q.pending+1, done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		_ = out.Handle(ctx, r) // slog.Logger ignores this error too
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.pending--; q.pending == 0 {
			q.last = nil
		}
	}()
}

func (q *queue) flush(timeout time.Duration) {
	q.mu.Lock()
	last := q.last
	q.mu.Unlock()
	if last == nil || timeout <= 0 {
		return
	}
	select {
	case <-last:
	case <-time.After(timeout):
	}
}
