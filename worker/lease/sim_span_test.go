package lease_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/uidgen/uidgen/worker"
)

// A simSpan notes the time that a lease may use. Two that overlap are a fault even if
// their holders happen not to issue the same ID.
type simSpan struct {
	worker.Lease
	mu        *sync.Mutex
	id        int64
	from, end time.Time
}

func (l *simSpan) Reserve(ctx context.Context, need time.Time) (time.Time, error) {
	until, err := l.Lease.Reserve(ctx, need)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && until.After(l.end) {
		l.end = until
	}
	return until, err
}

func (l *simSpan) Release(ctx context.Context, used time.Time) error {
	l.mu.Lock()
	if used.Before(l.end) {
		l.end = used
	}
	l.mu.Unlock()
	return l.Lease.Release(ctx, used)
}

// watch notes the span of each lease that a grants.
func (s *simulation) watch(a worker.Assigner) worker.Assigner {
	return worker.AssignerFunc(func(ctx context.Context, req worker.Request) (worker.Grant, error) {
		g, err := a.Assign(ctx, req)
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			span := &simSpan{Lease: g.Lease, mu: &s.mu, id: g.ID, from: g.Lease.Start()}
			if now := req.Now(); s.steadyClocks && now.After(span.from) {
				span.from = now
			}
			g.Lease, s.spans = span, append(s.spans, span)
		}
		return g, err
	})
}

// overlaps describes each pair of leases that shared time.
func (s *simulation) overlaps() (found []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spans = slices.DeleteFunc(s.spans, func(l *simSpan) bool { return !l.end.After(l.from) })
	for i, a := range s.spans {
		for _, b := range s.spans[:i] {
			if a.id == b.id && a.from.Before(b.end) && b.from.Before(a.end) {
				found = append(found, fmt.Sprintf("worker ID %d was lent for %v to %v, and for %v to %v", a.id, b.from, b.end, a.from, a.end))
			}
		}
	}
	return found
}
