package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
)

const connections = 16

// BenchmarkHTTP compares `uidgen serve`, with its metrics and limits, to a constant handler.
// Each is a process of its own, and the layout's rate is out of reach.
func BenchmarkHTTP(b *testing.B) {
	constant := filepath.Join(b.TempDir(), "constant")
	out, err := proc.Command("go", "build", "-o", constant, "./testdata/constant").CombinedOutput()
	require.NoError(b, err, "%s", out)
	for _, c := range []struct{ name, program, path string }{
		{"constant", constant, "/"},
		{"one", command(b), "/"},
		{"shard", command(b), "/?shard=3&shards=16"},
	} {
		b.Run("of="+c.name, func(b *testing.B) {
			serving(b, c.program, 1, func(address string) { load(b, address, c.path, "}\n") })
		})
	}
	for _, count := range []int{1000, 100_000} {
		b.Run(fmt.Sprint("of=ids", count), func(b *testing.B) {
			serving(b, command(b), count, func(address string) { loadBatches(b, address, count) })
		})
	}
}

// serving runs f while a program serves, and reports the program's CPU time.
func serving(b *testing.B, program string, idsPerRequest int, f func(address string)) {
	cmd := proc.Command(program, "serve", "--listen", "127.0.0.1:0", "--store", newStore(b, withSeqBits(29)))
	stderr, err := cmd.StderrPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		b.ReportMetric(float64(cpuTime(cmd))/float64(idsPerRequest*b.N), "cpu-ns/ID")
	}()
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, rest, ok := strings.Cut(lines.Text(), "url=http://"); ok {
			f(strings.Fields(rest)[0])
			return
		}
	}
	b.Fatal("serve did not start")
}

func loadBatches(b *testing.B, address string, count int) {
	load(b, address, fmt.Sprint("/ids?count=", count), "]}\n")
	b.ReportMetric(float64(count)*float64(b.N)/b.Elapsed().Seconds(), "IDs/s")
}

// load makes b.N requests over loopback, and knows a reply's end by its last bytes.
// net/http's client costs more than the server does, and would hide a slow handler.
func load(b *testing.B, address, path, end string) {
	clients := make(chan client, connections)
	for range connections {
		conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", address)
		require.NoError(b, err)
		b.Cleanup(func() { _ = conn.Close() })
		clients <- client{conn, make([]byte, 64<<10)}
	}
	request, last := []byte("GET "+path+" HTTP/1.1\r\nHost: bench\r\n\r\n"), []byte(end)
	share(b, connections, func(n int) (err error) {
		c := <-clients
		for ; n > 0 && err == nil; n-- {
			err = c.roundTrip(request, last)
		}
		clients <- c
		return err
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
}

type client struct {
	net.Conn
	buf []byte
}

func (c client) roundTrip(request, end []byte) error {
	if _, err := c.Write(request); err != nil {
		return err
	}
	const ok = "HTTP/1.1 200"
	n, err := io.ReadAtLeast(c, c.buf, len(ok))
	if err == nil && !bytes.HasPrefix(c.buf, []byte(ok)) {
		return fmt.Errorf("got %q", c.buf[:n])
	}
	for err == nil && !bytes.HasSuffix(c.buf[:n], end) {
		kept := copy(c.buf, c.buf[n-len(end):n]) // the end may span two reads
		n, err = c.Read(c.buf[kept:])
		n += kept
	}
	return err
}
