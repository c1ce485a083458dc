package fleet

// The parent's schedule of faults.

import (
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

// processFaultsPerRound is how often each comes in a soak, for each time that an
// outage does. They are far quicker than outages.
const processFaultsPerRound = 12

// waitTimeout bounds each wait for the processes.
const waitTimeout = 2 * time.Minute

type fleet struct {
	t        *testing.T
	ttl      time.Duration
	target   string
	kind     kind
	store    Faults
	operator *lease.Assigner // past the proxy
	ahead    time.Duration   // the time that the fleet has skipped

	server          *server
	isReady, isCalm func() // these tell the server's other fleets

	members    []*member
	pauses     sync.WaitGroup
	ids        idlog.Log
	starts     int
	faults     tally
	duplicates int64

	newestOfEnded uid.ID // among the IDs of the processes that have ended
	backup        backup
}

// run injects each fault once, and then faults at random until the soak is over.
func (f *fleet) run() {
	defer func() {
		f.leave()
		f.pauses.Wait()
		for slot, m := range f.members {
			if m != nil {
				f.end(slot, syscall.SIGKILL)
			}
		}
	}()
	empty := backup{restore: f.copy()}
	f.setUp()
	processes, _ := f.kind.size()
	f.members = make([]*member, processes)
	for slot := range f.members {
		f.spawn(slot)
	}
	f.awaitService(inService)
	f.backUp()
	f.isReady()
	f.server.ready.Wait()

	ofProcess := []func(slot int){f.kill, f.restart, f.pause, f.signal(sigJump), f.signal(sigStepBack)}
	ofStore := []func(slot int){
		func(int) { f.lose(empty) },
		func(int) { f.lose(f.backup) },
		func(int) { f.recover(empty) },
		func(int) { f.recover(f.backup) },
		f.retire,
	}
	if f.kind.Roomy {
		ofStore = slices.Repeat([]func(int){f.restore}, 3)
	}
	for _, o := range f.store.Outages {
		ofStore = append(ofStore, f.outage(o))
	}
	for _, fault := range shuffled(ofProcess, ofStore) {
		f.inject(fault)
	}
	for f.server.wantsFaults() {
		for _, fault := range shuffled(slices.Repeat(ofProcess, processFaultsPerRound), ofStore) {
			if f.server.wantsFaults() {
				f.inject(fault)
			}
		}
	}
	f.leave()
	f.pauses.Wait()
	f.awaitService(inService - len(f.retired()))
	f.expectNoAlarm(f.tell(order{}))
}

// leave waits until no fleet breaks the server any more.
func (f *fleet) leave() {
	f.isReady()
	f.isCalm()
	f.server.calm.Wait()
}

func shuffled(a, b []func(slot int)) []func(slot int) {
	all := slices.Concat(a, b)
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// inject aims a fault at a process that is issuing IDs, since only there can it do harm.
func (f *fleet) inject(fault func(slot int)) {
	slots := f.awaitService(1)
	fault(slots[rand.IntN(len(slots))])
	f.faults.all++
	f.server.faultsLeft.Add(-1)
	time.Sleep(rand.N(100 * time.Millisecond))
}

// awaitService waits until n processes have reported new IDs, and returns their slots.
func (f *fleet) awaitService(n int) (slots []int) {
	for since := time.Now(); len(slots) < n; {
		require.Less(f.t, time.Since(since), waitTimeout, "%d processes issue IDs; want %d", len(slots), n)
		time.Sleep(30 * time.Millisecond)
		slots = slots[:0]
		for slot, m := range f.members {
			if m.heard.Load() > since.UnixNano() && !m.paused.Load() {
				slots = append(slots, slot)
			}
		}
	}
	return slots
}

func (f *fleet) kill(slot int) {
	f.end(slot, syscall.SIGKILL)
	f.spawn(slot)
}

func (f *fleet) restart(slot int) {
	f.end(slot, syscall.SIGTERM)
	f.spawn(slot)
}

func (f *fleet) signal(sig syscall.Signal) func(slot int) {
	return func(slot int) { assert.NoError(f.t, f.members[slot].cmd.Process.Signal(sig)) }
}

// pause stops a process until its lease has expired. Other faults go on meanwhile.
func (f *fleet) pause(slot int) {
	m := f.members[slot]
	m.paused.Store(true)
	assert.NoError(f.t, m.cmd.Process.Signal(syscall.SIGSTOP))
	f.pauses.Go(func() {
		f.outlastTTL()
		assert.NoError(f.t, m.cmd.Process.Signal(syscall.SIGCONT))
		m.paused.Store(false)
	})
}

func (f *fleet) outage(o Outage) func(slot int) {
	return func(slot int) {
		f.faults.outages++
		f.during(o, func() {
			began := time.Now()
			f.outlastTTL()
			if o.Answers {
				f.pauses.Wait()
				f.await("a process renews on a store that still answers", order{}, func(all []status) bool {
					return slices.ContainsFunc(all, func(s status) bool { return s.Renewed.After(began) })
				})
			}
			f.kill(slot) // its last write may have an unknown outcome
		})
	}
}

func (f *fleet) during(o Outage, meanwhile func()) {
	if !o.ofProxy {
		f.server.broken.Lock()
		defer f.server.broken.Unlock()
	}
	o.Begin()
	defer o.End()
	meanwhile()
}

func (f *fleet) outlastTTL() { time.Sleep(f.ttl + rand.N(f.ttl)) }
