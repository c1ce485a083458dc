// Package interleave runs the lock-free code of packages ringbuffer and uid through every
// order of its atomic steps, up to a number of preemptions.
//
// The tests build this package again with `go test -overlay`, which puts package sched in the
// place of sync and sync/atomic, and run the scenarios in that build. Then they do so with
// each of several faults put into the source, all of which must be found.
package interleave
