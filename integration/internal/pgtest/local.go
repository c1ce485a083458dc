package pgtest

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
)

// access lets the superuser in, and asks other roles for their passwords.
const access = `host all,replication postgres 127.0.0.1/32 trust
host all all 127.0.0.1/32 scram-sha-256
`

// A Local is a server process of our own, on loopback, which tests may break.
type Local struct {
	Server
	testserver.Daemon
	dir string
}

// Own returns the shared local server. A test that breaks it must not be parallel, and
// must leave it as it found it.
func Own(t testing.TB) *Local {
	t.Helper()
	l, err := startOwn()
	testserver.Need(t, err)
	return l
}

var startOwn = sync.OnceValues(func() (*Local, error) {
	l := new(Local)
	cleanups.Add(l.remove)
	if err := l.createEmpty(); err != nil {
		return nil, err
	}
	return l, l.announce("a local process")
})

// New starts another local server, which lasts until the test ends. A parallel test may
// break it.
func New(t testing.TB) *Local {
	t.Helper()
	l := new(Local)
	t.Cleanup(l.remove)
	testserver.Need(t, l.createEmpty())
	return l
}

// NewStandby starts a hot standby of l, which lasts until the test ends.
func (l *Local) NewStandby(t testing.TB) *Local {
	t.Helper()
	standby := new(Local)
	t.Cleanup(standby.remove)
	testserver.Need(t, standby.create("pg_basebackup", "--dbname="+l.url.String(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync"))
	return standby
}

func (l *Local) createEmpty() error {
	return l.create("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8")
}

// create has a program fill a new data folder, and starts a server on it.
func (l *Local) create(program string, args ...string) (err error) {
	if l.dir, err = os.MkdirTemp("", "uidgen-postgres"); err != nil {
		return err
	}
	l.Prepare = in(l.dir)
	fill := proc.Command(program, append(args, "--pgdata="+l.data())...)
	if err := l.Prepare(fill); err != nil {
		return err
	}
	if out, err := fill.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	if err := os.WriteFile(filepath.Join(l.data(), "pg_hba.conf"), []byte(access), 0o600); err != nil {
		return err
	}
	addr, err := proc.FreeAddr()
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(addr)
	l.url = url.URL{Scheme: "postgres", User: url.User("postgres"), Host: addr, Path: "/postgres", RawQuery: "sslmode=disable"}
	l.Program, l.Ready = "postgres", l.ready
	l.Args = []string{
		"-D", l.data(), "-h", host, "-p", port, "--unix_socket_directories=", "--max_connections=500",
		"--shared_buffers=32MB", "--dynamic_shared_memory_type=mmap", // a kill leaves nothing in /dev/shm
	}
	return l.Boot()
}

func (l *Local) data() string { return filepath.Join(l.dir, "data") }

// in makes a command run in dir, and not as root, which PostgreSQL and PgBouncer refuse.
func in(dir string) func(*exec.Cmd) error {
	return func(cmd *exec.Cmd) error {
		cmd.Dir = dir
		return leaveRoot(cmd)
	}
}

func (l *Local) ready(ctx context.Context) error {
	data, err := ask(ctx, l.url.String(), "SHOW data_directory")
	if err == nil && data != l.data() {
		return fmt.Errorf("another server has %s", l.Addr())
	}
	return err
}

// ask returns a query's one string, from a new connection on which it prepares nothing.
func ask(ctx context.Context, dsn, query string) (string, error) {
	conn, err := pgconn.Connect(ctx, dsn)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(ctx) }()
	results, err := conn.Exec(ctx, query).ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

// remove ends the server at once, but lets it free its shared memory.
func (l *Local) remove() {
	l.Stop(syscall.SIGQUIT)
	_ = os.RemoveAll(l.dir)
}

// Set changes a setting of the server until the test ends. value must be as SHOW prints it.
func (l *Local) Set(t testing.TB, name, value string) {
	t.Helper()
	admin := l.Admin(t)
	admin.SetMaxIdleConns(0) // a new session has the settings that the server has read
	set := func(value string) {
		admin.Run(fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, strings.ReplaceAll(value, "'", "''")))
		admin.Run("SELECT pg_reload_conf()")
		poll.Until(t, name+" is "+value, func() bool { return admin.Text("SHOW "+name) == value })
	}
	old := admin.Text("SHOW " + name)
	t.Cleanup(func() { set(old) })
	set(value)
}
