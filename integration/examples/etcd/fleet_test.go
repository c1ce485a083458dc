package etcd_test

import (
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/uidgen/uidgen/integration/examples/etcd"
	"github.com/uidgen/uidgen/integration/internal/etcdtest"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestFleet(t *testing.T) {
	testsize.LongOnly(t)
	fleet.Run(t, fleet.Store{Name: "etcd", Setup: func(t *testing.T) (string, []fleet.Outage) {
		c := etcdtest.Start(t, 3)
		var addrs []string
		var proxies []*fleet.Proxy
		for _, m := range c {
			p := fleet.NewProxy(t, m.Addr)
			addrs, proxies = append(addrs, p.Addr()), append(proxies, p)
		}
		each := func(f func(*fleet.Proxy)) func() {
			return func() {
				for _, p := range proxies {
					f(p)
				}
			}
		}
		// The old leader returns only once another has been elected.
		var old *etcdtest.Member
		return strings.Join(addrs, ","), []fleet.Outage{
			{Begin: each((*fleet.Proxy).LoseReplies), End: each((*fleet.Proxy).Heal)},
			{Begin: each((*fleet.Proxy).HoldWrites), End: each((*fleet.Proxy).Heal)},
			{Begin: func() { old = c.Leader(t); old.Kill() }, End: func() { c.Without(old).Leader(t); old.Restart(t) }},
			{Begin: func() { old = c.Leader(t); old.Freeze(t) }, End: func() { c.Without(old).Leader(t); old.Thaw(t) }},
			{Begin: c.Kill, End: func() { c.Restart(t) }},
		}
	}})
}

func openFleetStore(target string) (worker.Assigner, error) {
	client, err := clientv3.New(clientv3.Config{Endpoints: strings.Split(target, ","), Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	return lease.New(etcd.Store{KV: client, Prefix: prefix}, lease.Config{TTL: fleet.TTL, Count: fleet.IDs})
}
