package testserver

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The check hangs, as it does on a port that a silent program has taken.
func TestADeathAtTheStartEndsTheWait(t *testing.T) {
	d := Daemon{Program: "sh", Args: []string{"-c", "echo Address already in use >&2; exit 3"}, Ready: func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}}
	err := d.Boot()
	require.ErrorContains(t, err, "it ended with exit status 3")
	require.ErrorContains(t, err, "Address already in use")
}

func TestKillEndsForkedProcesses(t *testing.T) {
	d := Daemon{Program: "sh", Args: []string{"-c", "{ echo forked; exec sleep 1000; } & wait"}}
	d.Ready = func(context.Context) error {
		if !strings.Contains(d.log.String(), "forked") {
			return errors.New("not yet")
		}
		return nil
	}
	require.NoError(t, d.Boot())
	go d.Kill()
	select {
	case <-d.running.Done():
	case <-time.After(20 * time.Second):
		t.Fatal("the forked process lives on")
	}
}
