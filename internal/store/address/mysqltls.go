package address

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// A tlsMode is how much an address asks of a MySQL connection. Each includes those before it.
type tlsMode int

const (
	unstated tlsMode = iota
	disabled
	preferred
	required
	verifyCA
	verifyHost
)

// tlsModes has the spellings of the driver, golang-migrate, MySQL's own clients, libpq, JDBC,
// Prisma and Node.js, in lower case and without - and _.
var tlsModes = map[string]tlsMode{
	"tls=false": disabled, "tls=0": disabled, "tls=preferred": preferred, "tls=skipverify": required, "tls=true": verifyHost, "tls=1": verifyHost,
	"xtlsinsecureskipverify=true": required, "xtlsinsecureskipverify=false": verifyHost,
	"sslmode=disabled": disabled, "sslmode=preferred": preferred, "sslmode=required": required, "sslmode=verifyca": verifyCA, "sslmode=verifyidentity": verifyHost,
	"sslmode=disable": disabled, "sslmode=prefer": preferred, "sslmode=require": required, "sslmode=verifyfull": verifyHost,
	"usessl=false": disabled, "usessl=true": required,
	"sslaccept=acceptinvalidcerts": required, "sslaccept=strict": verifyHost,
	`ssl={"rejectunauthorized":true}`: verifyHost,
}

var withoutDashes = strings.NewReplacer("-", "", "_", "")

const wantTLS = "want tls=true, tls=skip-verify or tls=false, and files in x-tls-ca, x-tls-cert and x-tls-key"

func isAboutTLS(name string) bool { return containsAny(name, "ssl", "tls", "certificate") }

// readTLSMode returns the mode on which the options agree, and any name that tls gives instead.
func readTLSMode(opts options) (mode tlsMode, name string, err error) {
	for _, o := range opts {
		switch asked := tlsModes[withoutDashes.Replace(strings.ToLower(o.name+"="+o.value))]; {
		case !isAboutTLS(o.name), o.name == "x-tls-ca", o.name == "x-tls-cert", o.name == "x-tls-key":
		case asked == unstated && o.name == "tls":
			name = o.value
		case asked == unstated:
			return 0, "", fmt.Errorf("the address has %s, which is another driver's or has an unknown value; %s", o, wantTLS)
		case mode != unstated && mode != asked:
			return 0, "", fmt.Errorf("%s disagrees with an earlier one about TLS; keep one", o)
		default:
			mode = asked
		}
	}
	return mode, name, nil
}

// configureTLS sets cfg up for the most that the options ask.
func configureTLS(cfg *mysql.Config, opts options) error {
	mode, name, err := readTLSMode(opts)
	if err != nil {
		return err
	}
	ca, cert, key := opts.get("x-tls-ca"), opts.get("x-tls-cert"), opts.get("x-tls-key")
	hasFiles := ca+cert+key != ""
	switch {
	case mode == disabled && (hasFiles || name != ""):
		return errors.New("the address turns TLS off, and also has options for it; keep one or the other")
	case cfg.AllowFallbackToPlaintext && (mode > preferred || hasFiles || name != ""):
		return errors.New("the address asks for TLS, and also has allowFallbackToPlaintext; keep one or the other")
	case name != "" && !hasFiles && opts.get("x-tls-insecure-skip-verify") == "":
		// Beside our options the name means nothing, as in golang-migrate. Alone, it is the program's own.
		cfg.TLSConfig = name
		if _, err := mysql.NewConnector(cfg); err != nil || mode != unstated {
			return errors.New("the option tls must stand alone and name a config that the program has registered; otherwise, " + wantTLS)
		}
		return nil
	case mode == disabled, mode <= preferred && !hasFiles && cfg.Net == "unix":
		return nil
	case mode <= preferred && !hasFiles:
		cfg.TLS, cfg.AllowFallbackToPlaintext = &tls.Config{InsecureSkipVerify: true}, true
		return nil
	}

	host, _, _ := net.SplitHostPort(cfg.Addr)
	cfg.TLS = &tls.Config{ServerName: cmp.Or(host, "localhost"), InsecureSkipVerify: mode == required}
	if ca != "" {
		if cfg.TLS.RootCAs, err = readCA(ca); err != nil {
			return err
		}
		// Only a CA that the user names makes the host's name dispensable: a public one signs for anyone.
		if mode == required || mode == verifyCA {
			cfg.TLS.InsecureSkipVerify, cfg.TLS.VerifyConnection = true, signedBy(cfg.TLS.RootCAs)
		}
	}
	if cert+key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return fmt.Errorf("x-tls-cert and x-tls-key: %w; want both, as the names of PEM files, with the key not encrypted", withoutPath(err))
		}
		cfg.TLS.Certificates = []tls.Certificate{pair}
	}
	return nil
}

func readCA(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("x-tls-ca: %w; want the name of a PEM file", withoutPath(err))
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, errors.New("x-tls-ca: the file has no certificate; want one in PEM form")
	}
	return roots, nil
}

// signedBy checks who signed the server's certificate, and not which name it has.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(s tls.ConnectionState) error {
		verify := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range s.PeerCertificates[1:] {
			verify.Intermediates.AddCert(cert)
		}
		if _, err := s.PeerCertificates[0].Verify(verify); err != nil {
			return fmt.Errorf("the CA in x-tls-ca does not vouch for the server: %w", err)
		}
		return nil
	}
}
