// Package command_test runs the built command and its HTTP service. What needs a database
// or a cluster is tested in that store's folder.
package command_test

import (
	"testing"

	"github.com/uidgen/uidgen/integration/internal/clitest"
)

func TestMain(m *testing.M) {
	defer clitest.Remove()
	m.Run()
}
