// Package files_test tests the file assigner in real processes, on a real file system.
package files_test

import (
	"log/slog"
	"testing"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/fleet"
)

func TestMain(m *testing.M) {
	fleet.Child(openFleetStore)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer clitest.Remove()
	m.Run()
}
