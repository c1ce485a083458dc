package files_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/drill"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestStarts(t *testing.T) {
	t.Parallel()
	drill.Starts(t, func(t *testing.T) drill.Store {
		dir := filepath.Join(t.TempDir(), "state")
		return drill.Store{
			Open: func(cfg lease.Config) worker.Assigner {
				a, err := assigner.NewFile(assigner.FileConfig{Dir: dir, FirstID: cfg.FirstID, Count: cfg.Count, MustExist: cfg.MustExist, Logger: cfg.Logger})
				require.NoError(t, err)
				return a
			},
			Env: []string{"UIDGEN_STATE_DIR=" + dir, "UIDGEN_ID_COUNT=16"},
			Written: func() bool {
				_, err := os.Stat(dir)
				return err == nil
			},
		}
	})
}
