//go:build unix

package integration

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

var frozenLayouts = []uid.Layout{uid.Milli(), uid.Wide(), uid.Standard()}

// A request is already waiting when each process thaws, so its first call races with every timer.
func TestFirstIDAfterSIGSTOP(t *testing.T) {
	if os.Getenv("FROZEN_CHILD") != "" {
		answerRequests(t)
		return
	}
	t.Parallel()
	children := make([]frozenChild, 20)
	for i := range children {
		children[i] = startFrozenChild(t)
		for range i%3 + 1 { // the last ID came from the ring for some, and directly for others
			time.Sleep(2 * time.Millisecond)
			children[i].ask(t)
			children[i].read(t)
		}
		require.NoError(t, children[i].Signal(syscall.SIGSTOP))
	}
	time.Sleep(2500 * time.Millisecond)
	for _, c := range children {
		c.ask(t)
		thawed := time.Now()
		require.NoError(t, c.Signal(syscall.SIGCONT))
		for i, at := range c.read(t) {
			assert.WithinRange(t, at, thawed.Add(-frozenLayouts[i].Tick-time.Millisecond), time.Now(), "%v", frozenLayouts[i])
		}
	}
}

// answerRequests prints an ID of each layout for each line that it reads.
func answerRequests(t *testing.T) {
	throwAway := worker.AssignerFunc(func(context.Context, worker.Request) (worker.Grant, error) {
		return worker.Grant{ID: 1, Disposable: true}, nil
	})
	var generators []*uid.CachedGenerator
	for _, l := range frozenLayouts {
		g, err := uid.NewCached(t.Context(), throwAway, uid.CachedConfig{Layout: l})
		require.NoError(t, err)
		generators = append(generators, g)
	}
	ids := make([]uid.ID, len(generators))
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		for i, g := range generators {
			var err error
			ids[i], err = g.Next()
			require.NoError(t, err)
		}
		for _, id := range ids {
			fmt.Println(id)
		}
	}
}

type frozenChild struct {
	*os.Process
	requests io.Writer
	replies  *bufio.Reader
}

func startFrozenChild(t *testing.T) frozenChild {
	cmd := proc.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(cmd.Env, "FROZEN_CHILD=1")
	requests, err := cmd.StdinPipe()
	require.NoError(t, err)
	replies, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return frozenChild{cmd.Process, requests, bufio.NewReader(replies)}
}

func (c frozenChild) ask(t *testing.T) {
	_, err := fmt.Fprintln(c.requests)
	require.NoError(t, err)
}

// read returns the times of the IDs in one reply.
func (c frozenChild) read(t *testing.T) (times []time.Time) {
	for _, l := range frozenLayouts {
		var id int64
		_, err := fmt.Fscanln(c.replies, &id)
		require.NoError(t, err)
		p, err := l.Decompose(uid.ID(id))
		require.NoError(t, err)
		times = append(times, p.Time)
	}
	return times
}
