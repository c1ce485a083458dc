package address

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain keeps the driver away from the settings and the passwords of whoever runs the tests.
func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "PG") {
			_ = os.Unsetenv(name)
		}
	}
	for _, name := range []string{"HOME", "APPDATA"} {
		_ = os.Setenv(name, filepath.Join(os.DevNull, "home"))
	}
	m.Run()
}

// describe tells where a database's address leads, as "user password host database TLS".
func describe(t testing.TB, text string) string {
	t.Helper()
	a, err := Parse(text)
	require.NoError(t, err, text)
	if c, ok := a.db.Connector.(mysqlConnector); ok {
		mode := "verify-host"
		switch tls := c.cfg.TLS; {
		case tls == nil:
			mode = "plain"
		case c.cfg.AllowFallbackToPlaintext:
			mode = "preferred"
		case tls.VerifyConnection != nil:
			mode = "verify-ca"
		case tls.InsecureSkipVerify:
			mode = "required"
		}
		return strings.Join([]string{c.cfg.User, c.cfg.Passwd, c.cfg.Addr, c.cfg.DBName, mode}, " ")
	}
	cfg, mode := a.db.Connector.(postgresConnector).cfg, "verify-host"
	switch tls := cfg.TLSConfig; {
	case mayFallBack(waysByHost(cfg)[0]):
		mode = "preferred"
	case tls == nil:
		mode = "plain"
	case tls.VerifyPeerCertificate != nil:
		mode = "verify-ca"
	case tls.InsecureSkipVerify:
		mode = "required"
	}
	return fmt.Sprintf("%s %s %s:%d %s %s", cfg.User, cfg.Password, cfg.Host, cfg.Port, cfg.Database, mode)
}

// asSaved returns text as env files and editors leave it.
func asSaved(text string) []string {
	return []string{text, " " + text + "\r\n", `"` + text + `"`, "\ufeff'" + text + "'\n\n"}
}

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return filepath.ToSlash(path)
}

func TestFields(t *testing.T) {
	settings, err := os.UserConfigDir()
	require.NoError(t, err)
	for text, want := range map[string]Address{
		"MySQL://db/ids?x-table=A&tls=true&X-Lease-Table=B&x-lease-ttl=90s&x-allow-unsafe-flush=TRUE": {
			Kind: MySQL, Table: "A", LeaseTable: "B", TTL: 90 * time.Second, AllowUnsafeFlush: true,
		},
		"kubernetes://shop/orders?x-kube-server=http://127.0.0.1:8001": {Kind: Kubernetes, Namespace: "shop", Name: "orders", Server: "http://127.0.0.1:8001"},

		"app:p?x-a=b@tcp(db)/ids?x-table=a":     {Kind: MySQL, Table: "a"},
		"file:/pw@tcp(db)/ids":                  {Kind: MySQL},
		"postgresql://db/ids?x-table=%22A%22.b": {Kind: PostgreSQL, LeaseTable: `"A".b`},
		"host=db dbname=ids x-lease-ttl=5m":     {Kind: PostgreSQL, TTL: 5 * time.Minute},
		"kubernetes://":                         {Kind: Kubernetes},
		"kubernetes://shop/":                    {Kind: Kubernetes, Namespace: "shop"},
		"kubernetes:///orders":                  {Kind: Kubernetes, Name: "orders"},
		"file:ids?x-lease-ttl=1m":               {Kind: Files, Dir: "ids", TTL: time.Minute},
		"FILE:/var/100%#1/a@/b":                 {Kind: Files, Dir: "/var/100%#1/a@/b"},
		`file:\\server\c$\ids`:                  {Kind: Files, Dir: `\\server\c$\ids`},
		"file:///var/my%20ids/%24HOME":          {Kind: Files, Dir: "/var/my ids/$HOME"},
		"Local":                                 {Kind: Files, Dir: filepath.Join(settings, "uidgen"), Local: true},
	} {
		for _, saved := range asSaved(text) {
			got, err := Parse(saved)
			require.NoError(t, err, saved)
			got.db = nil
			assert.Equal(t, want, got, saved)
		}
	}
}

