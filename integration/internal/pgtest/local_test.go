package pgtest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATakenPortIsNoticed(t *testing.T) {
	ours, other := New(t), New(t)
	ours.Kill()
	other.Kill()
	other.url = ours.url
	other.Restart(t, "-p", ours.url.Port())
	require.ErrorContains(t, ours.Boot(), "already in use")
}
