package setuptest

// Setting a store up, and starting on it.

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func notSetUp(f *Fixture) {
	t := f.t
	f.requireNotSetUp()
	clitest.Refuses(t, f.Shell.Run("serve --listen 127.0.0.1:0"), "`uidgen init`")
	clitest.Refuses(t, f.Shell.Run("retire 1"), "`uidgen init`")
	clitest.Refuses(t, f.Shell.Run("recover --max-lead 2s"), "--layout")
	require.ErrorIs(t, f.init(wide(1000, 25)), uid.ErrInvalidConfig)
	require.False(t, f.Exists(), "a refusal created something")

	require.ErrorContains(t, f.init(uidgen.Setup{Count: 4}), "--layout")
	require.ErrorContains(t, f.init(uidgen.Setup{Layout: uid.Wide(), After: f.IDAt(time.Now().Add(5 * time.Minute))}), "more than a minute ahead")
	f.create()
	f.requireNotSetUp()
	records, err := f.records().List(t.Context(), lease.LayoutID, 1023, 10)
	require.NoError(t, err)
	assert.Empty(t, records, "a refusal wrote something")
}

// requireNotSetUp checks that no way of starting works.
func (f *Fixture) requireNotSetUp() {
	t := f.t
	require.ErrorIs(t, f.OpenError(), lease.ErrNotSetUp)
	_, err := uidgen.Connect(t.Context(), f.Address)
	require.ErrorIs(t, err, lease.ErrNotSetUp)
	_, err = uid.NewCached(t.Context(), f.Assigner(), uid.CachedConfig{})
	require.ErrorIs(t, err, lease.ErrNotSetUp)
	_, err = uid.NewDefault(t.Context(), f.Assigner(), uid.Config{Layout: uid.Wide()})
	require.ErrorIs(t, err, lease.ErrNotSetUp)
	_, err = uid.NewBackfill(t.Context(), f.Assigner(), uid.Wide())
	require.ErrorIs(t, err, lease.ErrNotSetUp)
	clitest.Refuses(t, f.Shell.Run("next"), "`uidgen init`")
}

func initAtOnce(f *Fixture) {
	t := f.t
	var wg sync.WaitGroup
	for range 2 {
		cmd := f.Shell.Command("init")
		wg.Go(func() {
			out, err := cmd.CombinedOutput()
			assert.NoError(t, err, "%s", out)
		})
	}
	for range 4 {
		a := f.Assigner()
		wg.Go(func() { assert.NoError(t, a.Init(t.Context(), lease.Setup{})) })
		wg.Go(func() { assert.NoError(t, f.init(uidgen.Setup{})) })
	}
	wg.Wait()
	f.Draw(f.Open(uid.CachedConfig{}))
	c := f.Shell.Census()
	assert.True(t, c.Layout.Equal(uid.Milli()), c.Layout)
	assert.EqualValues(t, 1024, c.Range.Count)
	assert.Zero(t, c.Floor)
	assert.Zero(t, c.QuarantineUntil)
}

func initWithTwoLayouts(f *Fixture) {
	layouts, errs := []uid.Layout{uid.Wide(), uid.Twitter()}, make([]error, 8)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = f.init(uidgen.Setup{Layout: layouts[i%2]}) })
	}
	wg.Wait()
	winner := f.Connect().Layout()
	for i, err := range errs {
		if layouts[i%2].Equal(winner) {
			assert.NoError(f.t, err)
		} else {
			assert.ErrorIs(f.t, err, worker.ErrLayoutMismatch)
		}
	}
}

func initAgain(f *Fixture) {
	t, after := f.t, f.IDAt(time.Now().Add(50*time.Second))
	f.Shell.OK("init --layout wide --first-id 8 --id-count 16")
	h := f.Hold(f.Connect())
	assert.Contains(t, f.Shell.OK("init"), "Nothing has changed")
	assert.Contains(t, f.Shell.OK(fmt.Sprint("init --after ", after)), "must restart")
	first := f.Shell.Census()
	assert.Equal(t, [2]int64{8, 16}, f.workerIDs(), "omitted flags keep the range")
	assert.Greater(t, f.Draw(f.Open(anyFloor)), after)

	f.Init(uidgen.Setup{After: f.IDAt(time.Now().Add(-time.Hour))})
	require.ErrorIs(t, f.init(uidgen.Setup{Layout: uid.Twitter()}), worker.ErrLayoutMismatch)
	require.ErrorContains(t, f.init(wide(8, 17)), "--after")
	leftOver := shell(t, "UIDGEN_STORE="+f.Address, fmt.Sprint("UIDGEN_AFTER=", after))
	clitest.Refuses(t, leftOver.Run("init --first-id 0"), "--after")
	last := f.Shell.Census()
	assert.Equal(t, []any{first.Layout, first.Range, first.Floor}, []any{last.Layout, last.Range, last.Floor})

	f.Shell.OK("init --id-count 8")
	assert.Equal(t, [2]int64{8, 8}, f.workerIDs())
	f.Init(uidgen.Setup{Count: 1024, After: after})
	assert.Equal(t, [2]int64{0, 1024}, f.workerIDs())
	h.Expect(0, 0)
}