func TestDatabases(t *testing.T) {
	for text, want := range map[string]string{
		"mysql://app:pw@db/ids":                            "app pw db:3306 ids preferred",
		"mariadb://app:p%40s%2F%3F%23%25+@db:1/my%20ids":   "app p@s/?#%+ db:1 my ids preferred",
		"mysql://app@srv:p@ss@db/ids/":                     "app@srv p@ss db:3306 ids preferred",
		"mysql://app@[::1]/ids?timeout=5s&autocommit=1":    "app  [::1]:3306 ids preferred",
		"mysql://app:pw@tcp(db:1)/ids?loc=Asia/Shanghai":   "app pw db:1 ids preferred",
		"mysql://app:pw@localhost/ids?socket=/run/my.sock": "app pw /run/my.sock ids plain",
		"mysql://app@/ids?socket=%2Frun%2Fmy.sock":         "app  /run/my.sock ids plain",
		"mysql://app@unix(/run/my.sock)/ids":               "app  /run/my.sock ids plain",
		"app:p@s/s?#% )/@tcp(db)/ids?time_zone='+00:00'":   "app p@s/s?#% )/ db:3306 ids preferred",
		"app:x host=db@tcp(db)/ids":                        "app x host=db db:3306 ids preferred",
		"app://pw@tcp(db)/ids":                             "app //pw db:3306 ids preferred",
		"root@/ids":                                        "root  127.0.0.1:3306 ids preferred",

		"Postgres://app:p%40s%2F+@db/my%20ids":                      "app p@s/+ db:5432 my ids preferred",
		"postgres://app@srv:p^#@s@db:1,db2:2/ids":                   "app@srv p^#@s db:1 ids preferred",
		"postgres://db/ids?user=app&password=a+b=&TimeZone=UTC":     "app a+b= db:5432 ids preferred",
		"postgres://app@/ids?host=/run/postgresql":                  "app  /run/postgresql:5432 ids plain",
		"postgres://app@%2Frun%2Fpostgresql/ids":                    "app  /run/postgresql:5432 ids plain",
		"sslmode=disable  host = ::1\tdbname=ids user=a password=b": "a b ::1:5432 ids plain",
		`host=db dbname=ids user=app password='a \' b'`:             "app a ' b db:5432 ids preferred",
		`password=a@tcp(b)/c host=db dbname=ids user=app`:           "app a@tcp(b)/c db:5432 ids preferred",
		`host=db dbname=ids user=app password=mysql://a:b@c;"`:      `app mysql://a:b@c;" db:5432 ids preferred`,
	} {
		for _, saved := range asSaved(text) {
			assert.Equal(t, want, describe(t, saved), saved)
		}
	}
}

