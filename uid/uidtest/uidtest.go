// Package uidtest provides a predictable [uid.Generator] for tests.
package uidtest

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/uidgen/uidgen/internal/sharding"
	"github.com/uidgen/uidgen/uid"
)

const worker = 1

// A Generator gives the same IDs on every run: those of worker 1, without gaps,
// from a fixed time on. It never sleeps or reads the clock, and it needs no
// database, disk or goroutine. It is safe for concurrent use.
//
// Two of these generators give the same IDs, so never use one in production.
type Generator struct {
	layout    uid.Layout
	start     time.Time
	firstTick int64

	mu      sync.Mutex
	issued  int64
	failure error
	closed  bool
}

// New returns a [Generator] for [uid.Standard] that starts at 2026-01-01 UTC.
func New() uid.Generator {
	l := uid.Standard()
	return &Generator{layout: l, start: l.Epoch.AddDate(1, 0, 0), firstTick: 365 * 24 * 60 * 60}
}

// NewAt returns a generator for l whose first ID is in the tick that holds start.
// The zero Layout means [uid.Standard]. If l is invalid, or start is outside it,
// the error is a [uid.ErrInvalidConfig].
func NewAt(l uid.Layout, start time.Time) (*Generator, error) {
	if l == (uid.Layout{}) {
		l = uid.Standard()
	}
	if err := l.Validate(); err != nil {
		return nil, err
	}
	first, err := l.Compose(uid.Parts{Time: start})
	if err != nil {
		return nil, fmt.Errorf("%w: the start, %v, is outside the layout; want from %v to before %v",
			uid.ErrInvalidConfig, start, l.Epoch, l.End())
	}
	p, err := l.Decompose(first)
	if err != nil {
		return nil, err
	}
	return &Generator{layout: l, start: p.Time, firstTick: int64(first) >> (l.WorkerBits + l.SeqBits)}, nil
}

// Fail makes every call for IDs return err, until it is called again with nil.
// A call that fails uses up no ID.
func (g *Generator) Fail(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failure = err
}

// Next returns the next ID.
func (g *Generator) Next() (uid.ID, error) { return g.NextContext(context.Background()) }

// NextContext is [Generator.Next], but fails once ctx has ended.
func (g *Generator) NextContext(ctx context.Context) (uid.ID, error) {
	var id [1]uid.ID
	err := g.Fill(ctx, id[:])
	return id[0], err
}

// NextInShard returns the next ID with id % shards == shard, and skips those before it.
// It refuses the values that [uid.CachedGenerator.NextInShard] refuses.
func (g *Generator) NextInShard(ctx context.Context, shard, shards int) (uid.ID, error) {
	s := sharding.New(shard, shards)
	if err := s.Check(1 << g.layout.SeqBits); err != nil {
		return 0, fmt.Errorf("%w: %w", uid.ErrInvalidConfig, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for n := g.issued; ; n++ {
		if err := g.check(ctx, n+1-g.issued); err != nil {
			return 0, err
		}
		if id := g.nth(n); s.Gap(int64(id)) == 0 {
			g.issued = n + 1
			return id, nil
		}
	}
}

// Fill writes the next IDs to dst. If the layout ends before the last of them, it
// writes none, and the error is a [uid.ErrTimeExhausted].
func (g *Generator) Fill(ctx context.Context, dst []uid.ID) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.check(ctx, int64(len(dst))); err != nil {
		return err
	}
	for i := range dst {
		dst[i] = g.nth(g.issued)
		g.issued++
	}
	return nil
}

// check says why n more IDs cannot be had, if so. The lock is held.
func (g *Generator) check(ctx context.Context, n int64) error {
	switch left := (1<<g.layout.TimeBits-g.firstTick)<<g.layout.SeqBits - g.issued; {
	case g.closed:
		return uid.ErrClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case g.failure != nil:
		return g.failure
	case n > left:
		return fmt.Errorf("%w: %d IDs are left; start earlier", uid.ErrTimeExhausted, left)
	}
	return nil
}

func (g *Generator) nth(n int64) uid.ID {
	l := g.layout
	return uid.ID(((g.firstTick+n>>l.SeqBits)<<l.WorkerBits|worker)<<l.SeqBits | n&(1<<l.SeqBits-1))
}

// Layout returns the layout of the IDs.
func (g *Generator) Layout() uid.Layout { return g.layout }

// Stats returns the worker IDs, the number of IDs issued, and the time from the
// start to the layout's end. The other figures are zero.
func (g *Generator) Stats() uid.Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	return uid.Stats{
		Worker:    worker,
		MaxWorker: 1<<g.layout.WorkerBits - 1,
		Remaining: g.layout.End().Sub(g.start),
		Issued:    g.issued,
	}
}

// Close makes later calls for IDs return [uid.ErrClosed].
func (g *Generator) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	return nil
}
