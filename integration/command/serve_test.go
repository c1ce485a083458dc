package command_test

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
)

// A store that does not answer holds the start up, and a restart would not help.
func TestServeAnswersItsProbesWhileItWaitsForTheStore(t *testing.T) {
	t.Parallel()
	listen, err := proc.FreeAddr()
	require.NoError(t, err)
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = silent.Close() }()
	s := clitest.OnStore(t, "postgres://app@"+silent.Addr().String()+"/ids").ServeEarly(listen)

	assert.Equal(t, "{\"status\":\"ok\"}\n", s.Get("/livez").Body)
	a := s.Get("/healthz")
	assert.Equal(t, http.StatusServiceUnavailable, a.Status)
	assert.Equal(t, "1", a.Header.Get("Retry-After"))
	assert.Contains(t, a.Body, "starting")
	require.NoError(t, s.Cmd.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, s.Cmd.Wait())
}

func TestARequestWaitsForAStartThatIsNearlyDone(t *testing.T) {
	t.Parallel()
	listen, err := proc.FreeAddr()
	require.NoError(t, err)
	shell := clitest.OnStore(t, "local", "UIDGEN_MAX_LEAD=1ms", "UIDGEN_MAX_WAIT=1ms")
	shell.OK("init --after " + idAt(t, uid.Milli(), time.Now().Add(500*time.Millisecond)).String())
	assert.Equal(t, http.StatusOK, shell.ServeEarly(listen).Get("/layout").Status)
}

func TestServeCapsTheLead(t *testing.T) {
	// A tick of an hour, so that the clock lends nothing while the test runs.
	epoch := time.Now().Add(-time.Minute)
	shell := clitest.OnStore(t, "local")
	shell.OK("init --first-id 1 --layout 20/4/2/1h@" + epoch.Format(time.RFC3339)) // worker 0 has one ID fewer, since none is 0
	s := shell.Serve("--listen 127.0.0.1:0 --max-lead 24h --wait-at-max-lead=false")
	assert.Equal(t, http.StatusOK, s.Get("/healthz").Status)
	assert.Equal(t, http.StatusOK, s.Get("/ids?count=99").Status, "25 ticks of 4, less one")
	for _, path := range []string{"/", "/ids?count=2", "/healthz"} {
		a := s.Get(path)
		assert.Equal(t, http.StatusServiceUnavailable, a.Status)
		seconds, err := strconv.Atoi(a.Header.Get("Retry-After"))
		require.NoError(t, err)
		assert.InDelta(t, time.Until(epoch.Add(time.Hour)).Seconds(), seconds, 30, "until the next tick")
		assert.Contains(t, a.Body, "MaxLead reached")
	}
}

func TestServeRefusesABadPort(t *testing.T) {
	for _, port := range []string{"0x50", "65536", "-1", "http", "tcp://10.0.0.1:80"} {
		r := clitest.New(t, "PORT="+port).Run("serve")
		clitest.Refuses(t, r, "PORT is")
		assert.Equal(t, 2, r.Status)
	}
}

// The layout has 20 IDs a second, so the requests reach the cap, and then wait there.
func TestServeCapsTheLeadOfALeaseAtTwoSeconds(t *testing.T) {
	t.Parallel()
	const layout = "40/4/1/100ms@2025-01-01T00:00:00Z"
	shell := clitest.OnStore(t, "file:"+t.TempDir())
	shell.OK("init --layout " + layout)
	s := shell.Serve("--listen 127.0.0.1:0")
	var last clitest.Answer
	for range 70 {
		last = s.Get("/")
		require.Equal(t, http.StatusOK, last.Status)
	}
	l, err := uid.ParseLayout(layout)
	require.NoError(t, err)
	id, err := uid.ParseID(regexp.MustCompile(`\d+`).FindString(last.Body))
	require.NoError(t, err)
	parts, err := l.Decompose(id)
	require.NoError(t, err)
	assert.LessOrEqual(t, time.Until(parts.Time), 2*time.Second)
}

func TestServeSurvivesAGreedyClient(t *testing.T) {
	s := clitest.OnStore(t, "local").Serve("--listen 127.0.0.1:0 --layout standard --max-lead 10m")
	for s.Get("/ids?count=100000").Status == http.StatusOK {
	}
	var greedy sync.WaitGroup
	var done atomic.Bool
	greedy.Go(func() {
		for !done.Load() && !t.Failed() {
			s.Get("/ids?count=100000")
		}
	})
	for range 200 {
		assert.Equal(t, http.StatusOK, s.Get("/").Status)
		assert.Equal(t, http.StatusOK, s.Get("/healthz").Status)
	}
	done.Store(true)
	greedy.Wait()
}

func TestServeWithMoreClientsThanDescriptors(t *testing.T) {
	shell := clitest.OnStore(t, "local")
	cmd := shell.Command("serve --listen 127.0.0.1:0 --layout standard --max-lead 24h")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}, cmd.Args...)
	s := shell.Start(cmd)

	// These stay open for two minutes after their request, unless the server closes them.
	for range 300 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, "GET /livez HTTP/1.1\r\nHost: test\r\n\r\n")
		require.NoError(t, err)
	}
	began := time.Now()
	for range 100 { // twenty minutes of borrowed time, which the store must record
		a := s.Get("/ids?count=100000")
		require.Equal(t, http.StatusOK, a.Status, a.Body)
	}
	assert.Contains(t, s.Get("/metrics").Body, "\nuidgen_renew_failures_total 0\n")
	assert.Less(t, time.Since(began), time.Minute)
}
