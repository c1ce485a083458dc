package kubestore

// Checking the settings, and finding the pod's own cluster.

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/worker/lease"
)

// Config says where the Leases are. Package kubernetes documents the first five fields.
type Config struct {
	Name, Namespace, Server string
	Client                  *http.Client
	Logger                  *slog.Logger

	// AccountDir holds the files namespace, token and ca.crt of the pod's service account.
	AccountDir string
}

// New checks cfg, and fills it in from the pod. It does not call the API server.
func New(cfg Config) (*Store, error) {
	if err := cfg.fillFromPod(); err != nil {
		return nil, err
	}
	server, err := parseServer(cfg.Server)
	if err := errors.Join(checkName("Name", cfg.Name), checkName("Namespace", cfg.Namespace), err); err != nil {
		return nil, err
	}
	client := http.Client{Transport: newTransport(nil)}
	if cfg.Client != nil {
		client = *cfg.Client
	}
	// A redirect could take the credentials elsewhere, or turn a write into a GET that succeeds.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Store{space: space(cfg.Name), api: &api{
		client:    &client,
		leases:    server.JoinPath("apis/coordination.k8s.io/v1/namespaces", cfg.Namespace, "leases"),
		namespace: cfg.Namespace,
		log:       storekit.NewLogger(cfg.Logger),
	}}, nil
}

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

func checkName(field, name string) error {
	if !dnsLabel.MatchString(name) {
		return fmt.Errorf("%s is %.80q; want at most 63 lower-case letters, digits and hyphens, with no hyphen at either end", field, name)
	}
	return nil
}

// parseServer does not quote its input in the error, since that may hold a password.
func parseServer(s string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(s))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "" {
		return nil, errors.New("the Server setting is malformed; want a URL like https://host:6443, with no user, password or query")
	}
	return u, nil
}

func (cfg *Config) fillFromPod() (err error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if (host == "" || port == "") && (cfg.Server == "" || cfg.Namespace == "") {
		return errors.New("this process is not in a pod, since KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set; " +
			"set both Server and Namespace, with a Client that has the credentials unless Server is that of kubectl proxy")
	}
	pod := account(cfg.AccountDir)
	if cfg.Namespace == "" {
		if cfg.Namespace, err = pod.read("namespace"); err != nil {
			return err
		}
	}
	if cfg.Server == "" {
		cfg.Server = "https://" + net.JoinHostPort(host, port)
		if cfg.Client == nil {
			cfg.Client, err = pod.client()
		}
	}
	return err
}

// An account is the folder of a pod's service account.
type account string

func (a account) read(file string) (string, error) {
	path := filepath.Join(string(a), file)
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("reading the pod's service account: %w; check that automountServiceAccountToken is not false", err)
	}
	text := strings.TrimSpace(string(data))
	if text == "" {
		return "", fmt.Errorf("reading the pod's service account: %s is empty", path)
	}
	return text, nil
}

func (a account) client() (*http.Client, error) {
	ca, err := a.read("ca.crt")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(ca)) {
		return nil, fmt.Errorf("reading the pod's service account: ca.crt in %s holds no certificate", a)
	}
	return &http.Client{Transport: tokenTransport{a, newTransport(roots)}}, nil
}

// newTransport returns a transport that uses no proxy. It speaks only HTTP/1.1, where a
// call that times out closes its connection, so the next can reach another API server.
func newTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
	}
}

// A tokenTransport reads the token for each request, since Kubernetes replaces it about hourly.
type tokenTransport struct {
	account account
	next    http.RoundTripper
}

func (t tokenTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	token, err := t.account.read("token")
	if err != nil {
		return nil, lease.Permanent(err) // the body is in memory, and needs no closing
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return t.next.RoundTrip(req)
}
