package pgtest

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Secure restarts the server with TLS, from these PEM files, and with a socket, whose folder it
// returns. rules are the lines of pg_hba.conf for roles other than the superuser.
func (l *Local) Secure(t testing.TB, ca, cert, key, rules string) (socketDir string) {
	t.Helper()
	l.Stop(syscall.SIGINT)
	data, err := os.Stat(l.data())
	require.NoError(t, err)
	for name, from := range map[string]string{"root.crt": ca, "server.crt": cert, "server.key": key} {
		content, err := os.ReadFile(from)
		require.NoError(t, err)
		path := filepath.Join(l.data(), name)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		require.NoError(t, os.Chown(path, int(data.Sys().(*syscall.Stat_t).Uid), -1)) // the server may run as another user
	}
	rules = "host all postgres 127.0.0.1/32 trust\n" + rules
	require.NoError(t, os.WriteFile(filepath.Join(l.data(), "pg_hba.conf"), []byte(rules), 0o600))
	l.Restart(t, "--ssl=on", "--ssl_ca_file=root.crt", "--unix_socket_directories="+l.dir)
	return l.dir
}
