package address

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// secretPlaces are the places of a secret, right and wrong.
var secretPlaces = []string{
	"mysql://app:%s@db/ids", "mysql://app:%s@tcp(db)/ids?timeout=5", "mysql://db/ids?password=%s", "mysql://db/ids?tls=true&sslpassword=%s",
	"app:%s@tcp(db)/ids", "app:%s@tcp(db)", "app:%s@unix(/run/my.sock)/ids?x-a=b", "app@tcp(db)/ids?password=%s",
	"postgres://app:%s@db/ids", "postgres://app:%s@db:port/ids", "postgres://db/ids?password=%s", "postgres://db/ids?sslpassword=%s&sslmode=on",
	"postgres://db/ids&password=%s", "postgres://db/ids?sslmode=disable?password=%s", "jdbc:postgresql://db/ids?user=app&password=%s",
	"host=db dbname=ids password=%s", "password='%s' host=db dbname=ids", "host=db dbname=ids user= password=%s", "Server=db;Pwd=%s;",
	"redis://app:%s@db/0", "kubernetes://app:%s@db/ids", "kubernetes://?token=%s", "file:ids?password=%s",
}

// quoteAll is a PostgreSQL server that refuses with all that it was told.
func quoteAll(conn net.Conn) {
	answerStartup(conn, func(params map[string]string) []pgproto3.BackendMessage {
		return []pgproto3.BackendMessage{&pgproto3.ErrorResponse{Severity: "FATAL", Code: "42704", Message: fmt.Sprint(params)}}
	})
}

// shown returns all that an error could come to show of an address. It dials nothing.
func shown(t *testing.T, text string) string {
	a, err := Parse(text)
	if err != nil {
		return err.Error()
	}
	all := fmt.Sprintf("%+v", a)
	if a.db == nil {
		return all
	}
	switch c := a.db.Connector.(type) {
	case mysqlConnector:
		c.cfg.Passwd = "" // the server quotes any of the rest
		return all + c.cfg.FormatDSN()
	case postgresConnector:
		c.cfg.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{"127.0.0.1"}, nil }
		c.cfg.DialFunc = func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() { quoteAll(server); _ = server.Close() }()
			return client, nil
		}
		_, err = c.Connect(t.Context())
		require.Error(t, err)
	}
	return all + err.Error()
}

// A password that goes on as a well-formed option of the driver's cannot be told from that option.
func hasRealOption(secret string) bool {
	return strings.Contains(secret, "=") && containsAny(secret, append([]string{"host", "port", "user", "name", "database", "ssl", "service", "x-", "_"}, usualSettings...)...)
}

// checkHidden puts a secret in a place, and looks for its marked parts in what errors can show.
func checkHidden(t *testing.T, place, before, between, after string) {
	const mark = "hunter2"
	secret := before + mark + between + mark + after
	// A secret that ends as a MySQL address does makes a whole one of a text that lacks that end.
	completes := (strings.HasSuffix(place, "%s") || strings.HasSuffix(place, "@tcp(db)")) && containsAny(secret, "@tcp", "@unix", ")/")
	if text := fmt.Sprintf(place, secret); !completes && !hasRealOption(secret) {
		require.NotContains(t, shown(t, text), mark, text)
	}
}

func TestNoErrorShowsASecret(t *testing.T) {
	const marks = "@/?#%&=:;'\"\\ ^(,["
	random := rand.New(rand.NewPCG(1, 2))
	punctuation := func() (s string) {
		for range random.IntN(3) {
			s += string(marks[random.IntN(len(marks))]) + []string{"", "", "a", "12"}[random.IntN(4)]
		}
		return s
	}
	for _, place := range secretPlaces {
		for range 300 {
			checkHidden(t, place, punctuation(), punctuation(), punctuation())
		}
	}
}

func FuzzNoErrorShowsASecret(f *testing.F) {
	for i := range secretPlaces {
		f.Add(uint8(i), "12/", "&", "=a@")
	}
	f.Fuzz(func(t *testing.T, place uint8, before, between, after string) {
		checkHidden(t, secretPlaces[int(place)%len(secretPlaces)], before, between, after)
	})
}

func FuzzAnEscapedPasswordArrivesWhole(f *testing.F) {
	f.Add("p@s/s?x-table=a&#%: +'\\")
	f.Add("@tcp(x)/")
	f.Fuzz(func(t *testing.T, password string) {
		if strings.ContainsAny(password, "\x00\r\n") || len(password) > 1000 {
			t.Skip()
		}
		login := url.UserPassword("app", password).String()
		for _, text := range []string{
			"mysql://" + login + "@db:1/ids", "app:" + password + "@tcp(db:1)/ids", "postgres://" + login + "@db:1/ids",
			"host=db port=1 dbname=ids user=app password='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(password) + "'",
		} {
			require.Equal(t, "app "+password+" db:1 ids preferred", describe(t, text))
		}
	})
}

func FuzzKeywordsAgreeWithTheDriver(f *testing.F) {
	f.Add(`password='a \' b' user = c\ d`)
	f.Add("user=a\vpassword=b\\")
	f.Fuzz(func(t *testing.T, more string) {
		text := "host=db dbname=ids " + more + " port=1"
		a, err := Parse(text)
		if err != nil || containsAny(more, "x-") {
			return
		}
		want, err := pgx.ParseConfig(text)
		require.NoError(t, err)
		got := a.db.Connector.(postgresConnector).cfg
		require.Equal(t, []string{want.User, want.Password, want.Host, want.Database}, []string{got.User, got.Password, got.Host, got.Database})
	})
}

func FuzzParse(f *testing.F) {
	for _, place := range secretPlaces {
		f.Add(place)
	}
	f.Add("file:///%")
	f.Fuzz(func(t *testing.T, text string) {
		if containsAny(text, "/dev", "/proc") { // an option could name a device
			t.Skip()
		}
		if a, err := Parse(text); err == nil {
			require.Equal(t, a.Kind == MySQL || a.Kind == PostgreSQL, a.db != nil)
			require.Equal(t, a.Kind == Files, a.Dir != "")
		}
	})
}

func TestHidePasswords(t *testing.T) {
	const layout = "29/21/13@2016-09-20T00:00:00+08:00 is not 41/10/12/1ms@2020-01-01T00:00:00Z"
	const hint = "dial tcp 127.0.0.1:1: refused; want user:password@tcp(host:3306)/database"
	for message, want := range map[string]string{
		"unexpected argument app:p@ss@tcp(db)/ids":    "unexpected argument app:***@tcp(db)/ids",
		"unexpected argument app:p ss@tcp(db)/ids":    "unexpected argument app:***@tcp(db)/ids",
		"open postgres://app:a/b@db: no such file":    "open postgres://app:***@db: no such file",
		"open postgres://app:a b@db: no such file":    "open postgres://app:***@db: no such file",
		`"postgres://db/ids?sslpassword=p&w" is bad`:  `"postgres://db/ids?sslpassword=***" is bad`,
		`argument host=db password = 'a \' b' port=1`: `argument host=db password = *** port=1`,
		`argument host=db password=a&"b\ c port=1`:    `argument host=db password=*** port=1`,
		`argument Server=db;Pwd=pw;`:                  `argument Server=db;Pwd=***`,
		layout:                                        layout,
		hint:                                          hint,
	} {
		assert.Equal(t, want, HidePasswords(message))
	}
}
