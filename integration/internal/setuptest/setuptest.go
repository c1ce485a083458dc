// Package setuptest holds the tests of uidgen.Init, Open and Connect, and of the commands init,
// recover, retire and workers. Every store's folder runs them on the server that it already has.
package setuptest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// A Store is a store that has never been used, and has no tables or folder yet.
type Store struct {
	Address  string                 // its TTL must be a minute
	Assigner func() *lease.Assigner // from the store's own constructor

	Exists func() bool // it has a table, a Lease or a folder
	Drop   func()      // removes its tables, Leases or folder

	// Copy copies the records. restore puts them back in one step, as someone would by hand, so
	// that the store's incarnation stays.
	Copy func() (restore func())
}

// Run runs the tests that rest on what a store does, each on a store of its own.
func Run(t *testing.T, newStore func(t *testing.T) Store) {
	run(t, newStore, map[string]func(*Fixture){
		"a store that is not set up":        notSetUp,
		"init by many at once":              initAtOnce,
		"init with two layouts at once":     initWithTwoLayouts,
		"init again":                        initAgain,
		"init of a store in use":            adoption,
		"the defaults of a lease":           leaseDefaults,
		"commands that have only the store": commands,
		"starts that are cancelled":         cancelledStarts,
		"a backfill":                        backfill,
		"emptied under a holder":            emptiedUnderAHolder,
		"a displaced holder":                displaced,
		"recover beside holders":            recoverBesideHolders,
		"recover after a restore":           recoverAfterRestore,
		"recover of an emptied store":       recoverEmptied,
		"retire beside holders":             retire,
	})
}

// RunOnce runs the tests that are the same on any store, so that one store is enough.
func RunOnce(t *testing.T, newStore func(t *testing.T) Store) {
	run(t, newStore, map[string]func(*Fixture){
		"a backfill above the floor": backfillAboveFloor,
		"recover --lower":            lower,
		"workers with many free IDs": manyFree,
	})
}

func run(t *testing.T, newStore func(t *testing.T) Store, tests map[string]func(*Fixture)) {
	t.Parallel()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(New(t, newStore(t)))
		})
	}
}

// A Fixture is a test and its store. When the test ends, no ID that it drew may have come twice.
type Fixture struct {
	Store
	Shell *clitest.Shell // has only the address

	t       *testing.T
	ids     idlog.Log
	sources int
}

// New returns the fixture of s.
func New(t *testing.T, s Store) *Fixture {
	f := &Fixture{Store: s, Shell: shell(t, "UIDGEN_STORE="+s.Address), t: t}
	t.Cleanup(func() {
		if f.ids.Issued() > 0 {
			f.ids.Check(t)
		}
	})
	return f
}

// shell is in no pod.
func shell(t *testing.T, env ...string) *clitest.Shell {
	return clitest.New(t, append([]string{"KUBERNETES_SERVICE_HOST="}, env...)...)
}

// records returns the store as package lease sees it.
func (f *Fixture) records() lease.Store {
	a, err := address.Parse(f.Address)
	require.NoError(f.t, err)
	s, err := backend.Open(a, lease.Config{})
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = s.Close() })
	return s.Records
}

// create makes the tables or the folder, and no record.
func (f *Fixture) create() {
	if c, ok := f.records().(lease.Creator); ok {
		require.NoError(f.t, c.Create(f.t.Context()))
	}
}

func (f *Fixture) init(setup uidgen.Setup) error { return uidgen.Init(f.t.Context(), f.Address, setup) }

// Init sets the store up.
func (f *Fixture) Init(setup uidgen.Setup) {
	f.t.Helper()
	require.NoError(f.t, f.init(setup))
}

// anyFloor lets a generator start at once at any floor that these tests set, but for a wrong clock's.
var anyFloor = uid.CachedConfig{MaxLead: 24 * time.Hour}

// Open returns a generator that lasts until the test ends.
func (f *Fixture) Open(cfg uid.CachedConfig) *uidgen.Generator {
	f.t.Helper()
	g, err := uidgen.Open(f.t.Context(), f.Address, cfg)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = g.Close() })
	return g
}

// OpenError returns why Open fails with the default config.
func (f *Fixture) OpenError() error {
	g, err := uidgen.Open(f.t.Context(), f.Address, uid.CachedConfig{})
	if err == nil {
		_ = g.Close()
	}
	return err
}

// Connect returns a connection that lasts until the test ends.
func (f *Fixture) Connect() *uidgen.Store {
	f.t.Helper()
	s, err := uidgen.Connect(f.t.Context(), f.Address)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = s.Close() })
	return s
}

// Draw logs a thousand IDs of g, and returns the first.
func (f *Fixture) Draw(g uid.Generator) uid.ID {
	f.t.Helper()
	ids := make([]uid.ID, 1000)
	require.NoError(f.t, g.Fill(f.t.Context(), ids))
	return f.log(ids...)
}

