// Package uidtest provides a predictable [uid.Generator] for tests.
package uidtest

import (
	"context"
	"sync"

	"github.com/uidgen/uidgen/uid"
)

// New returns a generator that gives the same IDs on every run: those of worker 1
// under [uid.Standard], without gaps, from 2026-01-01 UTC on. It never sleeps, and
// needs no database, disk or goroutine.
//
// Two of these generators give the same IDs, so never use one in production.
func New() uid.Generator { return new(generator) }

const (
	worker    = 1
	firstTick = 365 * 24 * 60 * 60
)

type generator struct {
	mu     sync.Mutex
	issued int64
	closed bool
}

func (g *generator) Next() (uid.ID, error) {
	var id [1]uid.ID
	err := g.Fill(context.Background(), id[:])
	return id[0], err
}

func (g *generator) Fill(ctx context.Context, dst []uid.ID) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return uid.ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	l := g.Layout()
	for i := range dst {
		tick, seq := firstTick+g.issued>>l.SeqBits, g.issued&(1<<l.SeqBits-1)
		dst[i] = uid.ID((tick<<l.WorkerBits|worker)<<l.SeqBits | seq)
		g.issued++
	}
	return nil
}

func (g *generator) Layout() uid.Layout { return uid.Standard() }

func (g *generator) Stats() uid.Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.Layout()
	return uid.Stats{
		Worker:    worker,
		MaxWorker: 1<<l.WorkerBits - 1,
		Remaining: l.End().Sub(l.Epoch.Add(firstTick * l.Tick)),
		Issued:    g.issued,
	}
}

func (g *generator) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	return nil
}
