package addresses

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/testserver"
)

func withTLS(c *mysql.Config) { c.TLSConfig = "skip-verify" }

// mysqlAccount makes a user that must connect with needs: NONE, SSL or X509.
func mysqlAccount(t *testing.T, server *mysqltest.Local, needs string) account {
	db := server.NewDB(t)
	require.NoError(t, uidgen.Init(t.Context(), db.URL(), uidgen.Setup{}))
	a := account{scheme: "mysql", user: testserver.ScratchName(), host: server.Addr()}
	require.NoError(t, db.QueryRowContext(t.Context(), "SELECT DATABASE()").Scan(&a.database))
	db.Run(fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s' REQUIRE %s; GRANT ALL ON %s.* TO %[1]s", a.user, password, needs, a.database))
	a.rotate = func(password string) {
		db.Run(fmt.Sprintf("ALTER USER %s IDENTIFIED BY '%s'", a.user, password))
		var ids string
		require.NoError(t, db.QueryRowContext(t.Context(),
			"SELECT COALESCE(GROUP_CONCAT(ID), '') FROM information_schema.PROCESSLIST WHERE USER = ?", a.user).Scan(&ids))
		for id := range strings.SplitSeq(ids, ",") {
			_, _ = db.ExecContext(t.Context(), "KILL "+id) // it may have ended
		}
	}
	a.reserved = func() int64 {
		return db.Int("SELECT MAX(RESERVED_UNTIL_MS) FROM WORKER_NODE_LEASE WHERE WORKER_ID >= 0")
	}
	return a
}

func TestMySQL(t *testing.T) {
	t.Parallel()
	c := newCertificates(t)
	serverTLS := []string{"--ssl-ca=" + c.ca.cert, "--ssl-cert=" + c.server.cert, "--ssl-key=" + c.server.key}
	server := mysqltest.NewWith(t, serverTLS...)
	plain, secure, certified := mysqlAccount(t, server, "NONE"), mysqlAccount(t, server, "SSL"), mysqlAccount(t, server, "X509")
	ca, otherCA := "x-tls-ca="+c.ca.cert, "x-tls-ca="+c.otherCA.cert
	files := func(ca, cert, key string) string {
		return "tls=custom&x-tls-ca=" + ca + "&x-tls-cert=" + cert + "&x-tls-key=" + key
	}

	t.Run("a server that requires TLS", func(t *testing.T) {
		admin := server.NewDB(t).With(withTLS)
		admin.Run("SET GLOBAL require_secure_transport = ON")
		defer admin.Run("SET GLOBAL require_secure_transport = OFF")
		for _, options := range []string{"", "ssl-mode=REQUIRED", "sslmode=require", "useSSL=true", "tls=skip-verify"} {
			issues(t, plain.address(password, options))
		}
		refused(t, plain.address(password, "tls=false"), "requires TLS|Access denied") // MariaDB 10 gives no cause
	})

	t.Run("a verified server", func(t *testing.T) {
		issues(t, secure.address(password, ca))
		refused(t, secure.address(password, "tls=true"), "unknown authority.*x-tls-ca")
		for _, mode := range []string{"", "&tls=preferred", "&ssl-mode=REQUIRED", "&ssl-mode=VERIFY_CA"} {
			refused(t, plain.address(password, otherCA+mode), "unknown authority")
		}
		misnamed := secure
		misnamed.host = strings.Replace(secure.host, "127.0.0.1", "localhost", 1)
		refused(t, misnamed.address(password, ca), "localhost.*VERIFY_CA")
		issues(t, misnamed.address(password, ca+"&ssl-mode=VERIFY_CA"))
	})

	t.Run("a client certificate", func(t *testing.T) {
		issues(t, certified.address(password, files(c.ca.cert, c.client.cert, c.client.key)))
		refused(t, certified.address(password, ca), "Access denied")
		refused(t, certified.address(password, files(c.ca.cert, c.stranger.cert, c.stranger.key)), "Access denied|refuses the certificate in x-tls-cert")
		certificatesAreReadAgain(t, c, certified, files)
	})

	t.Run("a socket", func(t *testing.T) {
		var socket string
		require.NoError(t, server.NewDB(t).QueryRowContext(t.Context(), "SELECT @@socket").Scan(&socket))
		local := plain
		local.scheme, local.host = "mariadb", ""
		issues(t, local.address(password, "socket="+socket))
		issues(t, plain.user+"@unix("+socket+")/"+plain.database+"?x-password-file="+write(t, password+"\n"))
	})

	t.Run("mistakes", func(t *testing.T) {
		refused(t, plain.address(newPassword, ""), "Access denied")
		refused(t, plain.address(password, "connection_limit=1"), "connection_limit.*remove or mend")
	})

	t.Run("a pool of one's own", func(t *testing.T) { mysqlTokens(t, mysqlAccount(t, server, "SSL"), c) })

	t.Run("rotation", func(t *testing.T) {
		rotation(t, ca, func(t *testing.T) account { return mysqlAccount(t, server, "SSL") })
	})

	t.Run("a server whose TLS Go does not accept", func(t *testing.T) {
		server.Kill()
		server.Restart(t, append(serverTLS, "--tls-version=TLSv1.2", "--ssl-cipher=ECDHE-ECDSA-AES256-CCM")...)
		issues(t, plain.address(password, ""))
		refused(t, plain.address(password, "ssl-mode=REQUIRED"), "handshake failure")
	})

	t.Run("a server without TLS", func(t *testing.T) {
		server.Kill()
		if strings.Contains(server.Program, "mariadb") {
			server.Restart(t, "--skip-ssl")
		} else {
			server.Restart(t, "--tls-version=")
		}
		issues(t, plain.address(password, ""))
		for _, options := range []string{"tls=skip-verify", "ssl-mode=REQUIRED", "useSSL=true", ca, ca + "&tls=preferred"} {
			refused(t, plain.address(password, options), "does not support TLS")
		}
	})
}