// next logs the IDs of one `uidgen next`, and returns the first.
func (f *Fixture) next(s *clitest.Shell, flags string) uid.ID {
	f.t.Helper()
	return f.log(clitest.ParseIDs(f.t, s.OK("next -n 1000 "+flags))...)
}

func (f *Fixture) log(ids ...uid.ID) uid.ID {
	f.sources++
	f.ids.Add(fmt.Sprint("draw ", f.sources), ids...)
	return ids[0]
}

// workerIDs returns the first worker ID of the store's range and its count, which is 0 unless the store is set up.
func (f *Fixture) workerIDs() [2]int64 {
	r := f.Shell.Census().Range
	return [2]int64{r.FirstID, r.Count}
}

// A Holder is a generator that renews many times a second. Its lease keeps
// the default TTL, so a test neither waits for a renewal nor fails when a busy machine delays one.
type Holder struct {
	*uid.CachedGenerator
	t        *testing.T
	paused   sync.Mutex // keeps it from the store
	renewals atomic.Int64
}

// Hold starts a holder on a, which lasts until the test ends.
func (f *Fixture) Hold(a worker.Assigner) *Holder { return f.holdWithClock(a, nil) }

func (f *Fixture) holdWithClock(a worker.Assigner, now func() time.Time) *Holder {
	f.t.Helper()
	h := &Holder{t: f.t}
	eager := worker.AssignerFunc(func(ctx context.Context, req worker.Request) (worker.Grant, error) {
		grant, err := a.Assign(ctx, req)
		grant.Lease, grant.RenewEvery = watchedLease{grant.Lease, h}, 100*time.Millisecond
		return grant, err
	})
	var err error
	h.CachedGenerator, err = uid.NewCached(f.t.Context(), eager, uid.CachedConfig{
		Layout: f.Connect().Layout(), MaxLead: anyFloor.MaxLead, MaxWait: time.Minute, Now: now,
	})
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = h.Close() })
	return h
}

type watchedLease struct {
	worker.Lease
	holder *Holder
}

func (l watchedLease) Reserve(ctx context.Context, need time.Time) (time.Time, error) {
	l.holder.paused.Lock()
	defer l.holder.paused.Unlock()
	until, err := l.Lease.Reserve(ctx, need)
	if err == nil {
		l.holder.renewals.Add(1)
	}
	return until, err
}

// Between runs do between two of the holder's renewals, and returns once it has a lease again.
func (h *Holder) Between(do func()) {
	h.t.Helper()
	func() {
		h.paused.Lock()
		defer h.paused.Unlock()
		do()
	}()
	h.awaitRenewal()
}

// awaitRenewal waits for a renewal that began after the call, and until the generator has taken it in.
func (h *Holder) awaitRenewal() {
	h.t.Helper()
	before := h.renewals.Load()
	poll.Until(h.t, "the holder renews", func() bool { return h.renewals.Load() > before+2 })
}

// Expect checks, after the next renewal, how many leases the holder has lost and how many alarms it has raised.
func (h *Holder) Expect(lost, rollbacks int64) {
	h.t.Helper()
	h.awaitRenewal()
	s := h.Stats()
	require.Equal(h.t, lost, s.LeasesLost, "leases lost")
	require.Equal(h.t, rollbacks, s.StoreRollbacks, "rollbacks")
}

// wide is the setup of most tests. Its ticks last a second, so two holders of a worker ID would repeat IDs.
func wide(firstID, count int64) uidgen.Setup {
	return uidgen.Setup{Layout: uid.Wide(), FirstID: firstID, Count: count}
}

// IDAt returns an ID of the Wide layout with that time, and the highest worker ID.
func (f *Fixture) IDAt(at time.Time) uid.ID {
	id, err := uid.Wide().Compose(uid.Parts{Time: at, Worker: 1023})
	require.NoError(f.t, err)
	return id
}

func (f *Fixture) parts(id uid.ID) uid.Parts {
	p, err := uid.Wide().Decompose(id)
	require.NoError(f.t, err)
	return p
}

var wideRequest = worker.Request{MaxID: 1023, Layout: uid.Wide().String()}

// assign leases a worker ID of the Wide layout, and returns it with a function that gives it back unused.
func (f *Fixture) assign(a worker.Assigner) (id int64, release func()) {
	f.t.Helper()
	g, err := a.Assign(f.t.Context(), wideRequest)
	require.NoError(f.t, err)
	release = sync.OnceFunc(func() { require.NoError(f.t, g.Lease.Release(context.Background(), g.Lease.Start())) })
	f.t.Cleanup(release)
	return g.ID, release
}
