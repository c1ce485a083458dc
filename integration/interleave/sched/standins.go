package sched

// As much of sync and sync/atomic as packages uid and ringbuffer use.

import "sync"

// Int64 and Uint64 stand in for those of sync/atomic, as do Bool and the functions.
type (
	Int64  = word[int64]
	Uint64 = word[uint64]
	Bool   = cell[bool]
)

type cell[T comparable] struct{ v T }

func (c *cell[T]) Load() T   { Step(); return logStep("loads", c.v) }
func (c *cell[T]) Store(v T) { Step(); c.v = logStep("stores", v) }

func (c *cell[T]) CompareAndSwap(old, v T) bool {
	if Step(); c.v != old {
		logStep("fails to swap, and finds", c.v)
		return false
	}
	c.v = logStep("swaps in", v)
	return true
}

func (c *cell[T]) Swap(v T) (old T) { Step(); old, c.v = c.v, v; return logStep("swaps out", old) }

type word[T int64 | uint64] struct{ cell[T] }

func (w *word[T]) Add(n T) T { Step(); w.v += n; return logStep("adds, which makes", w.v) }

func LoadInt64(p *int64) int64        { Step(); return logStep("loads", *p) }
func LoadUint64(p *uint64) uint64     { Step(); return logStep("loads", *p) }
func StoreInt64(p *int64, v int64)    { Step(); *p = logStep("stores", v) }
func StoreUint64(p *uint64, v uint64) { Step(); *p = logStep("stores", v) }

// A Mutex stands in for [sync.Mutex].
type Mutex struct{ held bool }

// Lock is a step that can be taken only while m is free.
func (m *Mutex) Lock() {
	if t := this.current; t != nil {
		t.wants = m
		Step()
		t.wants = nil
	}
	m.held = true
	logStep("locks", "")
}

// Unlock is no step: a thread that ran just before it could as well run just after.
func (m *Mutex) Unlock() {
	m.held = false
	logStep("unlocks", "")
}

// OnceValue is the real one, so only one thread may call its result.
func OnceValue[T any](f func() T) func() T { return sync.OnceValue(f) }

// Background is where the overlay leaves the work of a goroutine that it keeps from starting.
var Background func() bool

// Timer is where it leaves the work of a timer, and TimerSet says whether that would fire.
var (
	Timer    func()
	TimerSet bool
)
