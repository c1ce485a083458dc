package setuptest

// The floor, losses of data, and the commands that repair a store.

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func backfillAboveFloor(f *Fixture) {
	t, then := f.t, time.Now().Add(-time.Hour)
	after := f.IDAt(then)
	f.Init(uidgen.Setup{Layout: uid.Wide(), After: after})
	store := f.Connect()
	b, err := uid.NewBackfill(t.Context(), store, store.Layout())
	require.NoError(t, err)
	_, err = b.At(then)
	require.ErrorIs(t, err, uid.ErrInvalidID)
	require.ErrorContains(t, err, "floor")
	id, err := b.At(then.Add(time.Second))
	require.NoError(t, err)
	assert.Greater(t, id, after)
	assert.Equal(t, then.Unix()+1, f.parts(id).Time.Unix())
	assert.Contains(t, f.Shell.OK("workers"), "which has passed")
}

// The holder writes its record back, but nobody knows who else was running, so starts are refused.
func emptiedUnderAHolder(f *Fixture) {
	t := f.t
	f.create()
	empty := f.Copy()
	f.Init(wide(40, 2))
	h := f.Hold(f.Connect())
	f.Draw(h)
	reserved := h.Stats().ReservedUntil
	h.Between(func() {
		empty()
		f.requireNotSetUp()
	})
	h.Expect(0, 1)
	f.requireNotSetUp()
	require.ErrorIs(t, f.init(uidgen.Setup{}), lease.ErrInUse)
	floor := f.Shell.Census().Floor
	assert.False(t, floor.Before(reserved), "the floor is %v, and %v was reserved", floor, reserved)

	require.NoError(t, f.Assigner().Recover(t.Context(), lease.Recovery{Setup: wide(40, 2), MaxLead: 2 * time.Second}))
	late := f.parts(f.Draw(f.Open(anyFloor)))
	assert.EqualValues(t, 41, late.Worker)
	assert.False(t, late.Time.Before(floor))
	h.Expect(0, 1)
	f.Draw(h)
}

// displaced plays a loss of a claim that no quarantine covers. Of two worker IDs a start takes the lower, so
// the next start collides with the holder. Until the holder renews, nothing keeps them apart.
func displaced(f *Fixture) {
	t := f.t
	f.Init(wide(0, 2))
	failOver := f.Copy()
	h := f.Hold(f.Connect())
	handle := h.Local()
	_, err := handle.Next() // so that it has a block of the first worker ID
	require.NoError(t, err)

	var newcomer *Holder
	h.Between(func() {
		failOver()
		newcomer = f.Hold(f.Connect())
		require.Equal(t, h.Stats().Worker, newcomer.Stats().Worker)
	})
	h.Expect(1, 1)
	newcomer.Expect(0, 0)
	floor := f.Shell.Census().Floor
	require.NotZero(t, floor)
	fromHandle, err := handle.Next()
	require.NoError(t, err)
	for _, id := range []uid.ID{f.log(fromHandle), f.Draw(h)} {
		assert.EqualValues(t, 1, f.parts(id).Worker)
		assert.False(t, f.parts(id).Time.Before(floor))
	}
	assert.Zero(t, f.parts(f.Draw(newcomer)).Worker)
}

func recoverBesideHolders(f *Fixture) {
	t := f.t
	f.Init(wide(0, 8))
	h := f.Hold(f.Connect())
	clitest.Refuses(t, f.Shell.Run("recover"), "--max-lead")
	clitest.Refuses(t, f.Shell.Run("recover --max-lead 2s --id-count 9"), "`uidgen init`")
	require.Zero(t, f.Shell.Census().Floor)

	earliest := time.Now().Add(10 * time.Minute)
	f.Shell.OK("recover --max-lead 10m")
	floor := f.Shell.Census().Floor
	assert.WithinRange(t, floor, earliest, time.Now().Add(12*time.Minute))
	assert.Equal(t, [2]int64{0, 8}, f.workerIDs())
	h.Expect(0, 0)
	assert.WithinDuration(t, time.Now(), f.parts(f.Draw(h)).Time, time.Minute, "a running holder is not bound by the floor")
	require.ErrorIs(t, f.OpenError(), worker.ErrExhausted)

	f.Shell.OK("recover --max-lead 2s --first-id 6 --id-count 1")
	assert.Equal(t, floor, f.Shell.Census().Floor)
	late := f.parts(f.Draw(f.Open(anyFloor)))
	assert.False(t, late.Time.Before(floor))
	assert.EqualValues(t, 6, late.Worker, "the narrower range applies")
}

