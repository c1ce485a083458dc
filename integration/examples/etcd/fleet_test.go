package etcd_test

import (
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/uidgen/uidgen/examples/etcd"
	"github.com/uidgen/uidgen/integration/internal/etcdtest"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestFleet(t *testing.T) {
	testsize.LongOnly(t)
	c := etcdtest.Start(t, 3)
	fleet.Run(t, fleet.Store{Name: "etcd", Setup: func(t *testing.T) (string, fleet.Faults) {
		prefix := "/" + testserver.ScratchName() + "/"
		target := []string{prefix}
		var proxies []*fleet.Proxy
		for _, m := range c {
			p := fleet.NewProxy(t, m.Addr)
			target, proxies = append(target, p.Addr()), append(proxies, p)
		}
		outages := fleet.Outages(proxies...)
		outages[len(outages)-1].Answers = false // gRPC leaves a silent connection only with keepalives, after 10 s or more
		// The old leader returns only once another has been elected.
		var old *etcdtest.Member
		return strings.Join(target, ","), fleet.Faults{
			Records: etcd.Store{KV: open(t, c).KV, Prefix: prefix},
			Copy:    func() func() { return c.CopyKeys(t, prefix) },
			Outages: append(outages,
				fleet.Outage{Begin: func() { old = c.Leader(t); old.Kill() }, End: func() { c.Without(old).Leader(t); old.Restart(t) }},
				fleet.Outage{Begin: func() { old = c.Leader(t); old.Freeze(t) }, End: func() { c.Without(old).Leader(t); old.Thaw(t) }},
				fleet.Outage{Begin: c.Kill, End: func() { c.Restart(t) }},
			),
		}
	}})
}

// openFleetStore opens "prefix,endpoint,...".
func openFleetStore(target string) (lease.Store, error) {
	prefix, endpoints, _ := strings.Cut(target, ",")
	client, err := clientv3.New(clientv3.Config{Endpoints: strings.Split(endpoints, ","), Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	return etcd.Store{KV: client, Prefix: prefix}, nil
}
