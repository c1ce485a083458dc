package drill

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// A Store is a store that has never been used.
type Store struct {
	// Open returns an assigner with cfg's FirstID, Count, Host, MustExist and Logger.
	Open func(cfg lease.Config) worker.Assigner

	Env     []string    // the variables that point the command to it
	Written func() bool // it has a row, a Lease or a file
}

// Starts runs the tests that need no fault, each on a store of its own.
func Starts(t *testing.T, newStore func(t *testing.T) Store) {
	for name, test := range map[string]func(*testing.T, Store){
		"a new store":                mustExist,
		"a new store of the command": commandMustExist,
		"starts that are cancelled":  cancelledStarts,
		"a backfill":                 backfill,
	} {
		t.Run(name, func(t *testing.T) { test(t, newStore(t)) })
	}
}

var isNew = regexp.MustCompile(`level=WARN msg="assigner: the (store|state folder) is new`)

func mustExist(t *testing.T, s Store) {
	var log strings.Builder
	logger := slog.New(slog.NewTextHandler(&log, nil))
	strict := s.Open(lease.Config{MustExist: true, Logger: logger})
	_, err := uid.NewCached(t.Context(), strict, uid.CachedConfig{})
	require.ErrorContains(t, err, "MustExist")
	_, err = uid.NewBackfill(t.Context(), strict, uid.Standard())
	require.ErrorContains(t, err, "MustExist")
	require.False(t, s.Written())

	usual := s.Open(lease.Config{Logger: logger})
	for _, a := range []worker.Assigner{usual, usual, strict} {
		start(t, a)
	}
	assert.True(t, s.Written())
	assert.Len(t, isNew.FindAllString(log.String(), -1), 1, log.String())
}

func commandMustExist(t *testing.T, s Store) {
	shell := clitest.New(t, s.Env...)
	clitest.Refuses(t, shell.Run("next --store-must-exist"), "--store-must-exist")
	clitest.Refuses(t, clitest.New(t, append(s.Env, "UIDGEN_STORE_MUST_EXIST=true")...).Run("serve --listen 127.0.0.1:0"), "--store-must-exist")
	require.False(t, s.Written())

	assert.Regexp(t, isNew, shell.Run("next").Stderr)
	for _, args := range []string{"next", "next --store-must-exist"} {
		r := shell.Run(args)
		assert.Len(t, clitest.ParseIDs(t, r.Stdout), 1, r.Stderr)
		assert.NotRegexp(t, isNew, r.Stderr)
	}
}

// cancelledStarts keeps moving the moment of cancelling towards the end of a start, where the
// writes are. Each start has a host of its own, which tells whose a lease is.
func cancelledStarts(t *testing.T, s Store) {
	const grace = 250 * time.Millisecond // a store that is slower may keep a lease until it expires
	late := map[string]bool{}
	delay, cancelled := time.Millisecond, 0
	for i := 0; cancelled < 60; i++ {
		host := strings.ReplaceAll(nth("start", i), " ", "-")
		a := s.Open(lease.Config{Host: host})
		wait := delay/2 + rand.N(delay/2+1)
		ctx, cancel := context.WithCancel(t.Context())
		began := time.Now()
		time.AfterFunc(wait, cancel)
		g, err := uid.NewCached(ctx, a, uid.CachedConfig{})
		if err == nil {
			require.NoError(t, g.Close())
			delay -= delay / 3
			continue
		}
		require.ErrorIs(t, err, context.Canceled)
		late[host] = time.Since(began)-wait >= grace
		delay, cancelled = delay+delay/5+time.Microsecond, cancelled+1
	}
	workers := clitest.New(t, s.Env...).Workers()
	require.NotEmpty(t, workers)
	for _, w := range workers {
		assert.True(t, w.State != assigner.StateHeld || late[w.Host], "%s still holds worker ID %d", w.Host, w.ID)
	}
}

// backfill has two backfills fill the ticks of the last minute. Generators whose clocks are a
// minute slow then lease the same worker IDs, and use whole ticks.
func backfill(t *testing.T, s Store) {
	layout, workers := uid.Standard(), lease.Config{FirstID: 1, Count: 2}
	var ids idlog.Log
	for i := range 2 {
		now := time.Now()
		b, err := uid.NewBackfill(t.Context(), s.Open(workers), layout)
		require.NoError(t, err)
		for ago := time.Minute; ago >= 0; ago -= 100 * time.Millisecond {
			id, err := b.At(now.Add(-ago))
			require.NoError(t, err)
			parts, err := layout.Decompose(id)
			require.NoError(t, err)
			require.Equal(t, now.Add(-ago).Unix(), parts.Time.Unix())
			ids.Add(nth("backfill", i), id)
		}
	}
	_, err := uid.NewBackfill(t.Context(), s.Open(workers), layout)
	require.ErrorIs(t, err, worker.ErrExhausted, "both worker IDs have had a holder")

	for i := range 2 {
		g, err := uid.NewCached(t.Context(), s.Open(workers), uid.CachedConfig{Now: func() time.Time { return time.Now().Add(-time.Minute) }})
		require.NoError(t, err)
		t.Cleanup(func() { _ = g.Close() })
		batch := make([]uid.ID, 70<<layout.SeqBits)
		require.NoError(t, g.Fill(t.Context(), batch))
		ids.Add(nth("generator", i), batch...)
	}
	ids.Check(t)
}
