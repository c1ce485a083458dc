package files_test

import (
	"testing"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/worker"
)

func TestFleet(t *testing.T) {
	testsize.LongOnly(t)
	fleet.Run(t, fleet.Store{Name: "file", Setup: func(t *testing.T) (string, []fleet.Outage) { return t.TempDir(), nil }})
}

func openFleetStore(dir string) (worker.Assigner, error) {
	return assigner.NewFile(assigner.FileConfig{Dir: dir, Count: fleet.IDs})
}
