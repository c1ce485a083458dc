package mysqltest

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
)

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
	if err := l.launch(); err != nil {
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
	testserver.Need(t, l.launch())
	return l
}

// Prepare returns n servers of program, mysqld or mariadbd, that have the same empty data
// and have not started. They last until the test ends.
func Prepare(t testing.TB, program string, n int) (servers []*Local) {
	t.Helper()
	for range n {
		l := new(Local)
		t.Cleanup(l.remove)
		require.NoError(t, l.configure(program))
		servers = append(servers, l)
	}
	first := servers[0]
	testserver.Need(t, first.install())
	require.NoError(t, os.RemoveAll(filepath.Join(first.Data(), "auto.cnf"))) // so that each gets its own UUID
	for _, other := range servers[1:] {
		require.NoError(t, os.CopyFS(other.Data(), os.DirFS(first.Data())))
	}
	return servers
}

// Data returns the server's data folder.
func (l *Local) Data() string { return filepath.Join(l.dir, "data") }

func (l *Local) launch() error {
	if err := l.configure(chosenProgram()); err != nil {
		return err
	}
	if err := l.install(); err != nil {
		return err
	}
	return l.Boot()
}

// chosenProgram looks for mariadbd first, since MariaDB has a mysqld too.
func chosenProgram() string {
	want := os.Getenv("UIDGEN_TEST_SERVER")
	if _, err := exec.LookPath("mariadbd"); want == "mariadb" || want == "" && err == nil {
		return "mariadbd"
	}
	return "mysqld"
}

func (l *Local) configure(program string) (err error) {
	if l.dir, err = os.MkdirTemp("", "uidgen-db"); err != nil { // t.TempDir is too long for a socket
		return err
	}
	l.cfg = mysql.NewConfig()
	l.cfg.User, l.cfg.Net, l.cfg.Logger = "root", "tcp", new(mysql.NopLogger)
	if l.cfg.Addr, err = proc.FreeAddr(); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(l.cfg.Addr)
	l.Program, l.Ready = program, l.ready
	l.Args = l.options("--bind-address="+host, "--port="+port, "--socket="+l.socket(),
		"--max-connections=1200", "--skip-log-bin", "--loose-mysqlx=OFF")
	return nil
}

func (l *Local) socket() string { return filepath.Join(l.dir, "socket") }

// options returns more, after the options that both the installer and the server need.
func (l *Local) options(more ...string) []string {
	common := []string{"--no-defaults", "--datadir=" + l.Data(), "--tmpdir=" + l.dir, "--loose-innodb-log-file-size=8M"}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	return slices.Concat(common, more)
}

func (l *Local) install() error {
	cmd := proc.Command(l.Program, l.options("--initialize-insecure")...)
	if l.Program == "mariadbd" {
		cmd = proc.Command("mariadb-install-db", l.options("--auth-root-authentication-method=normal", "--skip-test-db")...)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("initializing %s: %w\n%s", l.Program, err, out)
	}
	return nil
}

func (l *Local) ready(ctx context.Context) error {
	socket, err := l.ask(ctx, "SELECT @@socket")
	if err == nil && socket != l.socket() {
		return fmt.Errorf("another server has %s", l.Addr())
	}
	return err
}

// ask returns a query's one string, from a new connection.
func (s *Server) ask(ctx context.Context, query string) (answer string, err error) {
	connector, err := mysql.NewConnector(s.cfg)
	if err != nil {
		return "", err
	}
	db := sql.OpenDB(connector)
	defer func() { _ = db.Close() }()
	err = db.QueryRowContext(ctx, query).Scan(&answer)
	return answer, err
}

// announce says which server the tests run on.
func (s *Server) announce(where string) error {
	version, err := s.ask(context.Background(), "SELECT VERSION()")
	fmt.Printf("test server: %s in %s\n", version, where)
	return err
}

func (l *Local) remove() {
	l.Kill()
	_ = os.RemoveAll(l.dir)
}

// Replicated starts a primary and a read-only replica of it, which last until the test ends.
func Replicated(t testing.TB) (primary, replica *Local) {
	t.Helper()
	servers := Prepare(t, chosenProgram(), 2)
	primary, replica = servers[0], servers[1]
	require.NoError(t, primary.Start("--server-id=1", "--log-bin=binlog"))
	require.NoError(t, replica.Boot("--server-id=2", "--read-only"))
	require.NoError(t, primary.Await(primary.Ready))
	host, port, _ := net.SplitHostPort(primary.Addr())
	follow := fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s, SOURCE_USER = 'root'", host, port)
	if primary.Program == "mariadbd" {
		follow = strings.NewReplacer("REPLICATION SOURCE", "MASTER", "SOURCE", "MASTER").Replace(follow)
	}
	(&DB{t: t, cfg: replica.cfg}).Run(follow + "; START REPLICA")
	return primary, replica
}
