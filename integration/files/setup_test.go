package files_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/setuptest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestSetup(t *testing.T) { setuptest.Run(t, unusedFolder) }

func TestSetupOfAnyStore(t *testing.T) { setuptest.RunOnce(t, unusedFolder) }

func unusedFolder(t *testing.T) setuptest.Store {
	dir := filepath.Join(t.TempDir(), "state")
	return setuptest.Store{
		Address: "file:" + dir + "?x-lease-ttl=1m",
		Assigner: func() *lease.Assigner {
			a, err := assigner.NewFile(assigner.FileConfig{Dir: dir})
			require.NoError(t, err)
			return a
		},
		Exists: func() bool {
			_, err := os.Stat(dir)
			return err == nil
		},
		Copy: func() func() {
			saved := filepath.Join(t.TempDir(), "saved")
			require.NoError(t, os.MkdirAll(dir, 0o700))
			require.NoError(t, os.CopyFS(saved, os.DirFS(dir)))
			return func() {
				require.NoError(t, os.Rename(dir, saved+".lost"))
				require.NoError(t, os.Rename(saved, dir))
			}
		},
		Drop: func() { require.NoError(t, os.RemoveAll(dir)) },
	}
}

func TestADeletedLockFileRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	f := setuptest.New(t, setuptest.Store{Address: "file:" + dir + "?x-lease-ttl=1m"})
	f.Init(uidgen.Setup{Layout: uid.Wide(), Count: 1})
	h := f.Hold(f.Connect())
	f.Draw(h)
	h.Between(func() { require.NoError(t, os.Remove(filepath.Join(dir, "worker-0.lock"))) })
	h.Expect(0, 0)
	f.Draw(h)
	require.Zero(t, f.Shell.Census().Floor)
}
