// Package files_test tests the file assigner in real processes, on a real file system.
package files_test

import (
	"testing"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/fleet"
)

func TestMain(m *testing.M) {
	fleet.Child(openFleetStore)
	defer clitest.Remove()
	m.Run()
}
