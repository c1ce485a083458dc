package clitest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/uid"
)

// RecoveryAfter runs the last step of the manual's recovery recipe, and returns its After.
func RecoveryAfter(t *testing.T, l uid.Layout, safe time.Time) uid.ID {
	t.Helper()
	shell := New(t, "LAYOUT="+l.String(), fmt.Sprint("SAFE=", safe.Unix()))
	r := Finish(t, shell.Script(doctest.Snippet(t, "docs/operations.md", "UIDGEN_AFTER")+"\necho $UIDGEN_AFTER"))
	require.Zero(t, r.Status, r.Stderr)
	return ParseIDs(t, r.Stdout)[0]
}