// adoption takes the setup out of a store that is in use, which leaves what the first releases wrote.
func adoption(f *Fixture) {
	t, store := f.t, f.records()
	f.Init(wide(0, 2))
	running, ended := f.Hold(f.Connect()), f.Hold(f.Connect())
	f.Draw(running)
	f.Draw(ended)
	require.NoError(t, ended.Close())
	header, err := store.List(t.Context(), lease.LayoutID, lease.LayoutID, 1)
	require.NoError(t, err)
	_, err = store.Swap(t.Context(), header[0], lease.Record{ID: lease.LayoutID, Layout: header[0].Layout}, time.Minute)
	require.NoError(t, err)

	f.requireNotSetUp()
	for _, partial := range []uidgen.Setup{{}, {Layout: uid.Wide()}, {Count: 2}} {
		require.ErrorIs(t, f.init(partial), lease.ErrInUse)
	}
	require.ErrorIs(t, f.init(uidgen.Setup{Layout: uid.Standard(), Count: 2}), worker.ErrLayoutMismatch)
	require.Zero(t, f.workerIDs())

	// With so few worker IDs, the new start must take the one that has ended.
	f.Init(wide(0, 2))
	f.Draw(f.Open(uid.CachedConfig{}))
	require.ErrorIs(t, f.OpenError(), worker.ErrExhausted)
	running.Expect(0, 0)
	f.Draw(running)
}

// leaseDefaults checks that a zero config means the same, however the store was opened.
func leaseDefaults(f *Fixture) {
	t := f.t
	layout := uid.Layout{TimeBits: 40, WorkerBits: 15, SeqBits: 8, Epoch: uid.Wide().Epoch, Tick: 10 * time.Millisecond}
	f.Init(uidgen.Setup{Layout: layout, FirstID: 700, Count: 3})
	_, err := uidgen.Open(t.Context(), f.Address, uid.CachedConfig{Layout: uid.Wide()})
	require.ErrorIs(t, err, worker.ErrLayoutMismatch)

	opened := f.Open(uid.CachedConfig{})
	cached, err := uid.NewCached(t.Context(), f.Assigner(), uid.CachedConfig{MaxWait: time.Minute})
	require.NoError(t, err)
	plain, err := uid.NewDefault(t.Context(), f.Connect(), uid.Config{MaxWait: time.Minute})
	require.NoError(t, err)
	assert.ElementsMatch(t, []int64{700, 701, 702}, []int64{opened.Stats().Worker, cached.Stats().Worker, plain.Stats().Worker})
	for range 250 << layout.SeqBits { // half a second's IDs more than the lead allows
		id, err := cached.Next()
		require.NoError(t, err)
		f.ids.Add("Next", id)
	}
	assert.LessOrEqual(t, cached.Stats().Lead, 2*time.Second)
	assert.Equal(t, 2*time.Second, opened.Stats().MaxLead)

	for _, g := range []uid.Generator{opened, cached, plain} {
		assert.True(t, g.Layout().Equal(layout), g.Layout())
		f.Draw(g)
		require.NoError(t, g.Close())
	}
	require.NoError(t, opened.Close(), "a second time")
	assert.NotContains(t, f.Shell.OK("workers"), " held ")
}

func commands(f *Fixture) {
	t, secret := f.t, filepath.Join(f.t.TempDir(), "store")
	require.NoError(t, os.WriteFile(secret, []byte(f.Address+"\r\n"), 0o600))
	s := shell(t, "UIDGEN_STORE_FILE="+secret)
	s.OK("init --layout twitter --first-id 37 --id-count 1")
	id := f.next(s, "")
	parts, err := uid.Twitter().Decompose(id)
	require.NoError(t, err)
	assert.EqualValues(t, 37, parts.Worker)
	assert.WithinDuration(t, time.Now(), parts.Time, time.Minute)

	for _, args := range []string{fmt.Sprint("parse ", id), "bounds --from 2030-01-01T00:00:00Z --to 2030-01-02T00:00:00Z"} {
		assert.Equal(t, shell(t).OK(args+" --layout twitter"), s.OK(args))
		clitest.Refuses(t, s.Run(args+" --layout wide"), "but the store has")
	}
	assert.Regexp(t, `^uidgen\[\d+\]$`, s.Workers()[0].Port, "a record names its process")
	assert.Contains(t, s.Serve("--listen 127.0.0.1:0").Get("/metrics").Body, "\nuidgen_worker_id 37\n")
}

func manyFree(f *Fixture) {
	t := f.t
	f.Init(wide(0, 32))
	store := f.Connect()
	var releases []func()
	for range 25 {
		_, release := f.assign(store)
		releases = append(releases, release)
	}
	held := f.Hold(store).Stats().Worker
	for _, release := range releases {
		release()
	}
	text := f.Shell.OK("workers")
	assert.Regexp(t, fmt.Sprintf(`(?m)^%d +held `, held), text)
	assert.Contains(t, text, "Not shown: 5 more free worker IDs")
	assert.Contains(t, text, "range of worker IDs 0 to 31")
	assert.Contains(t, text, "26 of 32 worker IDs used")
	assert.Len(t, f.Shell.Workers(), 26)
}
