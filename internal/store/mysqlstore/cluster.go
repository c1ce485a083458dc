package mysqlstore

import (
	"context"
	"sync/atomic"

	"github.com/uidgen/uidgen/internal/mysqlconn"
)

// A clusterKind is a multi-primary cluster. Its nodes settle conflicting writes among
// themselves, but a node can answer a read before it has applied another node's commit.
// A holder would then miss its own claim, and give up its lease.
type clusterKind struct {
	member          string // an expression that is 1 on a node of such a cluster, and elsewhere 0 or an error
	oneWriter       string // an expression that is 1 if only one node takes writes; or else no node's incarnation is the store's
	variable, value string // the session setting that makes a transaction wait until the node has caught up
}

var clusterKinds = []clusterKind{
	{"@@wsrep_on = 1", "FALSE", "wsrep_sync_wait", "1"}, // Galera
	{"LENGTH(@@group_replication_group_name) > 0", "@@group_replication_single_primary_mode", "group_replication_consistency", "BEFORE"}, // Group Replication
}

// A cluster remembers what the server is part of.
type cluster struct{ kind atomic.Pointer[clusterKind] }

// catchUp makes the session's next transaction see every commit of the cluster.
func (l *cluster) catchUp(ctx context.Context, c *mysqlconn.Session) error {
	kind, err := l.detect(ctx, c)
	if err != nil || kind.variable == "" {
		return err
	}
	var was string
	if err := c.GetContext(ctx, &was, "SELECT @@SESSION."+kind.variable+mysqlconn.OnWriter); err != nil {
		return err
	}
	return c.Set(ctx, kind.variable, kind.value, was)
}

func (l *cluster) detect(ctx context.Context, c *mysqlconn.Session) (*clusterKind, error) {
	if known := l.kind.Load(); known != nil {
		return known, nil
	}
	found := clusterKind{oneWriter: "TRUE"} // a lone server
	for _, kind := range clusterKinds {
		var member bool
		err := c.GetContext(ctx, &member, "SELECT COALESCE("+kind.member+", 0)"+mysqlconn.OnWriter)
		if mysqlconn.Transient(err) {
			return nil, err
		}
		if member {
			found = kind
			break
		}
	}
	l.kind.Store(&found)
	return &found, nil
}
