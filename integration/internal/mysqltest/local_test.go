package mysqltest

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// The other server lets root in too, and answers seconds before this one finds the port taken.
func TestATakenPortIsNoticed(t *testing.T) {
	servers := Prepare(t, chosenProgram(), 2)
	ours, other := servers[0], servers[1]
	other.cfg.Addr = ours.Addr()
	_, port, _ := net.SplitHostPort(ours.Addr())
	require.NoError(t, other.Boot("--port="+port))
	require.ErrorContains(t, ours.Boot(), "already in use")
}
