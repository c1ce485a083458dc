package kubestore

// Checking the settings, and finding the pod's own cluster.

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/uidgen/uidgen/internal/safelog"
)

// Config says where the Leases are. Package kubernetes documents the first five fields.
type Config struct {
	Name, Namespace, Server string
	Client                  *http.Client
	Logger                  *slog.Logger

	// AccountDir holds the files namespace, token and ca.crt of the pod's service account.
	// The default is where Kubernetes mounts them.
	AccountDir string
}

// New checks cfg, and fills it in from the pod. It does not call the API server.
func New(cfg Config) (*Store, error) {
	cfg.Name, cfg.AccountDir = cmp.Or(cfg.Name, DefaultName), cmp.Or(cfg.AccountDir, "/var/run/secrets/kubernetes.io/serviceaccount")
	if err := cfg.fillFromPod(); err != nil {
		return nil, err
	}
	server, err := parseServer(cfg.Server)
	if err := errors.Join(checkName("Name", cfg.Name), checkName("Namespace", cfg.Namespace), err); err != nil {
		return nil, err
	}
	client := http.Client{Transport: anonymous}
	if cfg.Client != nil {
		client = *cfg.Client
	}
	// A redirect could take the credentials elsewhere, or turn a write into a GET that succeeds.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Store{space: space(cfg.Name), api: &api{
		client:    &client,
		leases:    server.JoinPath("apis/coordination.k8s.io/v1/namespaces", cfg.Namespace, "leases"),
		namespace: cfg.Namespace,
		log:       safelog.ForStore(cfg.Logger),
	}}, nil
}

// DefaultName names the ID space of a Config that has no Name.
const DefaultName = "uidgen"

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
			cfg.Client = &http.Client{Transport: pod}
			_, err = pod.transport()
		}
	}
	return err
}
