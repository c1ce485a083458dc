package sched

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Two threads of three steps have 6!/(3!·3!) = 20 orders. One with n stretches of the same
// thread takes n-2 preemptions, since the last switch comes when a thread has ended.
func TestExploreReachesEveryOrder(t *testing.T) {
	for preemptions, want := range []int{2, 6, 14, 18, 20} {
		orders := map[string]bool{}
		_, err := Explore(preemptions, func() {
			var order string
			thread := func(name string) func() {
				return func() {
					for range 3 {
						Step()
						order += name
					}
				}
			}
			Go(thread("A"), thread("B"))
			orders[order] = true
		})
		require.NoError(t, err)
		assert.Len(t, orders, want, "%d preemptions", preemptions)
	}
}

func TestExploreFindsADeadlock(t *testing.T) {
	_, err := Explore(2, func() {
		var a, b Mutex
		both := func(first, second *Mutex) func() {
			return func() {
				first.Lock()
				defer first.Unlock()
				second.Lock()
				defer second.Unlock()
			}
		}
		Go(both(&a, &b), both(&b, &a))
	})
	require.ErrorContains(t, err, "deadlock, in this schedule (preemptions: 1)")
}
