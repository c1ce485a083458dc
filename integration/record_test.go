package integration

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/uidgen/uidgen/uid"
)

// A run is the IDs from First to Last.
type run struct{ First, Last uid.ID }

// runsOf appends ids to runs, without assuming anything of their order.
func runsOf(runs []run, ids []uid.ID) []run {
	for _, id := range ids {
		runs = extend(runs, run{id, id})
	}
	return runs
}

func extend(runs []run, r run) []run {
	if n := len(runs); n > 0 && runs[n-1].Last+1 == r.First {
		runs[n-1].Last = r.Last
		return runs
	}
	return append(runs, r)
}

// A record holds every ID that was issued, by source, as runs.
type record struct {
	mu     sync.Mutex
	runs   map[string][]run
	issued int64
}

func (r *record) add(source string, runs ...run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.runs == nil {
		r.runs = map[string][]run{}
	}
	for _, next := range runs {
		r.runs[source] = extend(r.runs[source], next)
		r.issued += int64(next.Last - next.First + 1)
	}
}

// audit returns how many IDs came again, and a line for each of the first faults.
func (r *record) audit() (duplicates int64, faults []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	type sourced struct {
		run
		source string
	}
	var all []sourced
	for source, runs := range r.runs {
		var last uid.ID
		for _, next := range runs {
			if next.First <= last {
				faults = append(faults, fmt.Sprintf("%s gave %d after %d", source, next.First, last))
			}
			all, last = append(all, sourced{next, source}), next.Last
		}
	}
	slices.SortFunc(all, func(a, b sourced) int { return cmp.Compare(a.First, b.First) })
	var top sourced
	for _, next := range all {
		if next.First <= top.Last {
			duplicates += int64(min(top.Last, next.Last) - next.First + 1)
			faults = append(faults, fmt.Sprintf("%d came from both %s and %s", next.First, top.source, next.source))
		}
		if next.Last > top.Last {
			top = next
		}
	}
	return duplicates, faults[:min(len(faults), 5)]
}

// check fails the test unless there are IDs, each source's rise, and none came twice.
func (r *record) check(t *testing.T) (duplicates int64) {
	t.Helper()
	duplicates, faults := r.audit()
	assert.Positive(t, r.issued)
	assert.Empty(t, faults, "%d duplicates among %d IDs", duplicates, r.issued)
	return duplicates
}

func TestRecordFindsFaults(t *testing.T) {
	var r record
	r.add("a", run{1, 100}, run{200, 300})
	r.add("b", run{101, 199})
	r.check(t)

	r.add("c", run{10, 19}, run{50, 50}, run{300, 400})
	r.add("d", runsOf(nil, []uid.ID{502, 501})...)
	duplicates, faults := r.audit()
	assert.EqualValues(t, 12, duplicates)
	assert.Contains(t, faults, "d gave 501 after 502")
}
