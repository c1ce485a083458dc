package main

// The database, in each form that --dsn takes. No error here quotes the DSN, and
// none of a driver's that might: a malformed one has its password in any place.

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const maxDSNFile = 64 << 10

var (
	errMalformedDSN = errors.New("the DSN is malformed; want postgres://user:password@host:5432/database, host=HOST dbname=NAME, " +
		"mysql://user:password@host:3306/database or user:password@tcp(host:3306)/database")
	errUnencodedURL = errors.New("the DSN is malformed; in a URL, percent-encode the user, password and options: " +
		"%40 for @, %2F for /, %3F for ?, %23 for #, %25 for % and %20 for a space")
)

type dsnFlags struct {
	DSN     setting `placeholder:"DSN" help:"The database, as postgres://user:password@host:5432/database, 'host=HOST dbname=NAME', mysql://user:password@host:3306/database or user:password@tcp(host:3306)/database."`
	DSNFile setting `placeholder:"FILE" help:"A file that holds the DSN, such as a mounted secret."`
}

func (d dsnFlags) namesDB() bool { return d.DSN.set() || d.DSNFile.set() }

// blankDB returns the name of a flag that should name a database, but is blank.
func (d dsnFlags) blankDB() string {
	switch {
	case d.namesDB():
		return ""
	case d.DSN.blank():
		return "--dsn or UIDGEN_DSN"
	case d.DSNFile.blank():
		return "--dsn-file or UIDGEN_DSN_FILE"
	}
	return ""
}

// dsn returns the DSN from whichever flag has it. Its errors are usage errors.
func (d dsnFlags) dsn() (text dsn, err error) {
	switch {
	case d.DSN.set() && d.DSNFile.set():
		err = errors.New("give --dsn (UIDGEN_DSN) or --dsn-file (UIDGEN_DSN_FILE), not both")
	case d.DSN.set():
		text = newDSN(d.DSN.text)
	case d.DSNFile.set():
		text, err = readDSN(d.DSNFile.String())
	case d.blankDB() != "":
		err = fmt.Errorf("%s is set but blank, as a missing secret leaves it; give it the database", d.blankDB())
	default:
		err = errors.New("no database is named; give --dsn, UIDGEN_DSN or --dsn-file")
	}
	return text, asUsage(err)
}

func readDSN(path string) (dsn, error) {
	f, err := os.Open(path)
	if err != nil && strings.ContainsAny(path, "@=") { // it may be the DSN itself
		return "", fmt.Errorf("--dsn-file: %w; want the name of a file, and the DSN in it", errors.Unwrap(err))
	} else if err != nil {
		return "", fmt.Errorf("--dsn-file: %w", err)
	}
	defer func() { _ = f.Close() }()
	content, err := io.ReadAll(io.LimitReader(decoded(f), maxDSNFile+1))
	switch text := newDSN(string(content)); {
	case err != nil:
		return "", fmt.Errorf("--dsn-file: %w", err)
	case len(content) > maxDSNFile:
		return "", fmt.Errorf("--dsn-file: %s is larger than 64 KiB; want only the DSN in it", path)
	case text == "":
		return "", fmt.Errorf("--dsn-file: %s is blank, as a missing secret leaves it; want the DSN in it", path)
	case strings.ContainsAny(string(text), "\r\n"):
		return "", fmt.Errorf("--dsn-file: %s has several lines; want only the DSN in it", path)
	default:
		return text, nil
	}
}

// A dsn names a database: as a URL, in PostgreSQL's keyword form, or in the MySQL driver's.
type dsn string

// newDSN strips what an env file can leave around a DSN. The keyword form can end in a
// quote of its own, so it loses only the partner of one that it begins with.
func newDSN(text string) dsn {
	inner := strings.TrimSpace(text)
	if strings.IndexAny(inner, `"'`) == 0 {
		inner = strings.TrimSpace(strings.TrimSuffix(inner[1:], inner[:1]))
	}
	if dsn(inner).isKeywords() {
		return dsn(inner)
	}
	return dsn(unquote(text))
}

// cut returns a URL's scheme in lower case, and what follows the "://".
func (d dsn) cut() (scheme, rest string) {
	scheme, rest, found := strings.Cut(string(d), "://")
	if !found {
		return "", ""
	}
	return strings.ToLower(scheme), rest
}

func (d dsn) isPostgres() bool {
	scheme, _ := d.cut()
	return scheme == "postgres" || scheme == "postgresql" || d.isKeywords()
}

// open runs f on the database, and closes it.
func (d dsn) open(f func(*sql.DB) error) error {
	var connector driver.Connector
	var err error
	switch scheme, rest := d.cut(); {
	case d.isPostgres():
		connector, err = postgresConnector(d.parsePostgres())
	case scheme == "mysql":
		connector, err = mysqlConnector(parseMySQLURL(rest))
	default:
		connector, err = mysqlConnector(parseMySQL(string(d)))
	}
	if err != nil {
		return usageError{err}
	}
	db := sql.OpenDB(connector)
	defer func() { _ = db.Close() }()
	return f(db)
}

// unencoded reports whether a URL's password may run on into its host, its path or
// another option, which errors name.
func unencoded(rest string) bool {
	login, after, found := strings.Cut(rest, "@")
	return found && (strings.Contains(login, "/") || strings.Contains(after, "@")) || brokenOption.MatchString(rest)
}

var (
	brokenOption = regexp.MustCompile(`[?&]password=[^&]*&(.*&)?[^&=]+(&|$)`) // one with no value, after the password
	strictOption = regexp.MustCompile(`[?&]strict=[^/]*$`)
)

func mysqlConnector(cfg *mysql.Config, err error) (driver.Connector, error) {
	if err != nil {
		return nil, err
	}
	cfg.Logger = new(mysql.NopLogger) // its faults reach us as errors
	return mysql.NewConnector(cfg)
}

func parseMySQL(text string) (*mysql.Config, error) {
	if strictOption.MatchString(text) { // the driver would panic
		return nil, errors.New("the DSN has the option strict, which the driver no longer has; remove it")
	}
	cfg, err := mysql.ParseDSN(text)
	if err != nil || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, cfg.Net) {
		return nil, errMalformedDSN
	}
	return cfg, nil
}

// driverAddress is the driver's form of a host, which migration tools put in URLs.
var driverAddress = regexp.MustCompile(`@tcp\(([^)]*)\)/`)

func parseMySQLURL(rest string) (*mysql.Config, error) {
	u, err := url.Parse("mysql://" + driverAddress.ReplaceAllString(rest, "@$1/"))
	if unencoded(rest) || strings.Contains(rest, "#") || err != nil || u.User == nil && strings.Contains(rest, "@") {
		return nil, errUnencodedURL
	}
	// The driver would send an option that it does not know to the server, as SQL.
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errUnencodedURL
	}
	for name := range options {
		switch strings.ToLower(name) {
		case "user", "password":
			return nil, errors.New("the DSN has the user or password among its options; want mysql://user:password@host:3306/database")
		case "ssl", "ssl-mode", "sslmode", "usessl", "sslaccept":
			return nil, fmt.Errorf("the DSN has the option %s, which is another driver's; use tls=true, tls=skip-verify or tls=false", name)
		}
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	// That parser splits at the last slash, and decodes only some options.
	cfg, err := parseMySQL("tcp(" + address + ")" + cmp.Or(u.EscapedPath(), "/") + "?" + strings.ReplaceAll(u.RawQuery, "/", "%2F"))
	if err != nil {
		return nil, err
	}
	cfg.User = u.User.Username()
	cfg.Passwd, _ = u.User.Password()
	return cfg, nil
}
