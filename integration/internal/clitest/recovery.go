package clitest

import (
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/doctest"
)

// Operate runs the block of docs/operations.md that contains marker, and returns its output.
// oldNew are pairs of the page's text and the values to use in its place.
func (s *Shell) Operate(marker string, oldNew ...string) string {
	s.T.Helper()
	script := strings.NewReplacer(oldNew...).Replace(doctest.Snippet(s.T, "docs/operations.md", marker))
	r := Finish(s.T, s.Script(script))
	require.Zero(s.T, r.Status, "%s: %s", script, r.Stderr)
	return r.Stdout
}
