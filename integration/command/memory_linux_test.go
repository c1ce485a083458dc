package command_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/internal/testsize"
)

// peakMiB returns the most memory that a running process has had.
func peakMiB(t *testing.T, p *os.Process) (peak int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &peak)
	require.NoError(t, err)
	t.Logf("peak memory: %d MiB", peak>>10)
	return peak >> 10
}

func TestNextMemoryIsFlat(t *testing.T) {
	testsize.LongOnly(t)
	cmd := clitest.OnStore(t, "local").Command("next -n 100000000 --layout wide --max-lead 1m")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = io.CopyN(io.Discard, stdout, 99_000_000*19) // the IDs have 18 digits or more
	require.NoError(t, err)
	assert.Less(t, peakMiB(t, cmd.Process), 40)
	_, err = io.Copy(io.Discard, stdout)
	require.NoError(t, err)
	require.NoError(t, cmd.Wait())
}

// Buffering these replies would take 2 GB, and holding their IDs 800 MB.
func TestServeMemoryIsFlat(t *testing.T) {
	testsize.LongOnly(t)
	s := clitest.OnStore(t, "local").Serve("--layout wide --max-lead 1m --listen 127.0.0.1:0")
	replies := make([]*bufio.Reader, 1000)
	for i := range replies {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, "GET /ids?count=100000 HTTP/1.1\r\nHost: test\r\n\r\n")
		require.NoError(t, err)
		replies[i] = bufio.NewReader(conn)
	}
	for _, r := range replies {
		reply, err := http.ReadResponse(r, nil)
		require.NoError(t, err)
		if reply.StatusCode != http.StatusOK {
			body, _ := io.ReadAll(reply.Body)
			require.FailNow(t, reply.Status, string(body))
		}
		require.NoError(t, reply.Body.Close()) // reads it to the end
	}
	assert.Less(t, peakMiB(t, s.Cmd.Process), 250)
}
