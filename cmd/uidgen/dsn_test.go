package main

import (
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestMySQLURLs(t *testing.T) {
	for rest, want := range map[string]string{
		"app:pw@db/ids": "app:pw@tcp(db:3306)/ids",
		"app:p%40s%2Fs%3F%23%25+@db:3307/my%20ids":  "app:p@s/s?#%+@tcp(db:3307)/my%20ids",
		"app@[::1]/ids?tls=skip-verify&timeout=5s":  "app@tcp([::1]:3306)/ids?timeout=5s&tls=skip-verify",
		"app:pw@tcp(db:3307)/ids?loc=Asia/Shanghai": "app:pw@tcp(db:3307)/ids?loc=Asia%2FShanghai",
		"db": "tcp(db:3306)/",
	} {
		cfg, err := parseMySQLURL(rest)
		require.NoError(t, err, rest)
		assert.Equal(t, want, cfg.FormatDSN())
	}
}

func TestBadDSNsKeepTheirPasswords(t *testing.T) {
	for text, cause := range map[dsn]string{
		"app:hunter2/x@tcp(db)":                           "malformed",
		"jdbc:mysql://app:hunter2@db/ids":                 "malformed",
		"redis://app:hunter2@db/0":                        "malformed",
		"mysql://app:12/hunter2@db/ids":                   "percent-encode",
		"mysql://app:12?hunter2@db/ids":                   "percent-encode",
		"mysql://app:12#hunter2@db/ids":                   "percent-encode",
		"mysql://app:hunter2%@db/ids":                     "percent-encode",
		"mysql://db/ids?user=app&password=hunter2":        "among its options",
		"mysql://app:hunter2@db/ids?ssl-mode=REQUIRED":    "tls=true",
		"mysql://app:hunter2@db/ids?timeout=soon":         "malformed",
		"postgres://app:12/hunter2@db/ids":                "percent-encode",
		"postgres://db/ids?password=ab&hunter2":           "percent-encode",
		"app:hunter2@tcp(db)/ids?strict=true":             "option strict",
		"mysql://app:hunter2@db/ids?tls=true&strict=1":    "option strict",
		"postgres://app:x@hunter2@db/ids":                 "percent-encode",
		"postgres://app:hunter2%zz@db/ids":                "password",
		"postgres://app:hunter2 x@db/ids":                 "password",
		"postgres://app:hunter2@db:port/ids":              "invalid port",
		"postgresql://db/ids?password=hunter2&sslmode=on": "sslmode is invalid",
	} {
		err := text.open(func(*sql.DB) error { return nil })
		require.ErrorAs(t, err, new(usageError), text)
		assert.Contains(t, err.Error(), cause, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestPasswordsAreHiddenWhereNoDSNBelongs(t *testing.T) {
	const layout = "29/21/13@2016-09-20T00:00:00+08:00 is not 41/10/12/1ms@2020-01-01T00:00:00Z"
	for message, want := range map[string]string{
		"unexpected argument app:p@ss@tcp(db)/ids":    "unexpected argument app:***@tcp(db)/ids",
		"open postgres://app:a/b@db: no such file":    "open postgres://app:***@db: no such file",
		`"postgres://db/ids?password=pw&a=b"`:         `"postgres://db/ids?password=***&a=b"`,
		`argument host=db password = 'a \' b' port=1`: `argument host=db password = *** port=1`,
		`argument host=db password=a&"b\ c port=1`:    `argument host=db password=*** port=1`,
		errMalformedKeywords.Error():                  errMalformedKeywords.Error(),
		layout:                                        layout,
		errMalformedDSN.Error():                       errMalformedDSN.Error(),
	} {
		assert.Equal(t, want, hidePasswords(message))
	}
}

func TestDSNFile(t *testing.T) {
	const want = "postgres://app:hunter2@db/ids"
	read := func(content string) (dsn, error) {
		path := filepath.Join(t.TempDir(), "dsn")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return readDSN(path)
	}
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(want + "\r\n")
	require.NoError(t, err)
	for _, content := range []string{want, want + "\n", "\ufeff" + want + "\r\n\r\n", "\n '" + want + "' \n", powerShell} {
		got, err := read(content)
		require.NoError(t, err)
		assert.EqualValues(t, want, got, "%q", content)
	}
	for content, cause := range map[string]string{
		"": "is blank", " \n": "is blank", want + "\n" + want: "several lines", strings.Repeat("x", 1<<20): "64 KiB",
	} {
		_, err := read(content)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, err = readDSN(filepath.Join(t.TempDir(), "missing"))
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = readDSN("app:hunter2 x@tcp(db)/ids")
	require.ErrorContains(t, err, "want the name of a file")
	assert.NotContains(t, err.Error(), "hunter2")
}

func FuzzMySQLURLKeepsThePassword(f *testing.F) {
	f.Add("p@s/s?#%: +")
	f.Add("@tcp(x)/")
	f.Fuzz(func(t *testing.T, password string) {
		cfg, err := parseMySQLURL(url.UserPassword("app", password).String() + "@db/ids")
		require.NoError(t, err)
		require.Equal(t, []string{"app", password, "db:3306", "ids"}, []string{cfg.User, cfg.Passwd, cfg.Addr, cfg.DBName})

		// Unencoded, it is refused, or at least stays out of what errors name.
		if cfg, err := parseMySQLURL("app:" + password + "@db/ids"); err == nil {
			require.Equal(t, []string{"db:3306", "ids"}, []string{cfg.Addr, cfg.DBName})
		}
	})
}
