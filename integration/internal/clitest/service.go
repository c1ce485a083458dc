package clitest

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/poll"
)

// A Service is a running `uidgen serve`. It is killed when its test ends.
type Service struct {
	Cmd *exec.Cmd
	URL string

	t *testing.T
}

// Serve starts `uidgen serve` with args, and returns once it has a worker ID.
func (s *Shell) Serve(args string) Service { return s.Start(s.Command("serve " + args)) }

// Start is [Shell.Serve] for a command that the test has prepared.
func (s *Shell) Start(cmd *exec.Cmd) Service {
	stderr, err := cmd.StderrPipe()
	require.NoError(s.T, err)
	s.launch(cmd)
	var log string
	for lines := bufio.NewScanner(stderr); lines.Scan(); log += lines.Text() {
		if url := regexp.MustCompile(`http://\S+`).FindString(lines.Text()); url != "" && !strings.Contains(lines.Text(), "WARN") {
			go func() { _, _ = io.Copy(io.Discard, stderr) }() // so that its log never blocks
			return Service{cmd, url, s.T}
		}
	}
	require.FailNow(s.T, "serve did not start", log)
	return Service{}
}

// ServeEarly starts `uidgen serve` on host:port, and returns once it listens, which may be before it has a worker ID.
func (s *Shell) ServeEarly(listen string) Service {
	cmd := s.Command("serve --listen " + listen)
	s.launch(cmd)
	poll.Until(s.T, "serve listens", func() bool {
		conn, err := new(net.Dialer).DialContext(s.T.Context(), "tcp", listen)
		return err == nil && conn.Close() == nil
	})
	return Service{cmd, "http://" + listen, s.T}
}

func (s *Shell) launch(cmd *exec.Cmd) {
	require.NoError(s.T, cmd.Start())
	s.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// An Answer is a whole HTTP reply.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Call sends a request with no body. Any goroutine may call it: with no reply, it marks
// the test as failed and returns the zero Answer.
func (s Service) Call(method, path string) Answer {
	a, err := s.call(method, path)
	assert.NoError(s.t, err)
	return a
}

func (s Service) call(method, path string) (Answer, error) {
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, nil)
	if err != nil {
		return Answer{}, err
	}
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return Answer{}, err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	return Answer{reply.StatusCode, reply.Header, string(body)}, err
}

// Get is [Service.Call] with GET.
func (s Service) Get(path string) Answer { return s.Call(http.MethodGet, path) }
