package bench

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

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
		load(b, "/", "}\n", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		}))
	})
	b.Run("of=one", func(b *testing.B) { load(b, "/", "}\n", service(b)) })
	for _, count := range []int{1000, 100_000} {
		b.Run(fmt.Sprint("of=ids", count), func(b *testing.B) {
			load(b, fmt.Sprint("/ids?count=", count), "\r\n0\r\n\r\n", service(b))
			b.ReportMetric(float64(count)*float64(b.N)/b.Elapsed().Seconds(), "IDs/s")
		})
	}
}

// load makes b.N requests over loopback, and knows a reply's end by its last bytes.
// net/http's client costs more than the server does, and would hide a slow handler.
func load(b *testing.B, path, end string, h http.Handler) {
	server := httptest.NewServer(h)
	b.Cleanup(server.Close)
	clients := make(chan client, connections)
	for range connections {
		conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", server.Listener.Addr().String())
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
