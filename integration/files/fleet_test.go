package files_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/internal/store/filestore"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestFleet(t *testing.T) {
	testsize.LongOnly(t)
	fleet.Run(t, fleet.Store{Name: "file", Setup: func(t *testing.T) (string, fleet.Faults) {
		link := filepath.Join(t.TempDir(), "state")
		require.NoError(t, os.Symlink(t.TempDir(), link))
		store, err := openFleetStore(link)
		require.NoError(t, err)
		return link, fleet.Faults{Records: store, Copy: func() func() { return copyFolder(t, link) }}
	}})
}

// copyFolder copies the state files behind a link. To restore them in one step, it points
// the link to a new folder.
func copyFolder(t *testing.T, link string) (restore func()) {
	names, err := filepath.Glob(filepath.Join(link, "*.json"))
	require.NoError(t, err)
	saved := fstest.MapFS{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		saved[filepath.Base(name)] = &fstest.MapFile{Data: data}
	}
	return func() {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, saved))
		require.NoError(t, os.Symlink(dir, link+".new"))
		require.NoError(t, os.Rename(link+".new", link))
	}
}

func openFleetStore(dir string) (lease.Store, error) { return filestore.New(dir) }
