package filestore

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

var (
	// The layout begins before the clock of a synctest bubble does.
	layout  = uid.Layout{TimeBits: 40, WorkerBits: 6, SeqBits: 13, Epoch: time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC), Tick: 10 * time.Millisecond}
	request = worker.Request{MaxID: 63, Layout: layout.String()}

	year2100 = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
)

// stateV1 is a file of the first release, byte for byte.
const stateV1 = `{"version":1,"layout":"30/6/13/1s@2025-01-01T00:00:00Z","worker":0,"reservedUntilMs":4102444800000,"crc32":"ea4d88f4"}` + "\n"

// A folder is a store that is set up.
type folder struct {
	*lease.Assigner
	store *Store
}

func setUp(t *testing.T, dir string, count int64) folder {
	t.Helper()
	store, err := New(dir)
	require.NoError(t, err)
	a, err := lease.New(store, lease.Config{TTL: DefaultTTL, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: layout, Count: count}))
	return folder{a, store}
}

func assign(t *testing.T, a worker.Assigner) worker.Grant {
	t.Helper()
	g, err := a.Assign(t.Context(), request)
	require.NoError(t, err)
	return g
}

func keepLocked(t *testing.T, path string) *flock.Flock {
	lock := flock.New(path)
	require.NoError(t, lock.Lock())
	t.Cleanup(func() { _ = lock.Close() })
	return lock
}

type deletable struct{ *Store }

func (d deletable) Delete(_ context.Context, id int64) error { return os.Remove(d.path(id, ".json")) }

func TestKeepsTheRulesOfAStore(t *testing.T) {
	t.Parallel()
	store, err := New(t.TempDir() + "/not/made/yet")
	require.NoError(t, err)
	require.NoError(t, leasetest.TestStore(t.Context(), deletable{store}))
}

func TestAHolderOfAnEarlierReleaseKeepsItsWorkerID(t *testing.T) {
	f := setUp(t, t.TempDir(), 1)
	require.NoError(t, os.WriteFile(f.store.path(0, ".json"), []byte(stateV1), 0o600))
	lock := keepLocked(t, f.store.path(0, ".lock"))
	_, err := f.Assign(t.Context(), request)
	require.ErrorIs(t, err, worker.ErrExhausted)

	require.NoError(t, lock.Unlock())
	assert.Equal(t, year2100, assign(t, f).Lease.Start())
}

func TestALockThatStaysTakenDoesNotHangAStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, began := setUp(t, t.TempDir(), 2), time.Now()
		keepLocked(t, f.store.path(0, ".lock"))
		assert.EqualValues(t, 1, assign(t, f).ID)

		keepLocked(t, f.store.path(1, ".lock"))
		require.NoError(t, f.Retire(t.Context(), 1))
		_, err := f.Assign(t.Context(), request)
		require.ErrorContains(t, err, "unlock "+f.store.path(0, ".lock"))
		assert.Less(t, time.Since(began), 10*time.Second)
	})
}

func TestAStartWaitsForTheLeaseOfAKilledProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, began := setUp(t, t.TempDir(), 1), time.Now()
		until, err := assign(t, f).Lease.Reserve(t.Context(), began.Add(time.Second))
		require.NoError(t, err)

		g, err := uid.NewCached(t.Context(), f, uid.CachedConfig{})
		require.NoError(t, err)
		defer func() { _ = g.Close() }()
		id, err := g.Next()
		require.NoError(t, err)
		parts, err := layout.Decompose(id)
		require.NoError(t, err)
		assert.False(t, parts.Time.Before(until))
		assert.InDelta(t, DefaultTTL, time.Since(began), float64(100*time.Millisecond))
	})
}

func TestRecoverMendsADamagedFile(t *testing.T) {
	for name, damage := range map[string]func(string) string{
		"empty":           func(string) string { return "" },
		"cut short":       func(s string) string { return s[:len(s)/2] },
		"a digit changed": func(s string) string { return strings.Replace(s, `UntilMs":`, `UntilMs":1`, 1) },
	} {
		for _, id := range []int64{0, lease.LayoutID} {
			t.Run(name, func(t *testing.T) {
				f := setUp(t, t.TempDir(), 1)
				until, err := assign(t, f).Lease.Reserve(t.Context(), time.Now())
				require.NoError(t, err)
				paths := []string{f.store.path(0, ".json"), f.store.path(id, ".json")}
				for _, path := range paths {
					data, err := os.ReadFile(path)
					require.NoError(t, err)
					require.NoError(t, os.WriteFile(path, []byte(damage(string(data))), 0o600))
				}
				_, err = f.Assign(t.Context(), request)
				require.ErrorContains(t, err, paths[1]+" is damaged")
				require.ErrorContains(t, err, "uidgen recover")

				require.NoError(t, f.Recover(t.Context(), lease.Recovery{Setup: lease.Setup{Layout: layout, Count: 1}, MaxLead: time.Second}))
				assert.True(t, assign(t, f).Lease.Start().After(until))
			})
		}
	}
}

func TestANewerFormatIsNotTakenForDamage(t *testing.T) {
	f := setUp(t, t.TempDir(), 1)
	require.NoError(t, os.WriteFile(f.store.path(0, ".json"), []byte(`{"version":2}`), 0o600))
	assert.ErrorContains(t, f.Recover(t.Context(), lease.Recovery{MaxLead: time.Second}), "upgrade this program")
}

func FuzzParseState(f *testing.F) {
	f.Add([]byte(stateV1))
	f.Add([]byte(`{"version":1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := parseState(data, 0); err == nil {
			require.Equal(t, year2100.UnixMilli(), s.ReservedUntilMs, "a changed reservation passed the checksum")
		}
	})
}
