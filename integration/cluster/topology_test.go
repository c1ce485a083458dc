package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/testserver"
)

const (
	clusterSize = 3
	clusterID   = "00000000-0000-0000-0000-000000000001"
	binaryLog   = "--log-bin=binlog"
)

// groupReplication starts MySQL's Group Replication in multi-primary mode.
func groupReplication(t *testing.T) []*node {
	nodes := newNodes(t, "mysqld", clusterSize)
	for i, n := range nodes {
		n.start(binaryLog, "--gtid-mode=ON", "--enforce-gtid-consistency", "--report-host=127.0.0.1",
			"--plugin-load-add=group_replication.so", "--group-replication-start-on-boot=OFF",
			"--group-replication-group-name="+clusterID,
			"--group-replication-single-primary-mode=OFF", "--group-replication-enforce-update-everywhere-checks=ON",
			"--replica-parallel-workers=1", // several can deadlock with the read lock of lag
			// The other stack listens on every interface.
			"--group-replication-communication-stack=MYSQL", "--group-replication-recovery-get-public-key=ON",
			"--group-replication-local-address="+n.Addr(), "--group-replication-group-seeds="+nodes[0].Addr(),
			fmt.Sprint("--group-replication-bootstrap-group=", i == 0))
	}
	awaitStart(nodes)
	for i, n := range nodes {
		n.run("CHANGE REPLICATION SOURCE TO SOURCE_USER = 'root' FOR CHANNEL 'group_replication_recovery'", "START GROUP_REPLICATION")
		n.await("SELECT COUNT(*) FROM performance_schema.replication_group_members"+
			" WHERE MEMBER_STATE = 'ONLINE' AND MEMBER_ROLE = 'PRIMARY'", fmt.Sprint(i+1))
		n.await("SELECT @@read_only", "0")
	}
	return nodes
}

// galera starts a MariaDB Galera cluster.
func galera(t *testing.T) []*node {
	server, err := exec.LookPath("mariadbd")
	testserver.Need(t, err)
	library := filepath.Join(filepath.Dir(server), "libgalera_smm.so")
	if _, err := os.Stat(library); err != nil {
		testserver.Need(t, fmt.Errorf("the library of Galera is %w: %w", testserver.ErrMissing, err))
	}

	nodes := newNodes(t, "mariadbd", clusterSize)
	// A state transfer needs rsync and a user other than root. So the nodes begin as
	// a cluster does after a power cut: with equal data, and a saved view of each other.
	const state = "version: 2.1\nuuid: " + clusterID + "\nseqno: 0\n"
	member := func(i int) string { return fmt.Sprintf("%08d-0000-0000-0000-000000000000", i+1) }
	view := "#vwbeg\nview_id: 3 " + member(0) + " 1\nbootstrap: 0\n"
	var peers []string
	for i := range nodes {
		view += "member: " + member(i) + " 0\n"
		peers = append(peers, freeAddr(t))
	}
	for i, n := range nodes {
		require.NoError(t, os.WriteFile(filepath.Join(n.Data(), "grastate.dat"), []byte(state), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(n.Data(), "gvwstate.dat"), []byte("my_uuid: "+member(i)+"\n"+view+"#vwend\n"), 0o600))
		n.start("--wsrep-on", "--wsrep-provider="+library, "--binlog-format=ROW", "--innodb-autoinc-lock-mode=2",
			"--wsrep-cluster-address=gcomm://"+strings.Join(peers, ","), "--wsrep-node-address="+peers[i], "--wsrep-sst-method=skip",
			"--wsrep-provider-options=gcache.size=8M;gmcast.listen_addr=tcp://"+peers[i]+";ist.recv_addr="+freeAddr(t))
	}
	awaitStart(nodes)
	const status = "SELECT VARIABLE_VALUE FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = "
	for _, n := range nodes {
		n.await(status+"'wsrep_local_state_comment'", "Synced")
		n.await(status+"'wsrep_cluster_size'", fmt.Sprint(clusterSize))
	}
	return nodes
}

// primaryAndReplica starts two MySQL servers, of which the second copies the first.
func primaryAndReplica(t *testing.T) []*node {
	nodes := newNodes(t, "mysqld", 2)
	nodes[0].start(binaryLog)
	nodes[1].start(binaryLog, "--super-read-only")
	awaitStart(nodes)
	nodes[1].run("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_USER = 'root', SOURCE_PORT = "+nodes[0].port(), "START REPLICA")
	return nodes
}
