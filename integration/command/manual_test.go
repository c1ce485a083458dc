package command_test

// The examples of docs/command.md and docs/service.md, as they are written.

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
)

// What plan prints depends on the day, so cmd/uidgen tests its examples on a fixed one.
func TestCommandPageSessions(t *testing.T) {
	for _, step := range strings.Split("\n"+doctest.Snippet(t, "docs/command.md", "$ uidgen parse"), "\n$ ")[1:] {
		command, want, _ := strings.Cut(step, "\n")
		assert.Equal(t, clitest.Result{Stdout: want + "\n"}, clitest.Finish(t, clitest.New(t).Script(command)), command)
	}
}

func TestCommandPageExample(t *testing.T) {
	r := clitest.Finish(t, clitest.New(t).Script(doctest.Snippet(t, "docs/command.md", "UIDGEN_STORE=local")))
	assert.Regexp(t, `^(\d+ time=.*\n){3}ID +STATE`, r.Stdout, r.Stderr)
}

// serveSnippet starts the service as the manual's block with that marker does.
func serveSnippet(t *testing.T, marker string) clitest.Service {
	s := clitest.New(t, "PORT=0")
	// With exec, the test's end stops the server and not only its shell.
	cmd := s.Script(strings.Replace(doctest.Snippet(t, "docs/service.md", marker), "uidgen serve", "exec uidgen serve", 1))
	cmd.Dir = t.TempDir()
	return s.Start(cmd)
}

func TestServicePageExample(t *testing.T) {
	assert.Regexp(t, `^{"ids":\[("\d+",?){3}]}`, serveSnippet(t, "serve --store local").Call(http.MethodPost, "/ids?count=3").Body)
}

func TestServeInPlaceOfGenIDJS(t *testing.T) {
	s := serveSnippet(t, "genidjs")
	assert.Regexp(t, `^http://127\.0\.0\.1:\d{5}$`, s.URL)
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		a := s.Call(method, "/")
		require.Regexp(t, `^\{"id":"\d{16}"\}\n$`, a.Body)
		assert.Equal(t, "application/json", a.Header.Get("Content-Type"))
		assert.Contains(t, s.Get("/parse/"+a.Body[7:23]).Body, `"worker":5`)
	}
	assert.Contains(t, s.Get("/metrics").Body, "\nuidgen_ids_issued_total 2\n")
	clitest.Refuses(t, clitest.OnStore(t, "local").Run("serve --listen "+strings.TrimPrefix(s.URL, "http://")), "--listen")
}
