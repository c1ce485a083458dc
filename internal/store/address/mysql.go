package address

import (
	_ "time/tzdata" // for the option loc, in an image that has no zoneinfo

	"cmp"
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/uidgen/uidgen/internal/mysqlconn"
)

const wantMySQL = "want mysql://user:password@host:3306/database"

// readMySQLURL reads what follows mysql://. The host may be in the driver's form, as migration
// tools have it.
func (a *Address) readMySQLURL(rest string) error {
	login, rest, err := cutLogin(rest)
	if err != nil {
		return err
	}
	user, err := parseLogin(login)
	if err != nil {
		return err
	}
	if strings.Contains(rest, "#") {
		return errors.New("the address has a # after its host; remove it, or percent-encode it, as %23")
	}
	where, query, _ := strings.Cut(rest, "?")
	a.Kind = MySQL
	opts, err := a.readQuery(user.Username()+" "+where, query)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(where, "tcp(") && !strings.HasPrefix(where, "unix(") {
		u, err := url.Parse("mysql://" + where)
		if err != nil {
			return errors.New("the address has a malformed host, port or database; " + wantMySQL)
		} else if u.Hostname() == "" && opts.get("socket") == "" {
			return errors.New("the address names no host; " + wantMySQL + ", or the option socket")
		}
		where = "tcp(" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")) + ")/" + url.PathEscape(strings.Trim(u.Path, "/"))
	}
	return a.configureMySQL(user, where, opts)
}

// parseLogin decodes a URL's user and password, or names the character that stops it.
func parseLogin(login string) (*url.Userinfo, error) {
	parse := func(login string) (*url.URL, error) { return url.Parse("//" + login + "@host") }
	for _, c := range login {
		if u, err := parse(string(c)); c != '%' && (err != nil || u.User == nil) {
			return nil, errUnescaped(c)
		}
	}
	u, err := parse(login)
	if err != nil {
		return nil, errUnescaped('%')
	}
	return u.User, nil
}

// readMySQLDSN reads the driver's own form, user:password@tcp(host:3306)/database, whose password
// is not escaped. The options are cut off first, since the driver would split at a / in a path.
func (a *Address) readMySQLDSN(text string) error {
	slash := max(strings.LastIndex(text, ")/"), strings.LastIndex(text, "@/"), strings.LastIndex(text, "@tcp/"), strings.LastIndex(text, "@unix/"))
	if slash < 0 || containsAny(text[slash+1:], "@tcp", "@unix") { // the slash is the password's
		return errMalformed
	}
	at := strings.LastIndex(text[:slash+1], "@")
	user, password, _ := strings.Cut(text[:max(at, 0)], ":")
	where, query, _ := strings.Cut(text[at+1:], "?")
	a.Kind = MySQL
	opts, err := a.readQuery(user+" "+where, query)
	if err != nil {
		return err
	}
	return a.configureMySQL(url.UserPassword(user, password), where, opts)
}

// configureMySQL takes where as the driver does: tcp(host:3306)/database.
func (a *Address) configureMySQL(user *url.Userinfo, where string, opts options) error {
	query, err := driverQuery(opts)
	if err != nil {
		return err
	}
	cfg, err := mysql.ParseDSN("@" + where + "?" + query)
	if err != nil || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, cfg.Net) {
		return errMalformed
	}
	if socket := opts.get("socket"); socket != "" {
		cfg.Net, cfg.Addr = "unix", socket
	}
	password, _ := user.Password()
	filed, err := readPassword(opts, password != "")
	if err != nil {
		return err
	}
	cfg.User, cfg.Passwd = user.Username(), cmp.Or(filed, password)
	cfg.Logger = new(mysql.NopLogger) // its faults reach us as errors
	a.db = &database{Connector: mysqlConnector{cfg}, place: []string{"mysql", cfg.Addr, cfg.DBName, a.Table, a.LeaseTable}}
	return configureTLS(cfg, opts)
}

// driverQuery returns the options that are the driver's or the server's. The driver sends any that
// it does not know to the server, as SQL.
func driverQuery(opts options) (string, error) {
	var pairs []string
	for _, o := range opts {
		if isSecret(o.name) || strings.EqualFold(o.name, "user") {
			return "", fmt.Errorf("the address has %s, which the MySQL driver lacks; %s, or the option x-password-file", o, wantMySQL)
		}
		if isOwn(o.name) || o.name == "socket" || isAboutTLS(o.name) {
			continue
		}
		if o.name == "strict" { // the driver would panic
			return "", errors.New("the address has the option strict, which the driver no longer has; remove it")
		}
		pair := o.name + "=" + strings.ReplaceAll(o.raw, "/", "%2F")
		switch alone, err := mysql.ParseDSN("/?" + pair); {
		case err != nil:
			return "", fmt.Errorf("the MySQL driver refuses the value of %s; a switch is true or false, and a time has a unit, as in 5s", o)
		case len(alone.Params) > 0 && !strings.Contains(o.name, "_") && !strings.EqualFold(o.name, "autocommit"):
			return "", fmt.Errorf("the address has %s, which is neither go-sql-driver/mysql's nor a variable of the server; remove it", o)
		}
		pairs = append(pairs, pair)
	}
	return strings.Join(pairs, "&"), nil
}

// A mysqlConnector is the driver's, with the way out added to the errors that an address causes.
type mysqlConnector struct{ cfg *mysql.Config }

func (mysqlConnector) Driver() driver.Driver { return mysql.MySQLDriver{} }

func (c mysqlConnector) Connect(ctx context.Context) (driver.Conn, error) {
	connector, err := mysql.NewConnector(c.cfg)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	if err == nil {
		return conn, nil
	}
	refusal, _ := errors.AsType[*mysql.MySQLError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case unverified:
		err = fmt.Errorf("%w; give the server's CA as x-tls-ca, and add ssl-mode=VERIFY_CA if its certificate lacks the host's name", err)
	case errors.Is(err, mysql.ErrNoTLS):
		err = fmt.Errorf("%w; turn it on in the server, or take the options of TLS out of the address", err)
	case refusal == nil && c.cfg.TLS != nil && c.cfg.AllowFallbackToPlaintext && strings.Contains(err.Error(), "tls: "):
		// TLS is only preferred, and an old server offers none that Go accepts.
		plain := c.cfg.Clone()
		plain.TLS = nil
		return mysqlConnector{plain}.Connect(ctx)
	case mysqlconn.Broken(err) && c.refusesCertificate(ctx):
		err = errors.New("the server refuses the certificate in x-tls-cert; want one that its CA has signed, and that has not expired")
	case refusal == nil:
	case refusal.Number == 3159:
		err = fmt.Errorf("%w; the server requires TLS, so give the address tls=true, x-tls-ca or tls=skip-verify", err)
	case slices.Contains([]uint16{1064, 1193, 1229, 1231, 1232, 1238}, refusal.Number):
		err = fmt.Errorf("%w; the driver sets each option that it does not know as a variable of the session, so remove or mend that one in the address", err)
	}
	return nil, err
}

// refusesCertificate tells why a server has hung up. TLS 1.3 refuses a client's certificate only after the
// handshake, which the driver reports as it would an outage. Such a server answers if none is sent.
func (c mysqlConnector) refusesCertificate(ctx context.Context) bool {
	if c.cfg.TLS == nil || len(c.cfg.TLS.Certificates) == 0 {
		return false
	}
	bare := c.cfg.Clone()
	bare.TLS.Certificates = nil
	conn, err := mysqlConnector{bare}.Connect(ctx)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil || mysqlconn.Refused(err)
}
