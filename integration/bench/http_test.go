package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/release"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
)

const connections = 16

func BenchmarkHTTP(b *testing.B) {
	service := func(b *testing.B) http.Handler {
		return uidhttp.New(newCached(b, throwAway, uid.CachedConfig{Layout: uid.Wide()}))
	}
	b.Run("of=constant", func(b *testing.B) {
		body := []byte(`{"id":"536870912000008193"}` + "\n")
		constant := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		})
		load(b, inProcess(b, constant), "/", "}\n")
	})
	b.Run("of=one", func(b *testing.B) { load(b, inProcess(b, service(b)), "/", "}\n") })
	b.Run("of=ids1000", func(b *testing.B) { loadBatches(b, inProcess(b, service(b)), 1000, "]}\n") })
}

// BenchmarkServe compares /ids?count=100000 of today's command with the release's.
func BenchmarkServe(b *testing.B) {
	const count = 100_000
	old, err := release.Build(doctest.Root(b), release.First, b.TempDir())
	require.NoError(b, err)
	for _, c := range []struct{ name, program, end string }{
		{"released", old.Program, "\r\n0\r\n\r\n"}, // its replies are chunked
		{"today", command(b), "]}\n"},
	} {
		b.Run("of="+c.name, func(b *testing.B) {
			cmd := proc.Command(c.program, "serve", "--listen", "127.0.0.1:0", "--layout", "wide", "--worker-id", "1", "--state-dir", b.TempDir())
			stderr, err := cmd.StderrPipe()
			require.NoError(b, err)
			require.NoError(b, cmd.Start())
			defer func() {
				_ = cmd.Process.Kill()
				_ = cmd.Wait()
				b.ReportMetric(float64(cpuTime(cmd))/float64(count*b.N), "cpu-ns/ID")
			}()
			for lines := bufio.NewScanner(stderr); lines.Scan(); {
				if _, rest, ok := strings.Cut(lines.Text(), "url=http://"); ok {
					loadBatches(b, strings.Fields(rest)[0], count, c.end)
					return
				}
			}
			b.Fatal("serve did not start")
		})
	}
}

func inProcess(b *testing.B, h http.Handler) (address string) {
	server := httptest.NewServer(h)
	b.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func loadBatches(b *testing.B, address string, count int, end string) {
	load(b, address, fmt.Sprint("/ids?count=", count), end)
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
