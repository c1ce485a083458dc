package command_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
)

func TestServeCountsRequestsByRoute(t *testing.T) {
	shell := clitest.OnStore(t, "local")
	s := shell.Serve("--listen 127.0.0.1:0")
	for _, path := range []string{"/", "/?secret", "/ids?count=secret", "/parse/secret", "/api/snowflake/get/secret", "/secret", "/metrics"} {
		s.Get(path)
	}
	s.Call("SECRET", "/api/snowflake/get/a")
	s.Call(http.MethodDelete, "/")

	metrics := s.Get("/metrics").Body
	assert.NotContains(t, strings.ToLower(metrics), "secret")
	assert.ElementsMatch(t, []string{
		`{code="200",route="/"} 2`,
		`{code="405",route="/"} 1`,
		`{code="400",route="/ids"} 1`,
		`{code="400",route="/parse/{id}"} 1`,
		`{code="200",route="/api/snowflake/get/{key}"} 2`,
		`{code="404",route="other"} 1`,
		`{code="200",route="/metrics"} 1`,
	}, regexp.MustCompile(`\{code="\d+",route=.*`).FindAllString(metrics, -1))
	assert.Contains(t, metrics, "\nuidgen_http_request_duration_seconds_count{route=\"/\"} 3\n")

	build := strings.Fields(shell.OK("--version"))
	assert.Contains(t, metrics, "\nuidgen_build_info{goversion=\""+build[2]+`",version="`+build[1]+"\"} 1\n")
}

func TestAlertRules(t *testing.T) {
	rules, err := os.ReadFile(filepath.Join(doctest.Root(t), "examples/alerts.yml"))
	require.NoError(t, err)
	s := clitest.OnStore(t, "local").Serve("--listen 127.0.0.1:0")
	s.Get("/")
	metrics := s.Get("/metrics").Body
	for _, name := range regexp.MustCompile(`uidgen_\w+`).FindAllString(string(rules), -1) {
		assert.Regexp(t, "\n"+name+"[ {]", metrics, "an alert rule uses it")
	}

	out, err := proc.Command("promtool", "test", "rules", "testdata/alerts_test.yml").CombinedOutput()
	t.Logf("%s", out)
	testserver.Need(t, err)
}
