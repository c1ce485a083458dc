// Package pgtest finds or starts real PostgreSQL servers for tests. It registers the
// drivers "pgx" and "postgres" (lib/pq).
package pgtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"github.com/stretchr/testify/require"
	"github.com/testcontainers/testcontainers-go"
	container "github.com/testcontainers/testcontainers-go/modules/postgres"

	"github.com/uidgen/uidgen/integration/internal/testserver"
)

// The names of the drivers.
const (
	PGX = "pgx"
	PQ  = "postgres"
)

// A Server is a server on which tests may create databases and roles.
type Server struct{ url url.URL }

var cleanups testserver.Cleanups

// Shutdown stops the servers that this package started. Call it from TestMain.
func Shutdown() { cleanups.Run() }

// Any returns the server of UIDGEN_TEST_POSTGRES_DSN, which is a superuser's URL; else a
// container, where Docker can start one and UIDGEN_TEST_POSTGRES is not set; else the one
// of [Own].
func Any(t testing.TB) *Server {
	t.Helper()
	s, err := findAny()
	testserver.Need(t, err)
	return s
}

var findAny = sync.OnceValues(func() (*Server, error) {
	if dsn := os.Getenv("UIDGEN_TEST_POSTGRES_DSN"); dsn != "" {
		return fromURL(dsn)
	}
	local := func() (*Server, error) {
		l, err := startOwn()
		if err != nil {
			return nil, err
		}
		return &l.Server, nil
	}
	if os.Getenv("UIDGEN_TEST_POSTGRES") != "" {
		return local()
	}
	return testserver.ContainerOr(startContainer, local)
})

func fromURL(dsn string) (*Server, error) {
	u, err := url.Parse(dsn)
	if err != nil || u.Host == "" {
		return nil, errors.New("the test server's DSN is not a postgres:// URL") // err could quote the password
	}
	return &Server{*u}, nil
}

func startContainer() (*Server, error) {
	ctx, image := context.Background(), cmp.Or(os.Getenv("UIDGEN_TEST_POSTGRES_IMAGE"), "postgres:18")
	c, err := container.Run(ctx, image, container.WithPassword(rand.Text()), container.BasicWaitStrategies(),
		testcontainers.WithCmd("postgres", "-c", "max_connections=500")) // the module's own command has fsync=off
	cleanups.Add(func() { _ = testcontainers.TerminateContainer(c) })
	if err != nil {
		return nil, err
	}
	dsn, err := c.ConnectionString(ctx, "sslmode=disable")
	if err != nil {
		return nil, err
	}
	s, err := fromURL(dsn)
	if err != nil {
		return nil, err
	}
	return s, s.announce("a container of " + image)
}

// announce says which server the tests run on.
func (s *Server) announce(where string) error {
	version, err := ask(context.Background(), s.url.String(), "SHOW server_version")
	fmt.Printf("test server: PostgreSQL %s in %s\n", version, where)
	return err
}

// Addr returns the server's host and port.
func (s *Server) Addr() string { return s.url.Host }

// A DB is a pool on a scratch database. Both last until the test ends.
type DB struct {
	*sql.DB
	t      testing.TB
	driver string
	url    url.URL
}

// Admin opens a pool on the server's own database, through pgx.
func (s *Server) Admin(t testing.TB) *DB { return open(t, PGX, s.url) }

// NewDB creates an empty database, and opens it through pgx.
func (s *Server) NewDB(t testing.TB) *DB {
	t.Helper()
	name, admin := testserver.ScratchName(), s.Admin(t)
	admin.Run("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING 'UTF8'") // a server's default may be SQL_ASCII
	t.Cleanup(func() { admin.Run("DROP DATABASE " + name + " WITH (FORCE)") })
	return admin.With(func(u *url.URL) { u.Path = "/" + name })
}

func open(t testing.TB, driver string, u url.URL) *DB {
	t.Helper()
	db, err := sql.Open(driver, u.String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return &DB{db, t, driver, u}
}

// With opens another pool, with a changed URL.
func (d *DB) With(change func(*url.URL)) *DB {
	u := d.url
	change(&u)
	return open(d.t, d.driver, u)
}

// Through opens another pool, with the driver [PGX] or [PQ].
func (d *DB) Through(driver string) *DB { return open(d.t, driver, d.url) }

// At opens another pool, on a proxy or a standby.
func (d *DB) At(addr string) *DB { return d.With(func(u *url.URL) { u.Host = addr }) }

// WithParam opens another pool, with an option of the driver or a setting of its sessions.
func (d *DB) WithParam(name, value string) *DB {
	return d.With(func(u *url.URL) {
		params := u.Query()
		params.Set(name, value)
		u.RawQuery = strings.ReplaceAll(params.Encode(), "+", "%20") // libpq's URLs have no + for a space
	})
}

// As opens a pool for a new role with just these rights, such as "SELECT ON worker_node_lease".
func (d *DB) As(rights ...string) *DB {
	role, password := testserver.ScratchName(), rand.Text()
	d.Run(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", role, password))
	d.t.Cleanup(func() { d.Run(fmt.Sprintf("DROP OWNED BY %s CASCADE; DROP ROLE %[1]s", role)) })
	for _, right := range rights {
		d.Run("GRANT " + right + " TO " + role)
	}
	return d.With(func(u *url.URL) { u.User = url.UserPassword(role, password) })
}

// DSN returns the postgres:// URL, for another process.
func (d *DB) DSN() string { return d.url.String() }

// Run runs a script of statements on a new connection, which a restart cannot have cut.
func (d *DB) Run(script string) {
	d.t.Helper()
	db := d.Through(PGX)
	defer func() { _ = db.Close() }()
	_, err := db.ExecContext(context.Background(), script)
	require.NoError(d.t, err)
}

// Int returns a query's one number.
func (d *DB) Int(query string) (n int64) {
	d.t.Helper()
	require.NoError(d.t, d.QueryRowContext(context.Background(), query).Scan(&n))
	return n
}

// Text returns a query's one string.
func (d *DB) Text(query string) (s string) {
	d.t.Helper()
	require.NoError(d.t, d.QueryRowContext(context.Background(), query).Scan(&s))
	return s
}
