// Package addresses tests TLS, sockets and the rotation of secrets on real servers.
package addresses

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/uid"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "PG") {
			_ = os.Unsetenv(name)
		}
	}
	defer clitest.Remove()
	m.Run()
}

// Every password has the first part, so that one search finds any of them.
const (
	password    = "hunter2"
	newPassword = password + "-next"
)

// An account is a user with the password above, and a store of its own that is set up.
type account struct {
	scheme, user, host, database string

	// rotate gives the user another password, and ends its sessions.
	rotate func(password string)

	// reserved returns the highest reservation in the store, which each renewal raises.
	reserved func() int64
}

// address returns the account's URL. An empty password is left out.
func (a account) address(password, options string) string {
	return a.scheme + "://" + strings.TrimSuffix(a.user+":"+password, ":") + "@" + a.host + "/" + a.database + "?" + options
}

func issues(t *testing.T, address string) {
	t.Helper()
	gen, err := uidgen.Open(t.Context(), address, uid.CachedConfig{})
	require.NoError(t, err, address)
	_, err = gen.Next()
	assert.NoError(t, err)
	assert.NoError(t, gen.Close())
}

// refused checks that a start fails for the cause, does not wait as for an outage, and shows no password.
func refused(t *testing.T, address, cause string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	_, err := uidgen.Open(ctx, address, uid.CachedConfig{})
	require.Error(t, err, address)
	assert.Regexp(t, cause, err.Error())
	assert.NotErrorIs(t, err, uid.ErrStore)
	assert.NotContains(t, err.Error(), password)
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	replace(t, path, content)
	return path
}

// replace changes a file in one step, as Kubernetes does a mounted secret.
func replace(t *testing.T, path, content string) {
	require.NoError(t, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
