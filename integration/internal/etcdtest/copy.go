package etcdtest

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// CopyKeys copies the keys under a prefix. The function that it returns puts them back, and
// deletes the others there, in one transaction. Unlike [Member.Snapshot], it stops no member.
func (c Cluster) CopyKeys(t testing.TB, prefix string) (restore func()) {
	t.Helper()
	saved := c.do(t, clientv3.OpGet(prefix, clientv3.WithPrefix())).Get().Kvs
	return func() {
		writes := map[string]clientv3.Op{} // a transaction may write a key only once
		for _, kv := range c.do(t, clientv3.OpGet(prefix, clientv3.WithPrefix())).Get().Kvs {
			writes[string(kv.Key)] = clientv3.OpDelete(string(kv.Key))
		}
		for _, kv := range saved {
			writes[string(kv.Key)] = clientv3.OpPut(string(kv.Key), string(kv.Value))
		}
		c.do(t, clientv3.OpTxn(nil, slices.Collect(maps.Values(writes)), nil))
	}
}

// do runs op on a new connection to the leader, which no restart can have cut.
func (c Cluster) do(t testing.TB, op clientv3.Op) clientv3.OpResponse {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{c.Leader(t).Addr}, Logger: zap.NewNop()})
	require.NoError(t, err)
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	answer, err := client.Do(ctx, op)
	require.NoError(t, err)
	return answer
}
