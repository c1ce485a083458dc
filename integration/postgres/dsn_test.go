package postgres

// The forms of a DSN, its options, and several hosts.

import (
	"cmp"
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
)

// asKeywords returns db's DSN in the keyword form, with other addresses before its own.
func asKeywords(t *testing.T, db *pgtest.DB, before ...string) string {
	u, err := url.Parse(db.DSN())
	require.NoError(t, err)
	var hosts, ports []string
	for _, addr := range append(before, u.Host) {
		host, port, err := net.SplitHostPort(addr)
		require.NoError(t, err)
		hosts, ports = append(hosts, host), append(ports, port)
	}
	password, _ := u.User.Password()
	return fmt.Sprintf("host=%s port=%s sslmode=%s user=%s dbname=%s password='%s'", strings.Join(hosts, ","), strings.Join(ports, ","),
		cmp.Or(u.Query().Get("sslmode"), "prefer"), u.User.Username(), u.Path[1:], password)
}

func TestCommandTakesKeywords(t *testing.T) {
	t.Parallel()
	keywords := asKeywords(t, pgtest.Any(t).NewDB(t))
	file := filepath.Join(t.TempDir(), "dsn")
	require.NoError(t, os.WriteFile(file, []byte(keywords+"\r\n"), 0o600))

	clitest.OnStore(t, keywords).OK("init")
	assert.Len(t, clitest.ParseIDs(t, clitest.New(t).OK("next -n 3 --store-file "+file)), 3)
}

func TestAnotherDriversOptionGetsAHint(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		for _, option := range []string{"schema", "keepalives", "pool_max_conns"} {
			refusedForGood(t, db.WithParam(option, "1"), postgres.Config{}, `"`+option+`"`)
			refusedForGood(t, db.WithParam(option, "1"), postgres.Config{}, "remove any of another driver's")
		}
	})
}

func TestAnotherDriversOptionBehindPgBouncer(t *testing.T) {
	db := withTable(t, &pgtest.Own(t).Server).ThroughPgBouncer(1)
	refusedForGood(t, db.WithParam("schema", "public"), postgres.Config{}, "remove that option")
}

func TestManualPgxpool(t *testing.T) {
	t.Parallel()
	require.Contains(t, doctest.Snippet(t, page, "pool.Config()"), "db := stdlib.OpenDB(*pool.Config().ConnConfig)")
	pool, err := pgxpool.New(t.Context(), withTable(t, pgtest.Any(t)).WithParam("pool_max_conns", "1").DSN())
	require.NoError(t, err)
	defer pool.Close()
	taken, err := pool.Acquire(t.Context()) // the application's only connection
	require.NoError(t, err)
	defer taken.Release()

	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer func() { _ = db.Close() }()
	a, err := postgres.New(db, postgres.Config{})
	require.NoError(t, err)
	_, err = a.Assign(t.Context(), request)
	require.NoError(t, err)
}

// silentHost returns the host and port of a server that accepts connections, and never answers.
func silentHost(t *testing.T) string {
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = silent.Close() })
	return silent.Addr().String()
}

func TestCommandPassesASilentHost(t *testing.T) {
	t.Parallel()
	db := withTable(t, pgtest.Any(t)).With(func(u *url.URL) { u.Host = silentHost(t) + "," + u.Host })
	assert.Len(t, clitest.ParseIDs(t, clitest.OnStore(t, db.DSN()).OK("next -n 3")), 3)
}

func TestManualSeveralHosts(t *testing.T) {
	t.Parallel()
	keywords := asKeywords(t, withTable(t, pgtest.Any(t)), silentHost(t))
	dsn := strings.Replace(doctest.Snippet(t, page, "connect_timeout"), "host=db1,db2 dbname=ids", keywords, 1)
	require.Contains(t, dsn, keywords)
	for _, driver := range drivers {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			db, err := sql.Open(driver, dsn)
			require.NoError(t, err)
			defer func() { _ = db.Close() }()
			a, err := postgres.New(db, postgres.Config{})
			require.NoError(t, err)
			_, err = a.Assign(t.Context(), request)
			assert.NoError(t, err)
		})
	}
}
