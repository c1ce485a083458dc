package compat

// testdata/README.md says how the samples were made.

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

var samples = []string{"26f2c9d", "226907c", "befe713", "299f600", "299f600-setup"}

// listed returns what a sample's own release saw in it, by kind of store.
func listed(t *testing.T, sample string) (byKind map[string]listing) {
	require.NoError(t, json.Unmarshal([]byte(readFile(t, filepath.Join("testdata", sample, "listed.json"))), &byKind))
	return byKind
}

func TestSamplesOpenWhole(t *testing.T) {
	t.Parallel()
	for _, sample := range samples {
		for _, k := range kinds {
			want, ok := listed(t, sample)[k.name]
			if !ok {
				continue // the release had no such store
			}
			t.Run(sample+"/"+k.name, func(t *testing.T) {
				t.Parallel()
				address, load := k.create(t)
				load(filepath.Join("testdata", sample, k.sample))
				shell := clitest.OnStore(t, address)
				require.Equal(t, want, list(t, shell))

				if want.Range == (idRange{}) {
					want = adopt(t, shell, want)
					require.Equal(t, want, list(t, shell), "after init")
				}
				takeEveryWorkerID(t, address, want)
			})
		}
	}
}

// adopt sets up a store that holds was, and returns what it must hold then.
func adopt(t *testing.T, shell *clitest.Shell, was listing) listing {
	clitest.Refuses(t, shell.Run("next"), "uidgen init")
	want, command := was, fmt.Sprintf("init --layout %v --first-id 0 --id-count 9", layout)
	want.Range = idRange{0, 9}
	var after uid.ID
	for _, w := range was.Workers {
		if w.State == "disposable" { // it issued one ID, within a second of its start
			id, err := layout.Compose(uid.Parts{Time: w.Started.Add(time.Second), Worker: w.ID})
			require.NoError(t, err)
			after = max(after, id)
		}
	}
	if after > 0 {
		clitest.Refuses(t, shell.Run(command), "--after")
		command += fmt.Sprint(" --after ", after)
		if floor := partsOf(t, after).Time.Add(layout.Tick); floor.After(want.Floor) {
			want.Floor = floor
		}
	}
	shell.OK(command)
	return want
}

// takeEveryWorkerID opens generators until the store has no worker ID left.
func takeEveryWorkerID(t *testing.T, address string, held listing) {
	// This clock is from before the samples, so in any year only the store can keep an ID above
	// a reservation or the floor.
	behind := time.Since(time.Date(2026, 12, 30, 4, 0, 0, 0, time.UTC))
	cfg := uid.CachedConfig{Now: func() time.Time { return time.Now().Add(-behind) }, MaxLead: 200 * 365 * 24 * time.Hour}

	var want, got []int64
	for id := held.Range.FirstID; id < held.Range.FirstID+held.Range.Count; id++ {
		if held.record(id).State != "retired" {
			want = append(want, id)
		}
	}
	for range want {
		gen, err := uidgen.Open(t.Context(), address, cfg)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, gen.Close()) })
		id, err := gen.Next()
		require.NoError(t, err)
		held.checkAllows(t, id)
		got = append(got, partsOf(t, id).Worker)
	}
	assert.ElementsMatch(t, want, got)

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	_, err := uidgen.Open(ctx, address, cfg)
	assert.ErrorIs(t, err, worker.ErrExhausted)
}

// record returns the record of a worker ID, or the zero record if it has none.
func (l listing) record(id int64) record {
	if i := slices.IndexFunc(l.Workers, func(r record) bool { return r.ID == id }); i >= 0 {
		return l.Workers[i]
	}
	return record{}
}

// checkAllows checks an ID that was issued after the store held l.
func (l listing) checkAllows(t *testing.T, id uid.ID) {
	t.Helper()
	parts := partsOf(t, id)
	r := l.record(parts.Worker)
	assert.GreaterOrEqual(t, parts.Worker, l.Range.FirstID)
	assert.Less(t, parts.Worker, l.Range.FirstID+l.Range.Count)
	assert.NotEqual(t, "retired", r.State, "worker ID %d", parts.Worker)
	assert.GreaterOrEqual(t, parts.Time, r.ReservedUntil, "the reservation of worker ID %d", parts.Worker)
	assert.GreaterOrEqual(t, parts.Time, l.Floor, "the floor, for worker ID %d", parts.Worker)
}

func TestTheCounterGoesOnUnlessTheDatabaseIsSetUp(t *testing.T) {
	t.Parallel()
	for _, sample := range samples {
		t.Run(sample, func(t *testing.T) {
			t.Parallel()
			db := mysqltest.Any(t).NewDB(t)
			db.Run(readFile(t, filepath.Join("testdata", sample, "mysql.sql")))
			counter := db.Int("SELECT MAX(ID) FROM WORKER_NODE")
			disposable, err := assigner.NewDisposable(db.DB, assigner.DisposableConfig{})
			require.NoError(t, err)

			gen, err := uid.NewCached(t.Context(), disposable, uid.CachedConfig{Layout: layout})
			if listed(t, sample)["mysql"].Range != (idRange{}) {
				require.ErrorContains(t, err, "uidgen init")
				return
			}
			require.NoError(t, err)
			defer func() { assert.NoError(t, gen.Close()) }()
			id, err := gen.Next()
			require.NoError(t, err)
			assert.Greater(t, partsOf(t, id).Worker, counter)
		})
	}
}
