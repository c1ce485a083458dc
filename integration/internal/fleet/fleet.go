// Package fleet tests a worker store with real processes. It runs more processes
// than there are worker IDs, with clocks that disagree. It kills, pauses and restarts
// them, and steps their clocks. It gives the store outages, latency and silent connections,
// empties it, and restores it from an earlier copy. No ID may come twice, IDs must rise as
// the generators promise, and every worker ID must be in service again afterwards.
//
// Beside the processes, it retires worker IDs, and recovers the store after a loss that no
// process has lived to notice. Only a loss may raise the alarm.
//
// Those fleets are too crowded for a quarantine to protect them, so they are not shown the store's
// incarnation. On a store that gives one, another fleet sees it, and fills only half of its
// range. Its store is restored with no operator, and with none of the conditions below; see restore.go.
//
// The processes are copies of the test binary. A test package calls [Child] first in
// its TestMain, and [Run] from a test named TestFleet, which `make soak` selects.
//
// # The conditions of a loss
//
// A store that loses data is safe only under conditions. Before it empties or restores the
// store, the fleet brings these about, and it keeps them:
//
//   - No start, and no replacement of a lost lease, is under way from before the loss until
//     the holders have noticed it.
//   - No process is paused, and each that has a lease has renewed it since the last start.
//     So the copy brings back no record of a process that was superseded and does not know it.
//   - Each holder has reserved past its record in the copy, so each must notice the loss, and
//     count it in StoreRollbacks.
//   - One holder is cut off from the store, and goes on issuing while starts take its worker
//     ID. Starts wait for all the others, since leads and clocks differ. One of those has
//     reserved at least as far as the one that is cut off, and as any process that has ended
//     or has lost its lease. So its floor covers them.
//   - The store goes back in one step, and not again until every holder has noticed or has
//     lost its lease.
package fleet

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/worker/lease"
)

// TTL is the lease time of a [Store] that gives none.
const TTL = 600 * time.Millisecond

// inService is how many processes of a fleet can issue IDs at once. With fewer, starts would not spread.
const inService = 4

// By default, TestFleet injects each kind of fault once. Either flag makes it a soak.
var (
	soakTime   = flag.Duration("soak", 0, "how long TestFleet injects faults in all")
	soakFaults = flag.Int64("soak.faults", 0, "how many faults TestFleet injects in all, at the least")
)

func soaking() bool { return *soakTime > 0 || *soakFaults > 0 }

// A Store is one way to set up a worker store.
type Store struct {
	Name string

	// TTL is the lease time, which pauses and outages outlast. The default is [TTL].
	TTL time.Duration

	// Incarnations says that the store gives one, which each restore of [Faults.Copy] changes.
	Incarnations bool

	// Setup makes an empty store, with its tables. It returns the text from which the function given
	// to [Child] opens it, and the ways to break it. It is called for several fleets at once,
	// whose stores must be on one server.
	Setup func(t *testing.T) (target string, faults Faults)
}

// Faults are the ways to break a store. All their functions run on the test's goroutine.
type Faults struct {
	Outages []Outage

	// Records is the store, past its proxy.
	Records lease.Store

	// Copy copies the store's data. Each call of restore replaces the data by that copy,
	// in one step and durably.
	Copy func() (restore func())
}

// An Outage is a fault of the store that passes.
type Outage struct {
	Begin, End func()

	// Answers says that the store can still be reached, so a renewal must succeed before the end.
	Answers bool

	ofProxy bool // it hits one fleet alone, and not the server
}

// Run runs a fleet of each kind of generator on each store, and prints the totals.
func Run(t *testing.T, stores ...Store) {
	var issued, duplicates int64
	var faults tally
	var names []string
	began := time.Now()
	for _, store := range stores {
		names = append(names, store.Name)
		for _, f := range runTogether(t, store, newServer(t, len(stores))) {
			issued, duplicates = issued+f.ids.Issued(), duplicates+f.duplicates
			faults.add(f.faults)
		}
	}
	fmt.Printf("fleet on %s: %d IDs issued, %v, %d duplicates, in %.0f s\n",
		strings.Join(names, " and "), issued, faults, duplicates, time.Since(began).Seconds())
}

// A server is what the fleets of one [Store] share.
type server struct {
	broken sync.Mutex     // held during an outage of the server, and while a store is copied or restored
	ready  sync.WaitGroup // every fleet is in service
	calm   sync.WaitGroup // no fleet will inject another fault

	// The soak goes on until the time is over and the faults are injected, or any fleet fails.
	end        time.Time
	faultsLeft atomic.Int64
	failed     func() bool
}

// newServer returns a server that has its share of a soak on so many stores.
func newServer(t *testing.T, stores int) *server {
	n := int64(stores)
	s := &server{failed: t.Failed, end: time.Now().Add(*soakTime / time.Duration(n))}
	s.faultsLeft.Store((*soakFaults + n - 1) / n)
	return s
}

func (s *server) wantsFaults() bool {
	return !s.failed() && (time.Now().Before(s.end) || s.faultsLeft.Load() > 0)
}

// runTogether runs all kinds at once, since most of them wait. Each has a store of its own.
// The first injects the outages of the server, which hit them all.
func runTogether(t *testing.T, store Store, s *server) (fleets []*fleet) {
	kinds := crowdedKinds
	if store.Incarnations {
		kinds = slices.Concat(kinds, []kind{roomyKind})
	}
	s.ready.Add(len(kinds))
	s.calm.Add(len(kinds))
	var wg sync.WaitGroup
	for i, k := range kinds {
		f := &fleet{ttl: cmp.Or(store.TTL, TTL), kind: k, server: s, isReady: sync.OnceFunc(s.ready.Done), isCalm: sync.OnceFunc(s.calm.Done)}
		fleets = append(fleets, f)
		wg.Go(func() {
			defer f.leave() // even if -run leaves it out
			t.Run(store.Name+"/"+k.Name, func(t *testing.T) {
				f.t = t
				f.target, f.store = store.Setup(t)
				var err error
				f.operator, err = k.assigner(f.store.Records, f.ttl)
				require.NoError(t, err)
				if i > 0 {
					f.store.Outages = slices.DeleteFunc(f.store.Outages, func(o Outage) bool { return !o.ofProxy })
				}
				defer func() {
					f.duplicates = f.ids.Check(t)
					t.Logf("%d IDs, %v, %d processes", f.ids.Issued(), f.faults, f.starts)
				}()
				f.run()
			})
		})
	}
	wg.Wait()
	return fleets
}

// A tally counts the faults that were injected.
type tally struct{ all, outages, losses, restores, recoveries, retirements, displaced int }

func (t *tally) add(more tally) {
	*t = tally{
		t.all + more.all, t.outages + more.outages, t.losses + more.losses, t.restores + more.restores,
		t.recoveries + more.recoveries, t.retirements + more.retirements, t.displaced + more.displaced,
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%d faults injected (%d outages, %d losses of the store that displaced %d holders, %d restores with no operator, %d recoveries, %d retirements)",
		t.all, t.outages, t.losses, t.displaced, t.restores, t.recoveries, t.retirements)
}
