// Package kubernetes leases worker IDs from a Kubernetes cluster, for services that have
// no database. Each worker ID is one coordination.k8s.io Lease object.
//
// The easy way to use it is [github.com/uidgen/uidgen.Open], with the address
// "kubernetes://". Call [New] instead to use an HTTP client of your own, or to link no database driver.
//
// The pod's service account needs a Role with the verbs list, create and update on the resource
// leases. Generators whose IDs must differ need the same cluster, namespace and [Config.Name],
// or else ranges of worker IDs that do not overlap.
//
// Never delete the Leases or their namespace. A Lease records how much time its worker ID has
// used, even while nobody holds it, and without that record IDs can repeat. If Leases have been
// deleted, or etcd has been restored, run the command "uidgen recover".
//
// The package calls the API server with net/http, and does not depend on client-go.
package kubernetes

import (
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/uidgen/uidgen/internal/store/kubestore"
	"github.com/uidgen/uidgen/worker/lease"
)

// Config configures [New]. In a pod, the zero Config is ready to use.
type Config struct {
	// Name names the ID space: the generators whose IDs must not repeat each other's.
	// It has at most 63 lower-case letters, digits and hyphens. The default is "uidgen".
	Name string `json:"name" yaml:"name"`

	// Namespace holds the Leases. The default is the pod's own, so services in
	// different namespaces must set it to share an ID space.
	Namespace string `json:"namespace" yaml:"namespace"`

	// Server is the API server's URL. The default is the pod's own cluster.
	Server string `json:"server" yaml:"server"`

	// Client sends the requests, and supplies their credentials. Users of client-go can
	// pass the result of rest.HTTPClientFor. Redirects are never followed. After a call
	// times out, the Client's idle connections are closed, and the next call asks to close
	// its own, so that a silent HTTP/2 connection is left. Other requests are not cut.
	//
	// If both Client and Server are empty, the pod's service account is used. Its token
	// goes nowhere else: a Server without a Client gets no credentials, which suits
	// kubectl proxy.
	Client *http.Client `json:"-" yaml:"-"`

	// TTL is how long a silent holder keeps its worker ID. Time is reserved about as far
	// ahead, so it is also the longest outage of the API server that callers do not
	// notice. It is 1 ms to 24 h, and the default is 1 min. A Lease expires after a whole
	// number of seconds, rounded up.
	TTL time.Duration `json:"ttl" yaml:"ttl"`

	// Host and Port describe the holder to people who read the Lease. Each has at most 64
	// printable ASCII characters. In a pod, the default Host is the pod's name.
	Host string `json:"host" yaml:"host"`
	Port string `json:"port" yaml:"port"`

	// Logger gets a warning if this machine's clock is far from the API server's.
	// The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`
}

// New returns an assigner of the worker IDs that cfg describes. It checks cfg, and does not
// call the API server. Set the store up once, with [lease.Assigner.Init] or the command "uidgen init".
func New(cfg Config) (*lease.Assigner, error) {
	store, err := kubestore.New(kubestore.Config{
		Name: cfg.Name, Namespace: cfg.Namespace,
		Server: cfg.Server, Client: cfg.Client, Logger: cfg.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("kubernetes: %w", err)
	}
	return lease.New(store, lease.Config{TTL: cfg.TTL, Host: cfg.Host, Port: cfg.Port, Logger: cfg.Logger})
}
