package fleet

// The faults in which the store loses data, and the conditions that the package's doc lists.

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A backup is a copy of the store.
type backup struct {
	restore func()

	// By worker ID, a time that the copy's record is not past. A worker ID that had no holder
	// needs none, since nobody can lower that record.
	reserved map[int64]time.Time
}

// copy is [Faults.Copy], kept apart from the outages of the server.
func (f *fleet) copy() (restore func()) {
	var put func()
	f.whileUp(func() { put = f.store.Copy() })
	return func() { f.whileUp(put) }
}

// backUp makes the copy for the next restore. It returns the statuses once every process knows
// what has become of its lease.
func (f *fleet) backUp() []status {
	f.holdStarts()
	b := backup{f.copy(), map[int64]time.Time{}}
	all := f.awaitRenewals(func(status) bool { return true })
	for _, s := range all {
		if s.Holds {
			b.reserved[s.Worker] = s.Until
		}
	}
	f.backup = b
	f.tell(order{})
	return all
}

func (f *fleet) holdStarts() {
	f.pauses.Wait()
	f.tell(order{HoldStarts: true})
}

// awaitRenewals waits, with starts held, until each process has learned that it has no lease,
// or has renewed it and is ready.
func (f *fleet) awaitRenewals(ready func(status) bool) []status {
	since := time.Now()
	return f.await("each holder has renewed", order{HoldStarts: true}, func(all []status) bool {
		return !slices.ContainsFunc(all, func(s status) bool {
			return s.Holds && (s.Renewed.Before(since) || !ready(s))
		})
	})
}

// lose takes the store back to b.
func (f *fleet) lose(b backup) {
	f.faults.losses++
	before, holders := f.prepareLoss(b)
	f.expectNoAlarm(before)
	leader, unaware := holders[0], holders[1+rand.IntN(len(holders)-1)]
	notice := order{HoldStarts: true, CutOff: []int{unaware}}

	if outages := f.store.Outages; soaking() && len(outages) > 0 && rand.IntN(2) == 0 {
		// As after most real restores, the leases expire first. And the write-backs meet a fault.
		b.restore()
		f.during(outages[rand.IntN(len(outages))], func() {
			f.tell(notice)
			f.outlastTTL()
		})
	} else {
		f.tell(notice)
		b.restore()
	}

	noticed := func(all []status, slot int) bool { return all[slot].Rollbacks > before[slot].Rollbacks }
	others := slices.DeleteFunc(holders, func(slot int) bool { return slot == unaware })
	after := f.await("the holders notice the loss", notice, func(all []status) bool {
		return !slices.ContainsFunc(others, func(slot int) bool { return all[slot].Holds && !noticed(all, slot) })
	})
	for _, slot := range others {
		assert.True(f.t, noticed(after, slot), "a holder did not notice a loss; it was %+v, and is %+v", before[slot], after[slot])
	}

	// An emptied store refuses starts. Init, unlike Recover, leaves the floor to the holders.
	f.setUp()
	f.tell(order{CutOff: notice.CutOff})
	f.restart(leader) // so that there is a start even where no process waits for a worker ID
	f.outlastTTL()
	f.endLoss()
}

// endLoss lets the last holders find out, and notes the alarms that they have raised.
func (f *fleet) endLoss() {
	for slot, s := range f.backUp() {
		m := f.members[slot]
		f.faults.displaced += s.Displaced - m.afterLoss.Displaced
		m.afterLoss = s
	}
}

// expectNoAlarm checks that no process has counted a rollback since the last loss was over.
func (f *fleet) expectNoAlarm(all []status) {
	for slot, s := range all {
		was := f.members[slot].afterLoss
		assert.Equal(f.t, was.Rollbacks, s.Rollbacks, "a false alarm; the process was %+v, and is %+v", was, s)
	}
}

func (f *fleet) slots() (all []int) {
	for slot := range f.members {
		all = append(all, slot)
	}
	return all
}

// prepareLoss brings about the conditions of a loss, and leaves every process cut off. It
// returns the statuses, and the slots of two or more holders, by falling reservation.
func (f *fleet) prepareLoss(b backup) (all []status, holders []int) {
	everyone := order{HoldStarts: true, CutOff: f.slots()}
	for since := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		f.holdStarts()
		f.awaitRenewals(func(s status) bool { return s.Started && s.Until.After(b.reserved[s.Worker]) })
		all, holders = f.tell(everyone), nil
		ended, err := f.kind.Layout.Decompose(max(f.newestOfEnded, 1))
		require.NoError(f.t, err)
		unheld := ended.Time // how far time was used by the processes that cannot notice
		for slot, s := range all {
			if s.Holds {
				holders = append(holders, slot)
			} else if s.Until.After(unheld) {
				unheld = s.Until
			}
		}
		slices.SortFunc(holders, func(a, b int) int { return all[b].Until.Compare(all[a].Until) })
		if len(holders) >= 2 && all[holders[0]].Until.After(unheld) {
			return all, holders
		}
		require.Less(f.t, time.Since(since), waitTimeout, "waiting until two hold leases, and one reserves past %v: %+v", unheld, all)
		if len(holders) >= 2 {
			// A retirement can take the only worker ID whose clock was ahead. The others would need
			// the whole skew to get as far.
			f.signal(sigCatchUp)(holders[0])
		}
		f.tell(order{})
	}
}
