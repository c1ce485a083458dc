package addresses

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A pair is a certificate and its key, with their files.
type pair struct {
	cert, key string

	parsed *x509.Certificate
	signer *ecdsa.PrivateKey
}

// certificates are those of one server's tests. The server's names 127.0.0.1, and not localhost.
type certificates struct {
	ca, server, client pair
	otherCA, stranger  pair
}

func newCertificates(t *testing.T) (c certificates) {
	c.ca, c.otherCA = issue(t, "ca", nil), issue(t, "another ca", nil)
	c.server, c.client, c.stranger = issue(t, "server", &c.ca), issue(t, "client", &c.ca), issue(t, "client", &c.otherCA)
	return c
}

// issue makes a certificate that ca signs, or a CA if that is nil.
func issue(t *testing.T, name string, ca *pair) (p pair) {
	var err error
	p.signer, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	p.parsed = &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		BasicConstraintsValid: true, IsCA: ca == nil,
	}
	if ca == nil {
		ca = &p
	}
	cert, err := x509.CreateCertificate(rand.Reader, p.parsed, ca.parsed, p.signer.Public(), ca.signer)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(p.signer)
	require.NoError(t, err)
	p.cert = write(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	p.key = write(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return p
}
