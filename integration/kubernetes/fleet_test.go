package kubernetes_test

import (
	"strings"
	"testing"
	"time"

	"github.com/uidgen/uidgen/assigner/kubernetes"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/internal/store/kubestore"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/worker/lease"
)

const fleetTTL = time.Second // no Lease expires sooner

func TestFleet(t *testing.T) {
	testsize.LongOnly(t)
	fleet.Run(t, fleet.Store{Name: "kubernetes", TTL: fleetTTL, Setup: func(t *testing.T) (string, fleet.Faults) {
		s := kubetest.Shared(t)
		p, etcd, namespace := fleet.NewProxy(t, s.Addr), s.Etcd[0], s.Namespace(t)
		return strings.Join([]string{p.Addr(), namespace, s.AdminToken, s.CAFile}, "\n"), fleet.Faults{
			Records: newStore(t, kubernetes.Config{Server: s.URL(), Client: s.Client(t, s.AdminToken), Namespace: namespace}),
			Copy:    func() func() { return s.Etcd.CopyKeys(t, "/registry/leases/"+namespace+"/") },
			Outages: append(fleet.Outages(p),
				fleet.Outage{Begin: func() { s.Freeze(t) }, End: func() { s.Thaw(t) }},
				fleet.Outage{Begin: s.Kill, End: func() { s.Restart(t) }},
				fleet.Outage{Begin: etcd.Kill, End: func() { etcd.Restart(t) }},
			),
		}
	}})
}

func openFleetStore(target string) (lease.Store, error) {
	fields := strings.Split(target, "\n")
	addr, namespace, token, caFile := fields[0], fields[1], fields[2], fields[3]
	client, err := kubetest.NewClient(caFile, token)
	if err != nil {
		return nil, err
	}
	return kubestore.New(kubestore.Config{Server: "https://" + addr, Client: client, Namespace: namespace})
}
