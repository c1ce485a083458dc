package files_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

func TestRecipeForADamagedStateFile(t *testing.T) {
	dir := t.TempDir()
	assignFrom := func(first int64) error {
		f, err := assigner.NewFile(assigner.FileConfig{Dir: dir, FirstID: first, Count: 1})
		require.NoError(t, err)
		g, err := f.Assign(t.Context(), worker.Request{MaxID: 1023, Layout: uid.Wide().String()})
		if err != nil {
			return err
		}
		return g.Lease.Release(t.Context(), time.Now())
	}
	require.NoError(t, assignFrom(0))
	for _, name := range []string{"layout.json", "worker-0.json"} {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte("{"), 0o600))
		require.ErrorContains(t, assignFrom(0), path)
		if name != "layout.json" {
			require.NoError(t, assignFrom(1), "with the worker ID left out")
		}
		require.NoError(t, os.Remove(path))
		require.NoError(t, assignFrom(0))
	}
}
