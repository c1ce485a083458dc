package testserver

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
)

// A Daemon is a server process, with those that it forks. It can be killed and started again.
type Daemon struct {
	Program string
	Args    []string

	// Ready returns nil once the server answers. It must not take another server's answer
	// for this one's: if the port is taken, that other server answers until this one gives up.
	Ready func(context.Context) error

	// Prepare, if set, changes the command before each start.
	Prepare func(*exec.Cmd) error

	cmd     *exec.Cmd
	log     *tail
	running context.Context // ends when every process has
}

// Boot starts the server, with any arguments added for this run, and waits until it is ready.
func (d *Daemon) Boot(more ...string) error {
	if err := d.Start(more...); err != nil {
		return err
	}
	return d.Await(d.Ready)
}

// Restart starts a killed server on its old data and port, as [Daemon.Boot] does.
func (d *Daemon) Restart(t testing.TB, more ...string) {
	t.Helper()
	require.NoError(t, d.Boot(more...))
}

// Start is [Daemon.Boot] without the wait, for servers that are ready only together.
func (d *Daemon) Start(more ...string) error {
	cmd := proc.Command(d.Program, slices.Concat(d.Args, more)...)
	if d.Prepare != nil {
		if err := d.Prepare(cmd); err != nil {
			return err
		}
	}
	// The forked processes inherit the log's pipe, so Wait returns only when all have ended.
	log := new(tail)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	running, ended := context.WithCancelCause(context.Background())
	d.cmd, d.log, d.running = cmd, log, running
	go func() {
		_ = cmd.Wait()
		ended(fmt.Errorf("it ended with %s", cmd.ProcessState))
	}()
	return nil
}

// Await calls check until it returns nil. It gives up as soon as the server ends, or after
// three minutes, and its error then has the end of the server's log.
func (d *Daemon) Await(check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(d.running, 3*time.Minute)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w\n%s", d.Program, errors.Join(context.Cause(ctx), err), d.log)
		case <-time.After(30 * time.Millisecond):
		}
	}
}

// Signal sends a signal to each of the server's processes. Any goroutine may call it.
func (d *Daemon) Signal(t testing.TB, sig syscall.Signal) {
	t.Helper()
	assert.NoError(t, d.signal(sig))
}

// Freeze stops the server until [Daemon.Thaw]. Its connections stay open.
func (d *Daemon) Freeze(t testing.TB) { d.Signal(t, syscall.SIGSTOP) }

// Thaw ends [Daemon.Freeze].
func (d *Daemon) Thaw(t testing.TB) { d.Signal(t, syscall.SIGCONT) }

// signal stops the parent meanwhile, so that it neither forks nor tidies up.
func (d *Daemon) signal(sig syscall.Signal) error {
	if err := d.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	children, err := (&process.Process{Pid: int32(d.cmd.Process.Pid)}).Children()
	for _, child := range children {
		_ = child.SendSignal(sig) // it may have ended
	}
	_ = d.cmd.Process.Signal(sig)
	if sig != syscall.SIGSTOP {
		_ = d.cmd.Process.Signal(syscall.SIGCONT)
	}
	return err
}

// Kill ends all the server's processes as kill -9 does, if there are any.
func (d *Daemon) Kill() {
	if d.cmd != nil {
		_ = d.signal(syscall.SIGKILL)
		<-d.running.Done()
	}
}

// Stop sends the signal on which the server ends by itself, if it runs, and waits for that.
func (d *Daemon) Stop(sig syscall.Signal) {
	if d.cmd != nil {
		_ = d.signal(syscall.SIGCONT)
		_ = d.cmd.Process.Signal(sig)
		<-d.running.Done()
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-4000, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
