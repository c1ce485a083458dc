package address

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// writeCertificate returns the files of a certificate that signs itself, and the text of its key.
func writeCertificate(t *testing.T) (cert, key, keyText string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	certDER, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), public, private)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	keyText = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	return write(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))), write(t, keyText), keyText
}

func TestTLSIsNeverLessThanWasAsked(t *testing.T) {
	const my, pg = "mysql://app:pw@db/ids?", "postgres://app:pw@db/ids?"
	cert, key, keyText := writeCertificate(t)
	ca, client := "&x-tls-ca="+cert, "&x-tls-cert="+cert+"&x-tls-key="+key
	for text, want := range map[string]string{
		my + "tls=false":                "plain",
		my + "useSSL=false":             "plain",
		my + "ssl-mode=DISABLED":        "plain",
		my + "tls=preferred":            "preferred",
		my + "tls=skip-verify":          "required",
		my + "sslmode=require":          "required",
		my + "useSSL=true":              "required",
		my + "tls=TRUE":                 "verify-host",
		my + "sslMode=VERIFY_IDENTITY":  "verify-host",
		my + "sslmode=verify-full":      "verify-host",
		my + "ssl-mode=VERIFY_CA":       "verify-host",
		my + "ssl-mode=VERIFY_CA" + ca:  "verify-ca",
		my + "ssl-mode=REQUIRED" + ca:   "verify-ca",
		my + ca:                         "verify-host",
		my + client:                     "verify-host",
		my + "tls=preferred" + ca:       "verify-host",
		my + "tls=custom" + ca + client: "verify-host",
		my + "tls=skip-verify" + client: "required",

		my + "tls=custom&x-tls-insecure-skip-verify=true":      "required",
		my + "tls=custom&x-tls-insecure-skip-verify=true" + ca: "verify-ca",
		"app@unix(/run/my.sock)/ids?tls=skip-verify":           "required",
		"app@tcp(db)/ids?" + ca:                                "verify-host",

		pg + "ssl=true":                           "required",
		pg + "sslmode=verify-full&ssl=true":       "verify-host",
		pg + "sslrootcert=" + cert:                "verify-ca",
		pg + "sslmode=prefer&sslrootcert=" + cert: "verify-ca",
		pg + "sslmode=allow&sslrootcert=" + cert:  "verify-ca",
		pg + "sslcert=" + cert + "&sslkey=" + key: "required",
	} {
		assert.Regexp(t, " "+want+"$", describe(t, text), text)
	}
	for text, cause := range map[string]string{
		my + "tls=true&tls=false":                     "twice",
		my + "tls=true&ssl-mode=PREFERRED":            "disagrees",
		my + "tls=false" + ca:                         "turns TLS off",
		my + "tls=true&allowFallbackToPlaintext=true": "allowFallbackToPlaintext",
		my + "allowFallbackToPlaintext=true" + ca:     "allowFallbackToPlaintext",
		my + "tls=":                         "blank",
		my + "tls=ture":                     wantTLS,
		my + "ssl-mode=VERIFY":              wantTLS,
		my + "ssl_ca=" + cert:               wantTLS,
		my + "x-tls-ca=" + key:              "has no certificate",
		my + "x-tls-ca=" + cert + ".absent": "x-tls-ca: ",
		my + "x-tls-cert=" + cert:           "want both",
		pg + "sslMode=verify-full":          "want sslmode",
		pg + "sslmode=disable&ssl=true":     "disagree",
		pg + "sslmode=":                     "blank",
		pg + ca:                             "sslrootcert",

		pg + "sslkey=" + strings.ReplaceAll(keyText, "\n", "%0A"): "the name of its file",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, cause, text)
	}

	t.Setenv("PGSSLMODE", "verify-full")
	assert.Regexp(t, " verify-host$", describe(t, pg+"sslrootcert="+cert))
}

func TestAProgramsOwnTLSConfig(t *testing.T) {
	require.NoError(t, mysql.RegisterTLSConfig("own", &tls.Config{ServerName: "own.example"}))
	defer mysql.DeregisterTLSConfig("own")
	a, err := Parse("mysql://db/ids?tls=own")
	require.NoError(t, err)
	cfg := a.db.Connector.(mysqlConnector).cfg
	assert.Equal(t, "own", cfg.TLSConfig)
	assert.Nil(t, cfg.TLS, "the driver would prefer it to the name")
	assert.False(t, cfg.AllowFallbackToPlaintext)
}
