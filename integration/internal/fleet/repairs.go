package fleet

// What an operator does.

import (
	"context"
	"slices"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/worker/lease"
)

// whileUp runs do apart from the outages of the server.
func (f *fleet) whileUp(do func()) {
	f.server.broken.Lock()
	defer f.server.broken.Unlock()
	do()
}

// operate is whileUp for a call that must succeed.
func (f *fleet) operate(do func(context.Context) error) {
	f.whileUp(func() { require.NoError(f.t, do(f.t.Context())) })
}

func (f *fleet) setup() lease.Setup {
	_, ids := f.kind.size()
	return lease.Setup{Layout: f.kind.Layout, Count: ids}
}

func (f *fleet) setUp() {
	f.operate(func(ctx context.Context) error { return f.operator.Init(ctx, f.setup()) })
}

// retired returns the retired worker IDs. A loss can bring one back into use.
func (f *fleet) retired() (ids []int64) {
	f.operate(func(ctx context.Context) error {
		records, err := call.Retry(ctx, func(ctx context.Context) ([]lease.Record, error) { return f.store.Records.List(ctx, 0, 1023, 1024) })
		for _, r := range records {
			if r.Retired() {
				ids = append(ids, r.ID)
			}
		}
		return err
	})
	return ids
}

// retire retires the worker ID of a process. So that the fleet keeps the others, it retires the
// same one again until a loss has undone that.
func (f *fleet) retire(slot int) {
	f.faults.retirements++
	f.pauses.Wait()
	id := append(f.retired(), f.tell(order{})[slot].Worker)[0]
	f.operate(func(ctx context.Context) error { return f.operator.Retire(ctx, id) })
	f.expectNoAlarm(f.await("no process holds the retired worker ID", order{}, func(all []status) bool {
		return !slices.ContainsFunc(all, func(s status) bool { return s.Holds && s.Worker == id })
	}))
	assert.Equal(f.t, []int64{id}, f.retired())
}

// recover kills every process, and takes the store back to b. Nobody is left to notice the loss,
// so only Recover keeps the new processes from repeating IDs. It is then run again beside them.
func (f *fleet) recover(b backup) {
	f.faults.recoveries++
	f.pauses.Wait()
	f.expectNoAlarm(f.tell(order{}))
	for slot := range f.members {
		f.end(slot, syscall.SIGKILL)
	}
	b.restore()
	recovery := lease.Recovery{Setup: f.setup()}
	recovery.After = f.newestOfEnded
	repair := func(ctx context.Context) error { return f.operator.Recover(ctx, recovery) }
	f.operate(repair)
	for slot := range f.members {
		f.spawn(slot)
	}
	f.awaitService(1)
	f.operate(repair)
	f.expectNoAlarm(f.backUp())
}
