package clitest

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Service is a running `uidgen serve`. It is killed when its test ends.
type Service struct {
	Cmd *exec.Cmd
	URL string

	t *testing.T
}

// Serve starts `uidgen serve` with args, and returns once it listens.
func (s *Shell) Serve(args string) Service { return s.Start(s.Command("serve " + args)) }

// Start is [Shell.Serve] for a command that the test has prepared.
func (s *Shell) Start(cmd *exec.Cmd) Service {
	stderr, err := cmd.StderrPipe()
	require.NoError(s.T, err)
	require.NoError(s.T, cmd.Start())
	s.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	var log string
	for lines := bufio.NewScanner(stderr); lines.Scan(); log += lines.Text() {
		if url := regexp.MustCompile(`http://\S+`).FindString(lines.Text()); url != "" {
			return Service{cmd, url, s.T}
		}
	}
	require.FailNow(s.T, "serve did not start", log)
	return Service{}
}

// An Answer is a whole HTTP reply.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Call sends a request with no body.
func (s Service) Call(method, path string) Answer {
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, nil)
	require.NoError(s.t, err)
	reply, err := http.DefaultClient.Do(req)
	require.NoError(s.t, err)
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	require.NoError(s.t, err)
	return Answer{reply.StatusCode, reply.Header, string(body)}
}

// Get is [Service.Call] with GET.
func (s Service) Get(path string) Answer { return s.Call(http.MethodGet, path) }
