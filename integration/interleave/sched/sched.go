// Package sched runs a few threads through every order of their atomic steps.
//
// It stands in for sync and sync/atomic. One thread runs at a time, and before each atomic
// operation or Lock the schedule may switch to another. That is a preemption if the thread
// could have gone on. Go's atomics are sequentially consistent, so in code without data races
// there are no other orders.
//
// Its state is global, as the stand-ins' callers pass none: a process has one search at a time.
package sched

import (
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// maxSteps ends a run in which a thread spins.
const maxSteps = 10_000

// A choice is a point at which several threads could take the next step.
type choice struct{ taken, of int }

type thread struct {
	name   rune
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	wants  *Mutex // its next step locks this
	done   bool
}

func (t *thread) ready() bool { return !t.done && (t.wants == nil || !t.wants.held) }

// A run follows the choices that it is given, and takes the first thread at any further one.
type run struct {
	choices     []choice
	preemptions int              // how many are left
	trace       *strings.Builder // nil unless the run is to be printed

	threads     []*thread
	current     *thread // nil outside Go, where steps simply happen
	made, steps int
	fault       string
}

var this = new(run) // the run that is under way

// Explore calls program once for each schedule with at most that many preemptions, and returns
// their number. program sets up a new state and calls [Go] once; given the schedule, it must be
// deterministic. After a [Failf], the error shows a failing schedule with the fewest preemptions.
func Explore(preemptions int, program func()) (schedules int, err error) {
	for bound := range preemptions + 1 {
		var choices []choice
		for schedules = 0; schedules == 0 || len(choices) > 0; schedules++ {
			this = &run{choices: choices, preemptions: bound}
			if program(); this.fault != "" {
				fault := this.fault
				this = &run{choices: this.choices, preemptions: bound, trace: new(strings.Builder)}
				program()
				return schedules, fmt.Errorf("%s, in this schedule (preemptions: %d):\n%s", fault, bound, this.trace)
			}
			choices = successor(this.choices)
		}
	}
	return schedules, nil
}

// successor returns how the next schedule begins, depth first, or nothing after the last one.
func successor(choices []choice) []choice {
	for i, c := range slices.Backward(choices) {
		if c.taken+1 < c.of {
			return append(choices[:i], choice{c.taken + 1, c.of})
		}
	}
	return nil
}

// Go runs the threads, named A, B and so on, to their ends.
func Go(bodies ...func()) {
	for i, body := range bodies {
		t := &thread{name: 'A' + rune(i)}
		t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			body()
			t.done, this.current = true, nil
		})
		this.threads = append(this.threads, t)
	}
	for this.current = this.pick(); this.current != nil; {
		if this.current.resume(); this.current == nil {
			this.current = this.pick()
		}
	}
	if slices.ContainsFunc(this.threads, func(t *thread) bool { return !t.done }) {
		Failf("deadlock")
	}
}

// Step lets other threads run first, if the schedule says so.
func Step() {
	t := this.current
	if t == nil {
		return
	}
	if this.steps++; this.steps > maxSteps {
		panic("sched: a thread spins")
	}
	if next := this.pick(); next != t {
		this.current = next
		t.yield(struct{}{})
	}
}

// pick returns the thread that takes the next step, or nil if none can.
func (r *run) pick() *thread {
	if r.current == nil || !r.current.ready() {
		return r.choose(nil)
	}
	if r.preemptions == 0 {
		return r.current
	}
	next := r.choose(r.current)
	if next != r.current {
		r.preemptions--
	}
	return next
}

// choose returns one of the threads that are ready, trying first before the others.
func (r *run) choose(first *thread) *thread {
	ready := make([]*thread, 0, 8)
	if first != nil {
		ready = append(ready, first)
	}
	for _, t := range r.threads {
		if t != first && t.ready() {
			ready = append(ready, t)
		}
	}
	if len(ready) == 0 {
		return nil
	}
	if r.made == len(r.choices) {
		r.choices = append(r.choices, choice{0, len(ready)})
	}
	c := r.choices[r.made]
	if r.made++; c.of != len(ready) {
		panic("sched: the program is not deterministic")
	}
	return ready[c.taken]
}

// Failf ends the search after this run. The first fault of a run is the one reported.
func Failf(format string, args ...any) {
	if this.fault == "" {
		this.fault = fmt.Sprintf(format, args...)
		Logf("FAULT: %s", this.fault)
	}
}

// Logf adds a line to the printed schedule, after the thread's name, or "-" outside [Go].
func Logf(format string, args ...any) {
	if this.trace == nil {
		return
	}
	name := '-'
	if this.current != nil {
		name = this.current.name
	}
	fmt.Fprintf(this.trace, "%c  %s\n", name, fmt.Sprintf(format, args...))
}

// logStep adds an operation of a stand-in to the printed schedule, with the line that called it.
func logStep[T any](op string, v T) T {
	if this.trace != nil && this.current != nil {
		pc, file, line, _ := runtime.Caller(2)
		Logf("    %-15s %-14s %s %v", fmt.Sprintf("%s:%d", filepath.Base(file), line), filepath.Ext(runtime.FuncForPC(pc).Name())[1:], op, v)
	}
	return v
}