func TestRefusals(t *testing.T) {
	const my, pg = "mysql://app:hunter2@db/ids?", "postgres://app:hunter2@db/ids?"
	for text, cause := range map[string]string{
		"":                                "is blank, as a missing secret leaves it; want " + Forms,
		` "" `:                            "is blank",
		my + "\n" + my:                    "several lines",
		my + strings.Repeat("a", 1<<16):   "64 KiB",
		"/ids":                            "file:PATH or local",
		"locale":                          "file:PATH or local",
		"redis://app:hunter2@db/0":        "unknown scheme redis://",
		"jdbc:mysql://db?pwd=hunter2":     "begins with jdbc:",
		"UIDGEN_STORE=" + pg:              "is malformed",
		"Host=db;Password=hunter2":        "no semicolons",
		"app:hunter2/x@tcp(db)":           "is malformed",
		"app:a@/hunter2@tcp(db)":          "is malformed",
		"app:hunter2@udp(db)/ids":         "is malformed",
		"mysql://app:hunter2":             "malformed host, port or database",
		"mysql://:@/":                     "names no host",
		"mysql://app:12/hunter2@db/ids":   "'/' in its user or password; percent-encode it, as %2F",
		"mysql://app:12?hunter2@db/ids":   "%3F",
		"mysql://app:12#hunter2@db/ids":   "%23",
		"mysql://app:hunter2^@db/ids":     "'^' in its user or password; percent-encode it, as %5E",
		"mysql://app:hunter2 a@db/ids":    "%20",
		"mysql://app:hunter2%@db/ids":     "%25",
		"mysql://db/ids?pwd=hunter2":      "option pwd, which the MySQL driver lacks",
		"mysql://db/ids?user=app":         "want mysql://user:password@",
		"mysql://db/ids&password=hunter2": "put ? before the first option",

		my + "x-tabel=a":                "x-tabel, which is unknown; uidgen's options for MySQL are: x-table,",
		my + "x-table=a&x-table=b":      "twice",
		my + "x-table=":                 "blank",
		my + "x-table=$TABLE":           "unexpanded",
		my + "x-lease-ttl=60":           "like 30s",
		my + "x-lease-ttl=0s":           "like 30s",
		my + "x-allow-unsafe-flush=yes": "true or false",
		my + "useUnicode=true":          "option useUnicode",
		my + "timeout=5":                "option timeout; a switch is true or false, and a time has a unit",
		my + "strict=1":                 "option strict",
		my + "sslpassword=hunter2":      "option sslpassword",
		my + "a_b=1;password=hunter2":   "& between options",
		my + "tls=true#a":               "%23",

		pg + "x-table=a&x-lease-table=b":           "only a table of leases",
		pg + "hostaddr=10.0.0.1":                   "give the IP address as host",
		pg + "sslpassword=hunter2&sslmode=on":      "driver refuses the address: failed to configure TLS (sslmode is invalid)",
		"postgres://app:12/hunter2@db/ids":         "%2F",
		"postgres://db/ids?password=a@hunter2":     "%40",
		"postgres://db/ids?password=a&hunter2":     "%26",
		"postgres://db/ids?password=a&hunter2=b":   "may be part of the password",
		"postgres://db/ids?password=a&x-hunter2=b": "an option after the password",
		"postgres://db/ids?password=hunter2%":      "%25",
		"postgres://app:hunter2%zz@db/ids":         "in password",
		"postgres://app:hunter2 x@db/ids":          "%20",
		"postgres://app:hunter2/ids":               "invalid port",

		"host=db password=my hunter2 dbname=ids":         "single quotes",
		"host=db dbname=ids password=my hunter2=x":       "single quotes",
		"host=db password='hunter2":                      "single quotes",
		"host=db user= password=hunter2":                 "single quotes",
		"host=db dbname=a password= sslmode=verify-full": "single quotes",
		"host=db user='app password=hunter2'":            "a secret inside another part",
		"dbname=postgres://app:hunter2@db/ids":           "is malformed",

		"kubernetes://app:hunter2@host/ids":                  "NAMESPACE/NAME",
		"kubernetes://a?x-kube-server=http://app:hunter2@db": "no credentials",
		"kubernetes://a/b/c":                                 "NAMESPACE/NAME",
		"kubernetes://a/b?token=hunter2":                     "option token, which is unknown",

		"file:":               "no folder",
		"file://ids":          "three slashes",
		"file: /ids":          "a space",
		"file:/ids?x-table=a": "are: x-lease-ttl",
		"file:~/ids":          "not expanded",
		"file:$HOME/ids":      "not expanded",
		"file:///a/${APP}":    "not expanded",
		"file:/a/$(POD)":      "not expanded",
		`file:%APPDATA%\ids`:  "not expanded",
	} {
		_, err := Parse(text)
		if assert.ErrorContains(t, err, cause, text) {
			assert.NotContains(t, err.Error(), "hunter2")
			assert.Equal(t, err.Error(), HidePasswords(err.Error()), "the command would garble the message")
		}
	}
}

func TestTheEnvironmentCannotChooseTheStore(t *testing.T) {
	t.Setenv("PGHOST", "shop")
	t.Setenv("PGDATABASE", "orders")
	t.Setenv("PGUSER", "app")
	t.Setenv("PGPASSWORD", "pw")
	t.Setenv("PGOPTIONS", "-c search_path=tenant")
	t.Setenv("PGSERVICEFILE", write(t, "[ids]\nhost=db\ndbname=ids\nsearch_path=own\n"))
	for text, cause := range map[string]string{
		"postgres://:@/": "no host", "postgres://": "no host", "postgres://app:pw@:5432/ids": "no host", "postgres://db,/ids": "no host",
		"dbname=ids": "no host", "postgres://db/": "no database", "host=db": "no database", "host=db dbname=": "blank",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, cause, text)
	}
	assert.Equal(t, "app pw db:5432 ids preferred", describe(t, "postgres://db/ids"))
	assert.Equal(t, "app pw db:5432 ids preferred", describe(t, "service=ids"))

	t.Setenv("PGSERVICE", "ids")
	for text, want := range map[string]map[string]string{
		"postgres://db/ids":                  {},
		"postgres://db/ids?options=-c%20a=b": {"options": "-c a=b"},
		"service=ids":                        {"search_path": "own"},
	} {
		a, err := Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, a.db.Connector.(postgresConnector).cfg.RuntimeParams, text)
	}
}
