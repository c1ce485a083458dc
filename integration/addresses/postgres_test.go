package addresses

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/testserver"
)

// rules say how the members of each group may connect.
const rules = `local all +plain scram-sha-256
host all +plain 127.0.0.1/32 scram-sha-256
hostssl all +secure 127.0.0.1/32 scram-sha-256
hostssl all +certified 127.0.0.1/32 scram-sha-256 clientcert=verify-ca
`

func postgresAccount(t *testing.T, server *pgtest.Local, group string) account {
	db := server.NewDB(t)
	require.NoError(t, uidgen.Init(t.Context(), db.DSN(), uidgen.Setup{}))
	a := account{scheme: "postgres", user: testserver.ScratchName(), host: server.Addr(), database: db.Text("SELECT current_database()")}
	db.Run(fmt.Sprintf("CREATE USER %s PASSWORD '%s' IN ROLE %s; GRANT ALL ON worker_node_lease TO %[1]s", a.user, password, group))
	a.rotate = func(password string) {
		db.Run(fmt.Sprintf("ALTER USER %s PASSWORD '%s'", a.user, password))
		db.Run(fmt.Sprintf("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '%s'", a.user))
	}
	a.reserved = func() int64 {
		return db.Int("SELECT max(reserved_until_ms) FROM worker_node_lease WHERE worker_id >= 0")
	}
	return a
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	c, server := newCertificates(t), pgtest.New(t)
	socketDir := server.Secure(t, c.ca.cert, c.server.cert, c.server.key, rules)
	server.Admin(t).Run("CREATE ROLE plain; CREATE ROLE secure; CREATE ROLE certified")
	plain, secure, certified := postgresAccount(t, server, "plain"), postgresAccount(t, server, "secure"), postgresAccount(t, server, "certified")
	ca, otherCA := "sslrootcert="+c.ca.cert, "sslrootcert="+c.otherCA.cert
	files := func(ca, cert, key string) string {
		return "sslmode=verify-full&sslrootcert=" + ca + "&sslcert=" + cert + "&sslkey=" + key
	}

	t.Run("a server that requires TLS", func(t *testing.T) {
		for _, options := range []string{"", "ssl=true&pgbouncer=true", "sslmode=require&channel_binding=require"} {
			issues(t, secure.address(password, options))
		}
		refused(t, secure.address(password, "sslmode=disable"), "no encryption")
	})

	t.Run("a verified server", func(t *testing.T) {
		issues(t, secure.address(password, ca+"&sslmode=verify-full"))
		for _, mode := range []string{"", "&sslmode=prefer", "&sslmode=allow", "&sslmode=require", "&sslmode=verify-full"} {
			refused(t, plain.address(password, otherCA+mode), "unknown authority.*sslrootcert")
		}
		misnamed := secure
		misnamed.host = strings.Replace(secure.host, "127.0.0.1", "localhost", 1)
		refused(t, misnamed.address(password, ca+"&sslmode=verify-full&ssl=true"), "match localhost")
		issues(t, misnamed.address(password, ca+"&sslmode=verify-ca"))
	})

	t.Run("a client certificate", func(t *testing.T) {
		issues(t, certified.address(password, files(c.ca.cert, c.client.cert, c.client.key)))
		refused(t, certified.address(password, ca), "client certificate")
		refused(t, certified.address(password, files(c.ca.cert, c.stranger.cert, c.stranger.key)), "client certificate")
		certificatesAreReadAgain(t, c, certified, files)
	})

	t.Run("a socket", func(t *testing.T) {
		_, port, _ := net.SplitHostPort(server.Addr())
		local := plain
		local.host = ""
		issues(t, local.address(password, "host="+socketDir+"&port="+port))
		issues(t, fmt.Sprintf("host=%s port=%s user=%s dbname=%s x-password-file=%s", socketDir, port, plain.user, plain.database, write(t, password)))
	})

	t.Run("mistakes", func(t *testing.T) {
		refused(t, plain.address(newPassword, ""), "check the user and the password")
		refused(t, plain.address(password, "connection_limit=1"), `(?s)"connection_limit".*remove`)
	})

	t.Run("PGOPTIONS cannot move the store", func(t *testing.T) {
		db := server.NewDB(t)
		db.Run("CREATE SCHEMA tenant")
		clitest.OnStore(t, db.DSN(), "PGOPTIONS=-c search_path=tenant").OK("init")
		assert.Equal(t, "public", db.Text("SELECT string_agg(schemaname, ' ') FROM pg_tables WHERE tablename = 'worker_node_lease'"))
	})

	t.Run("a pool of one's own", func(t *testing.T) { postgresTokens(t, postgresAccount(t, server, "secure"), c) })

	t.Run("rotation", func(t *testing.T) {
		rotation(t, ca, func(t *testing.T) account { return postgresAccount(t, server, "secure") })
	})

	t.Run("a server without TLS", func(t *testing.T) {
		server.Stop(syscall.SIGINT)
		server.Restart(t)
		issues(t, plain.address(password, ""))
		for _, options := range []string{"sslmode=require", ca, ca + "&sslmode=prefer"} {
			refused(t, plain.address(password, options), "refused TLS")
		}
	})
}
