package fleet

// A restore with no operator, which only a quarantine makes safe.
//
// The design's limits are the only conditions: the fleet fits half of the range, its lead is short,
// and the spares are back before the next loss. That takes over a minute, so the fleet skips the
// time, by putting all of its clocks ahead together.

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

// restore takes the store back to the last copy, while no holder can notice. At once it kills some
// of the processes or all of them, and their successors must start.
func (f *fleet) restore(int) {
	f.faults.restores++
	f.awaitSparesBack()
	f.expectNoAlarm(f.awaitRenewals(func(status) bool { return true }))
	f.tell(order{HoldStarts: true, CutOff: f.slots()})
	f.backup.restore()

	slots := rand.Perm(len(f.members))
	cut := 1 + rand.IntN(len(slots))
	killed, unaware := slots[:cut], slots[cut:]
	for _, slot := range killed {
		f.kill(slot)
	}
	began := time.Now()
	f.await("the new processes have started", order{CutOff: unaware}, func(all []status) bool {
		return !slices.ContainsFunc(killed, func(slot int) bool { return !all[slot].Started })
	})
	require.Less(f.t, time.Since(began), time.Minute, "the starts waited for the quarantine")
	f.outlastTTL()
	f.endLoss()
}

// awaitSparesBack returns, with starts held, once no time to come is reserved under a spare worker ID.
func (f *fleet) awaitSparesBack() {
	f.pauses.Wait()
	isBack := func(all []status) bool {
		return !slices.ContainsFunc(all, func(s status) bool { return s.Spare || !s.Holds })
	}
	for since := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		f.operate(func(ctx context.Context) error { // a restart of the server opens a quarantine too
			state, err := f.operator.State(ctx)
			f.ahead = max(f.ahead, time.Until(state.QuarantineUntil), time.Until(state.Floor))
			return err
		})
		all := f.tell(order{})
		if isBack(all) && isBack(f.tell(order{HoldStarts: true})) {
			break
		}
		require.Less(f.t, time.Since(since), waitTimeout, "waiting until the spares are back: %+v", all)
	}
	f.ahead += 10 * time.Second // more than a lead, a TTL and the skew
}
