package filestore

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/holder"
	"github.com/uidgen/uidgen/worker"
)

func TestHoldersRepairALoss(t *testing.T) {
	for name, lose := range map[string]func(dir, backup string) error{
		"deleted": func(dir, _ string) error { return os.RemoveAll(dir) },
		"replaced by a copy": func(dir, backup string) error {
			if err := os.RemoveAll(dir); err != nil {
				return err
			}
			return os.Rename(backup, dir)
		},
		"overwritten by a copy": func(dir, backup string) error {
			return os.Rename(filepath.Join(backup, "worker-1.json"), filepath.Join(dir, "worker-1.json"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir, backup, h := filepath.Join(t.TempDir(), "state"), filepath.Join(t.TempDir(), "backup"), new(holder.Holder)
				reserve := func(l worker.Lease) time.Time {
					until, err := l.Reserve(holder.With(t.Context(), h), time.Now().Add(time.Hour))
					require.NoError(t, err)
					return until
				}
				f := newStore(t, Config{Dir: dir})
				unaware, first := assign(t, f).Lease, assign(t, f).Lease
				reserve(first)
				require.NoError(t, os.CopyFS(backup, os.DirFS(dir)))
				time.Sleep(time.Minute)
				reserve(first)
				theirs := reserve(unaware)
				require.NoError(t, lose(dir, backup))

				reserve(first)
				reserve(first)
				assert.EqualValues(t, 1, h.Rollbacks.Load())
				for range 2 {
					later := assign(t, newStore(t, Config{Dir: dir, MustExist: true}))
					assert.NotEqualValues(t, 1, later.ID)
					assert.Equal(t, theirs, later.Lease.Start())
				}
			})
		})
	}
}

func TestHolderGivesWayToAStartThatCameFirst(t *testing.T) {
	for _, stillRunning := range []bool{true, false} {
		dir := t.TempDir()
		f := newStore(t, Config{Dir: dir})
		first := assign(t, f).Lease
		until, err := first.Reserve(t.Context(), year2100)
		require.NoError(t, err)
		require.NoError(t, os.RemoveAll(dir))
		if second := assign(t, f).Lease; !stillRunning {
			require.NoError(t, second.Release(t.Context(), until.Add(time.Hour)))
		}
		_, err = first.Reserve(t.Context(), year2100)
		require.ErrorIs(t, err, worker.ErrLeaseLost)
		assert.False(t, assign(t, f).Lease.Start().Before(until))
	}
}

func TestHolderReadsAgainUnderItsNewLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newStore(t, Config{Dir: t.TempDir()})
		l := assign(t, f).Lease
		_, err := l.Reserve(t.Context(), time.Now())
		require.NoError(t, err)
		require.NoError(t, errors.Join(os.Remove(f.dir.lockPath(0)), os.Remove(f.dir.statePath(0))))

		look := flock.New(f.dir.lockPath(0)) // keeps the holder waiting while another comes and goes
		require.NoError(t, look.RLock())
		time.AfterFunc(time.Second, func() {
			assert.NoError(t, f.dir.write(f.dir.statePath(0), state{Layout: request.Layout, ReservedUntilMs: year2100.UnixMilli()}))
			assert.NoError(t, look.Unlock())
		})
		_, err = l.Reserve(t.Context(), time.Now())
		require.ErrorIs(t, err, worker.ErrLeaseLost)
		assert.Equal(t, year2100, storedUntil(t, f))
	})
}

func TestMustExist(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	strict := newStore(t, Config{Dir: dir, MustExist: true})
	_, err := strict.Assign(t.Context(), request)
	require.ErrorContains(t, err, "MustExist")
	assert.NoDirExists(t, dir)

	assign(t, newStore(t, Config{Dir: dir}))
	assign(t, strict)
}

// A holder whose lock file was deleted raises the alarm only if another lease shares its time.
func TestAlarmAfterALostLock(t *testing.T) {
	// visit leases worker ID 0, reserves time, and releases it having used so much.
	visit := func(t *testing.T, f *Store, used time.Duration) {
		l := assign(t, f).Lease
		_, err := l.Reserve(t.Context(), l.Start().Add(used))
		require.NoError(t, err)
		require.NoError(t, l.Release(t.Context(), l.Start().Add(used)))
	}
	for name, c := range map[string]struct {
		meanwhile func(*testing.T, *Store, *fileLease)
		alarms    int64
	}{
		"a successor, and then one that used no time": {meanwhile: func(t *testing.T, f *Store, _ *fileLease) {
			visit(t, f, time.Minute)
			visit(t, f, 0)
		}},
		"a successor that starts at a floor, and uses no time": {meanwhile: func(t *testing.T, f *Store, l *fileLease) {
			_, _, err := f.raiseFloor(t.Context(), request.Layout, l.storedMs+1000)
			require.NoError(t, err)
			visit(t, f, 0)
		}},
		"a write of its own that failed": {meanwhile: func(t *testing.T, f *Store, l *fileLease) {
			aside := f.dir.path("") + ".aside"
			require.NoError(t, os.Rename(f.dir.path(""), aside))
			require.Error(t, l.writeState(l.storedMs+1000))
			require.NoError(t, os.Rename(aside, f.dir.path("")))
		}},
		"a lease that shared its time, and then one that used none": {alarms: 1, meanwhile: func(t *testing.T, f *Store, _ *fileLease) {
			require.NoError(t, os.Remove(f.dir.statePath(0)))
			visit(t, f, 100*365*24*time.Hour)
			visit(t, f, 0)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f, h := newStore(t, Config{Dir: t.TempDir(), Count: 1}), new(holder.Holder)
			l := assign(t, f).Lease.(*fileLease)
			_, err := l.Reserve(t.Context(), time.Now())
			require.NoError(t, err)
			require.NoError(t, os.Remove(f.dir.lockPath(0)))
			c.meanwhile(t, f, l)

			_, err = l.Reserve(holder.With(t.Context(), h), time.Now())
			require.ErrorIs(t, err, worker.ErrLeaseLost)
			assert.Equal(t, c.alarms, h.Rollbacks.Load())
			assert.Equal(t, c.alarms > 0, errors.Is(err, worker.ErrDisplaced))
		})
	}
}
