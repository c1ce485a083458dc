package etcdtest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATakenPortIsNoticed(t *testing.T) {
	ours := Start(t, 1)[0]
	ours.Kill()
	other := Start(t, 1)[0]
	other.Kill()
	other.Restart(t, "--listen-client-urls=http://"+other.Addr+",http://"+ours.Addr)
	require.ErrorContains(t, ours.Boot(), "already in use")
}
