// Package testserver starts, awaits and kills the servers that tests need.
package testserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/testcontainers/testcontainers-go"
)

// ErrMissing means that a server's program is not on PATH.
var ErrMissing = errors.New("not on PATH")

// Need ends a test that could not get its server. If err wraps [ErrMissing] or
// [exec.ErrNotFound] the test is skipped, loudly, except under CI.
func Need(t testing.TB, err error) {
	t.Helper()
	if missing := errors.Is(err, ErrMissing) || errors.Is(err, exec.ErrNotFound); missing && os.Getenv("CI") == "" {
		fmt.Fprintf(os.Stderr, "!!! SKIPPED %s: %v; make fetches the servers\n", t.Name(), err)
		t.SkipNow()
	}
	require.NoError(t, err)
}

// ContainerOr returns the server that container starts, where a Docker engine answers.
// Where none does, or the container cannot start, it returns that of local.
func ContainerOr[S any](container, local func() (S, error)) (S, error) {
	if dockerAnswers() {
		s, err := container()
		if err == nil {
			return s, nil
		}
		fmt.Fprintf(os.Stderr, "!!! the container did not start, so a local server is used: %v\n", err)
	}
	return local()
}

func dockerAnswers() (ok bool) {
	defer func() { _ = recover() }() // testcontainers panics where it finds no Docker host
	provider, err := testcontainers.NewDockerProvider()
	return err == nil && provider.Health(context.Background()) == nil
}

// Cleanups stop the servers that outlive a test. They are safe for concurrent use.
type Cleanups struct {
	mu    sync.Mutex
	stops []func()
}

// Add adds a function for [Cleanups.Run] to call.
func (c *Cleanups) Add(stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stops = append(c.stops, stop)
}

// Run calls the functions, the last one first.
func (c *Cleanups) Run() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
}

// ScratchName returns a new name for a database or a user.
func ScratchName() string { return "uidgen_" + strings.ToLower(rand.Text()[:12]) }