// recoverAfterRestore has no holder that could notice the loss.
func recoverAfterRestore(f *Fixture) {
	t := f.t
	f.Init(wide(0, 1))
	restore := f.Copy()
	g := f.Open(uid.CachedConfig{MaxLead: anyFloor.MaxLead, After: f.IDAt(time.Now().Add(time.Hour))})
	highest := f.Draw(g) + 1000
	require.NoError(t, g.Close())
	restore()

	f.Shell.OK(fmt.Sprint("recover --after ", highest))
	_, err := uid.NewBackfill(t.Context(), f.Connect(), uid.Wide())
	require.ErrorIs(t, err, worker.ErrExhausted)
	require.ErrorIs(t, f.OpenError(), worker.ErrExhausted)
	require.Empty(t, f.Shell.Census().Workers, "a refused start or backfill claims nothing")
	assert.Greater(t, f.Draw(f.Open(anyFloor)), highest)
}

func recoverEmptied(f *Fixture) {
	t := f.t
	f.Init(wide(5, 1))
	connected, g := f.Connect(), f.Open(uid.CachedConfig{})
	f.Draw(g)
	reserved := g.Stats().ReservedUntil
	require.NoError(t, g.Close())
	f.Drop()

	f.requireNotSetUp()
	_, err := connected.Assign(t.Context(), wideRequest)
	require.ErrorContains(t, err, "`uidgen recover`")
	clitest.Refuses(t, f.Shell.Run("recover --max-lead 2s"), "--layout")
	require.False(t, f.Exists())

	const command = "recover --max-lead 2s --layout wide --first-id 5 --id-count 1"
	f.Shell.OK(command)
	f.Shell.OK(command)
	assert.Equal(t, [2]int64{5, 1}, f.workerIDs())
	again := f.parts(f.Draw(f.Hold(connected)))
	assert.EqualValues(t, 5, again.Worker)
	assert.False(t, again.Time.Before(reserved))
}

// lower has a holder whose clock is five years ahead notice a loss.
func lower(f *Fixture) {
	t := f.t
	f.Init(wide(0, 4))
	restore := f.Copy()
	wrong := f.holdWithClock(f.Connect(), func() time.Time { return time.Now().AddDate(5, 0, 0) })
	f.Draw(wrong)
	wrong.Between(restore)
	wrong.Expect(0, 1)
	require.NoError(t, wrong.Close())

	require.ErrorContains(t, f.OpenError(), "`uidgen recover --lower`")
	assert.Regexp(t, `The floor is \S+, which is 5(\.\d)? years ahead`, f.Shell.OK("workers"))
	f.Shell.OK("recover --max-lead 2s")
	require.ErrorContains(t, f.OpenError(), "`uidgen recover --lower`")
	assert.Contains(t, f.Shell.OK("recover --max-lead 2s --lower"), "Lowered the floor")

	h := f.Hold(f.Connect())
	f.Shell.OK("recover --max-lead 2s --lower")
	h.Expect(0, 0)
	assert.NotEqual(t, wrong.Stats().Worker, h.Stats().Worker, "that worker ID is still reserved for years")
	assert.WithinRange(t, f.parts(f.Draw(h)).Time, time.Now().Add(-time.Minute), time.Now().Add(2*time.Minute))
}

func retire(f *Fixture) {
	t := f.t
	f.Init(wide(0, 3))
	h := f.Hold(f.Connect())
	f.Draw(h)
	clitest.Refuses(t, f.Shell.Run("retire 900"), "only worker IDs")
	require.NoError(t, f.Assigner().Retire(t.Context(), 2)) // it has never had a holder
	retired := h.Stats().Worker
	f.Shell.OK(fmt.Sprint("retire ", retired))
	h.Expect(1, 0)
	assert.Equal(t, 1-retired, h.Stats().Worker)
	f.Draw(h)
	require.ErrorIs(t, f.OpenError(), worker.ErrExhausted)

	c, states := f.Shell.Census(), map[int64]string{}
	for _, w := range c.Workers {
		states[w.ID] = w.State
	}
	assert.Equal(t, map[int64]string{retired: "retired", 1 - retired: "held", 2: "retired"}, states)
	assert.Zero(t, c.Floor)

	require.NoError(t, h.Close())
	f.Shell.OK(fmt.Sprint("retire ", 1-retired))
	assert.ErrorContains(t, f.OpenError(), "all 3 worker IDs are retired")
}
