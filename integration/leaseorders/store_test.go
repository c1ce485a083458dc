package leaseorders

// The store, and the faults that each call to it can meet.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/uidgen/uidgen/worker/lease"
)

var errDown = errors.New("connection reset")

// A state is the layout record, and the records of worker IDs 0 and 1.
type state [3]lease.Record

func (w *world) record(id int64) lease.Record { return w.states[len(w.states)-1][id+1] }

func (w *world) floor() int64 { return w.record(lease.LayoutID).ReservedUntilMs }

// A write is a Swap on its way to the store.
type write struct {
	by        *process // nil for the operator
	old, next lease.Record
	ttl       time.Duration
}

func (w *world) fits(wr write) bool { return w.record(wr.next.ID).Version == wr.old.Version }

// apply makes a write that fits, and returns the new version. No version comes twice, but a loss
// brings old ones back.
func (w *world) apply(wr write) string {
	old, r := w.record(wr.next.ID), wr.next
	switch {
	case old.Token == lease.RetiredToken:
		w.failf("a retired worker ID was written")
	case r.ID == lease.LayoutID && r.ReservedUntilMs < w.floor():
		w.failf("the floor fell")
	case r.ID != lease.LayoutID && old.Version == "" && wr.by != nil:
		wr.by.floorMs = max(wr.by.floorMs, w.floor())
	}
	w.writes++
	r.Version, r.Expires = strconv.Itoa(w.writes), time.Now().Add(wr.ttl+time.Duration(w.writes)) // no two in one instant
	next := w.states[len(w.states)-1]
	next[r.ID+1] = r
	w.states = append(w.states, next)
	w.logf("    the store has %v", shown{w, r})
	return r.Version
}

// deliver may apply late writes. One that is never delivered is a lost write.
func (w *world) deliver() {
	for _, wr := range w.late {
		if w.fits(wr) && w.choose(2) == 1 {
			w.logf("  a late write of %s arrives", wr.by.name)
			w.apply(wr)
			wr.by.wentBack = false // the write may have made up for the loss
		}
	}
}

// A link is one process's connection to the store.
type link struct {
	*world
	name name
}

// arrive lets all that can come before a call happen.
func (l link) arrive() *process {
	alignClock()
	p := l.process(l.name)
	if p.calls++; p.calls > 1 { // before a step's first call, there was a free pause
		l.pause(false)
	}
	l.deliver()
	return p
}

// List is answered rightly, or not at all, or with any earlier state of the records.
func (l link) List(_ context.Context, first, last int64, _ int) ([]lease.Record, error) {
	p := l.arrive()
	var versions [][]lease.Record // the newest first
	for i := len(l.states) - 1; i >= 0; i-- {
		if records := l.states[i][first+1 : last+2]; versions == nil || !slices.Equal(records, versions[len(versions)-1]) {
			versions = append(versions, records)
		}
	}
	age := l.fault(len(versions))
	if age == len(versions) {
		l.logf("  %s's read fails", p.name)
		return nil, errDown
	}
	p.staleRead = p.staleRead || age > 0
	var found []lease.Record
	for i, r := range versions[age] {
		r.ID, r.Expired = first+int64(i), !time.Now().Before(r.Expires)
		if r.ID == lease.LayoutID {
			r = l.describe(r)
		}
		if l.logf("  %s reads %v, %d writes old", p.name, shown{l.world, r}, age); r.Version != "" {
			found = append(found, r)
		}
	}
	return found, nil
}

// describe completes the layout record. A start picks at random, and a run must repeat exactly. So a
// server has one ordinary worker ID and one spare, and any other store shows each process a range of one.
func (l link) describe(r lease.Record) lease.Record {
	if l.incarnation > 0 {
		r.Incarnation = strconv.Itoa(l.incarnation)
	} else if r.Token != "" {
		r.Token = fmt.Sprintf("setup1from%dto%[1]d", l.name/D)
	}
	return r
}

func (l link) Swap(_ context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	const late, lostReply, resent = 1, 2, 3
	wr, faults := write{l.arrive(), old, next, ttl}, resent
	if !l.fits(wr) {
		faults = late
	}
	fault := l.fault(faults)
	l.logf("  %s writes %v%s", l.name, shown{l.world, next}, [...]string{"", ", which is held up", ", and the reply is lost", ", which is sent twice"}[fault])
	switch {
	case fault == late:
		l.late = append(l.late, wr)
		return "", errDown
	case !l.fits(wr):
		l.logf("    conflict")
		return "", lease.ErrConflict
	}
	version := l.apply(wr)
	switch fault {
	case lostReply:
		return "", errDown
	case resent: // the second copy meets the first
		l.pause(true)
		wr.by.calls = 0
		return "", lease.ErrConflict
	}
	return version, nil
}

// alignClock rounds the clock up to a step that is longer than any pause between retries. Those
// pauses are random, and a run must repeat exactly.
func alignClock() {
	const step = 2 * time.Second
	time.Sleep(time.Until(time.Now().Add(step - 1).Truncate(step)))
}

// shown prints a record in a trace.
type shown struct {
	w *world
	r lease.Record
}

func (s shown) String() string {
	var until time.Duration
	if s.r.ReservedUntilMs > 0 {
		until = time.UnixMilli(s.r.ReservedUntilMs).Sub(s.w.began)
	}
	return fmt.Sprintf("{ID %d, version %q, host %q, port %q, token %.7q, until %v}", s.r.ID, s.r.Version, s.r.Host, s.r.Port, s.r.Token, until)
}
