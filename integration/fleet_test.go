package integration

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/proc"
)

var soak = flag.Duration("soak", 36*time.Second, "how long TestFleet injects faults, over all its fleets")

// TestFleet runs more processes than worker IDs, with clocks ten minutes apart, and
// injects faults. No ID may come twice, each process's IDs must rise, and every
// worker ID must be in service again afterwards.
func TestFleet(t *testing.T) {
	var issued, faults, duplicates int64
	stores := []string{"file", "leased", "leased with outages"}
	for _, store := range stores {
		for _, generator := range []string{"cached", "default"} {
			t.Run(store+"/"+generator, func(t *testing.T) {
				f := &fleet{t: t, spec: childSpec{Cached: generator == "cached"}}
				menu := []func(){f.kill, f.pause, f.restart}
				switch store {
				case "file":
					f.spec.Dir = t.TempDir()
				case "leased":
					f.spec.DSN = newStore(t, mysqltest.Any(t)).DSN()
				default:
					menu = append(menu, f.outages()...)
				}
				f.run(menu, *soak/time.Duration(2*len(stores)))
				duplicates += f.ids.check(t)
				issued, faults = issued+f.ids.issued, faults+f.faults
			})
		}
	}
	fmt.Printf("fleet: %d IDs issued, %d faults injected, %d duplicates\n", issued, faults, duplicates)
}

type fleet struct {
	t       *testing.T
	spec    childSpec
	members [2 * fleetIDs]*member
	ids     record
	starts  int
	faults  int64
}

type member struct {
	cmd   *exec.Cmd
	heard atomic.Int64 // when it last reported IDs, in Unix ns
	done  chan struct{}
}

func (f *fleet) run(menu []func(), duration time.Duration) {
	for slot := range f.members {
		f.spawn(slot)
	}
	defer func() {
		for slot := range f.members {
			f.end(slot, syscall.SIGKILL)
		}
	}()
	f.awaitService()
	for end := time.Now().Add(duration); time.Now().Before(end); {
		for _, i := range rand.Perm(len(menu)) { // every kind, however short the run
			menu[i]()
			f.faults++
			time.Sleep(rand.N(300 * time.Millisecond))
		}
	}
	f.awaitService()
}

func (f *fleet) spawn(slot int) {
	spec := f.spec
	spec.Skew = time.Duration(slot%2) * 10 * time.Minute
	specJSON, err := json.Marshal(spec)
	require.NoError(f.t, err)
	self, err := os.Executable()
	require.NoError(f.t, err)

	m := &member{cmd: proc.Command(self), done: make(chan struct{})}
	m.cmd.Env, m.cmd.Stderr = append(m.cmd.Env, childEnv+"="+string(specJSON)), os.Stderr
	stdout, err := m.cmd.StdoutPipe()
	require.NoError(f.t, err)
	require.NoError(f.t, m.cmd.Start())
	f.members[slot] = m
	f.starts++

	name := fmt.Sprint("process ", f.starts)
	go func() {
		defer close(m.done)
		for in, r := bufio.NewReader(stdout), (run{}); binary.Read(in, binary.LittleEndian, &r) == nil; {
			f.ids.add(name, r)
			m.heard.Store(time.Now().UnixNano())
		}
	}()
}

func (f *fleet) end(slot int, sig syscall.Signal) {
	m := f.members[slot]
	_ = m.cmd.Process.Signal(sig)
	<-m.done
	_ = m.cmd.Wait()
	assert.LessOrEqual(f.t, m.cmd.ProcessState.ExitCode(), 0, "a process crashed")
}

// serving returns the slots that have reported IDs since a moment.
func (f *fleet) serving(since time.Time) (slots []int) {
	for slot, m := range f.members {
		if m.heard.Load() > since.UnixNano() {
			slots = append(slots, slot)
		}
	}
	return slots
}

func (f *fleet) awaitService() {
	since := time.Now()
	eventually(f.t, "all worker IDs in service", func() bool { return len(f.serving(since)) >= fleetIDs })
}

// victim prefers a process that holds a worker ID.
func (f *fleet) victim() int {
	if slots := f.serving(time.Now().Add(-time.Second)); len(slots) > 0 {
		return slots[rand.IntN(len(slots))]
	}
	return rand.IntN(len(f.members))
}

func (f *fleet) replace(sig syscall.Signal) {
	slot := f.victim()
	f.end(slot, sig)
	f.spawn(slot)
}

func (f *fleet) kill()    { f.replace(syscall.SIGKILL) }
func (f *fleet) restart() { f.replace(syscall.SIGTERM) }

func (f *fleet) pause() {
	process := f.members[f.victim()].cmd.Process
	require.NoError(f.t, process.Signal(syscall.SIGSTOP))
	outlastTTL()
	require.NoError(f.t, process.Signal(syscall.SIGCONT))
}

func outlastTTL() { time.Sleep(fleetTTL + rand.N(fleetTTL)) }

// outages puts the fleet on a server and a network that can be broken, and returns the ways.
func (f *fleet) outages() []func() {
	server := mysqltest.Own(f.t)
	db := newStore(f.t, &server.Server)
	proxied, p := throughProxy(f.t, db)
	f.spec.DSN = proxied.DSN()
	during := func(begin, end func()) func() {
		return func() {
			begin()
			defer end()
			outlastTTL()
			f.kill() // its reservation could not be renewed
		}
	}
	return []func(){
		during(func() { server.Signal(f.t, syscall.SIGSTOP) }, func() { server.Signal(f.t, syscall.SIGCONT) }),
		during(server.Kill, func() { server.Restart(f.t) }),
		during(func() { db.Run("SET GLOBAL read_only = 1") }, func() { db.Run("SET GLOBAL read_only = 0") }),
		during(func() { p.add(loseReplies) }, p.heal),
		during(func() { p.add(holdWrites) }, p.heal),
	}
}
