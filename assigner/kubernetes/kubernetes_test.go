package kubernetes_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/kubernetes"
)

func TestBadSettingsAreNamed(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "") // so that the test is outside a pod wherever it runs
	const good = `{"server":"http://127.0.0.1:1","namespace":"ids"}`
	for settings, want := range map[string]string{
		`{"server":""}`:      "set both Server and Namespace",
		`{"namespace":""}`:   "set both Server and Namespace",
		`{"namespace":" "}`:  `Namespace is " "`,
		`{"namespace":".."}`: `Namespace is ".."`,
		`{"name":"Orders"}`:  `Name is "Orders"; want at most 63 lower-case`,
		`{"name":"a,b"}`:     `Name is "a,b"`,
		`{"name":"a\n"}`:     `Name is "a\n"`,
		`{"name":"a-"}`:      `Name is "a-"`,

		`{"name":"` + strings.Repeat("a", 64) + `"}`: "at most 63",

		`{"server":" "}`:                             "want a URL",
		`{"server":"127.0.0.1:6443"}`:                "want a URL",
		`{"server":"https://me:hunter2@127.0.0.1"}`:  "no user, password",
		`{"server":"https://me:hunter2%@127.0.0.1"}`: "no user, password",
		`{"server":"https://127.0.0.1?key=hunter2"}`: "want a URL",
		`{"ttl":60}`:   "TTL is 60ns",
		`{"host":"é"}`: "Host is",
		`{"port":"é"}`: "Port is",
	} {
		var cfg kubernetes.Config
		require.NoError(t, json.Unmarshal([]byte(good), &cfg))
		require.NoError(t, json.Unmarshal([]byte(settings), &cfg))
		_, err := kubernetes.New(cfg)
		if assert.ErrorContains(t, err, want, settings) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestNewDoesNotCallTheServer(t *testing.T) {
	_, err := kubernetes.New(kubernetes.Config{Server: "http://127.0.0.1:1", Namespace: "ids", TTL: time.Hour})
	require.NoError(t, err)
}
