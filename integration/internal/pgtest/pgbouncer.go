package pgtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
)

// Sessions are handed out in turn, so a client's next statement seldom gets the same one.
const bouncerConfig = `[databases]
%s = host=%s port=%s user=%s
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
ignore_startup_parameters = extra_float_digits
`

// ThroughPgBouncer starts PgBouncer in transaction mode, with so many sessions, and opens
// a pool on it. The database must be on the server of [Own].
func (d *DB) ThroughPgBouncer(sessions int) *DB {
	d.t.Helper()
	addr, err := proc.FreeAddr()
	require.NoError(d.t, err)
	host, port, _ := net.SplitHostPort(addr)
	pooled := d.At(addr)

	dir, err := os.MkdirTemp("", "uidgen-pgbouncer") // another user cannot enter t.TempDir
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	config := fmt.Appendf(nil, bouncerConfig, strings.TrimPrefix(d.url.Path, "/"), d.url.Hostname(), d.url.Port(), d.url.User.Username(), host, port, sessions)
	require.NoError(d.t, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), config, 0o644))

	bouncer := testserver.Daemon{Program: "pgbouncer", Args: []string{"pgbouncer.ini"}, Prepare: in(dir), Ready: func(ctx context.Context) error {
		_, err := ask(ctx, pooled.DSN(), "SELECT 1") // no other PgBouncer knows the database
		return err
	}}
	d.t.Cleanup(bouncer.Kill)
	testserver.Need(d.t, bouncer.Boot())
	return pooled
}
