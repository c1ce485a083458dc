package fleet

// The parent's side of each process: it starts it, logs its IDs, gives it orders, and ends it.

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
)

type member struct {
	cmd    *exec.Cmd
	heard  atomic.Int64 // when it last reported IDs, in Unix ns
	paused atomic.Bool
	done   chan struct{}
	newest uid.ID // read it only after done

	afterLoss status // as it was when the last loss was over

	endedWith atomic.Int64 // the signal with which the fleet has ended it
	stderr    strings.Builder

	orders   io.Writer
	statuses *os.File
}

func (f *fleet) spawn(slot int) {
	spec := childSpec{Target: f.target, Kind: f.kind, TTL: f.ttl, Slot: slot, Ahead: f.ahead, FillPause: 5 * time.Millisecond}
	if *soakTime > 0 { // other runs leave the cores to the tests or soaks beside them
		spec.FillPause = time.Millisecond
	}
	specJSON, err := json.Marshal(spec)
	require.NoError(f.t, err)
	self, err := os.Executable()
	require.NoError(f.t, err)

	m := &member{cmd: proc.Command(self), done: make(chan struct{})}
	m.cmd.Env, m.cmd.Stderr = append(m.cmd.Env, childEnv+"="+string(specJSON)), &m.stderr
	stdout, err := m.cmd.StdoutPipe()
	require.NoError(f.t, err)
	m.orders, err = m.cmd.StdinPipe()
	require.NoError(f.t, err)
	m.cmd.ExtraFiles = make([]*os.File, 1) // statusFD
	m.statuses, m.cmd.ExtraFiles[0], err = os.Pipe()
	require.NoError(f.t, err)
	require.NoError(f.t, errors.Join(m.cmd.Start(), m.cmd.ExtraFiles[0].Close()))
	f.members[slot] = m
	f.starts++

	process := f.starts
	go func() {
		defer close(m.done)
		for in, r := bufio.NewReader(stdout), (report{}); binary.Read(in, binary.LittleEndian, &r) == nil; {
			f.ids.AddRuns(fmt.Sprintf("caller %d of process %d", r.Caller, process), r.Run)
			m.newest = max(m.newest, r.Run.Last)
			m.heard.Store(time.Now().UnixNano())
		}
		if err := m.wait(); err != nil {
			f.t.Errorf("process %d, in slot %d: %v", process, slot, err)
		}
	}()
}

// end sends a process SIGKILL or SIGTERM, and waits until it has ended.
func (f *fleet) end(slot int, sig syscall.Signal) {
	m := f.members[slot]
	m.endedWith.Store(int64(sig))
	_ = m.cmd.Process.Signal(sig)
	select {
	case <-m.done:
	case <-time.After(time.Minute):
		f.t.Errorf("process ID %d did not end; its goroutines follow", m.cmd.Process.Pid)
		_ = m.cmd.Process.Signal(syscall.SIGQUIT)
		<-m.done
	}
	_ = m.statuses.Close()
	f.newestOfEnded = max(f.newestOfEnded, m.newest)
}

// wait waits for the process. Unless the fleet has ended it, the error says how it ended.
func (m *member) wait() error {
	_ = m.cmd.Wait() // ProcessState says more
	state, sent := m.cmd.ProcessState, syscall.Signal(m.endedWith.Load())
	status, _ := state.Sys().(syscall.WaitStatus)
	if status.Signaled() && status.Signal() == sent || state.Success() && sent == syscall.SIGTERM {
		return nil
	}
	cause := "by itself, or by a signal from outside the fleet"
	if sent != 0 {
		cause = fmt.Sprintf("after the fleet sent it signal %d", sent)
	}
	return fmt.Errorf("process ID %d ended %s: %v\nits standard error: %s", state.Pid(), cause, state, cmp.Or(m.stderr.String(), "(empty)"))
}

// tell returns each slot's status, once its process has obeyed. None may be paused.
func (f *fleet) tell(o order) []status {
	all := make([]status, len(f.members))
	_, ids := f.kind.size()
	o.Ahead = f.ahead
	for slot, m := range f.members {
		require.NoError(f.t, json.NewEncoder(m.orders).Encode(o))
		require.NoError(f.t, m.statuses.SetReadDeadline(time.Now().Add(waitTimeout)))
		require.NoError(f.t, json.NewDecoder(m.statuses).Decode(&all[slot]))
		require.Less(f.t, all[slot].Worker, ids, "a process has left the store's range")
	}
	return all
}

// await repeats an order until the statuses are as wanted, and returns them.
func (f *fleet) await(what string, o order, done func([]status) bool) []status {
	for since := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		all := f.tell(o)
		if done(all) {
			return all
		}
		require.Less(f.t, time.Since(since), waitTimeout, "waiting until %s: %+v", what, all)
	}
}
