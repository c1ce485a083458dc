// Package etcdtest starts real etcd clusters on loopback, which tests may break.
package etcdtest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
)

// A Cluster is the members of one etcd cluster.
type Cluster []*Member

// A Member is one etcd process.
type Member struct {
	testserver.Daemon
	Addr string // where clients connect, as host:port

	peerAddr string
	dataDir  string
	identity []string // the flags that say who it is
}

// Start starts a cluster of that many members, with extra flags. It stops with the test.
func Start(t testing.TB, size int, flags ...string) Cluster {
	t.Helper()
	c, err := StartIn(t.TempDir(), size, flags...)
	t.Cleanup(c.Kill)
	testserver.Need(t, err)
	return c
}

// StartIn is [Start] for a cluster that outlives a test. The caller must kill it, even after an error.
func StartIn(dir string, size int, flags ...string) (c Cluster, err error) {
	var peers []string
	for i := range size {
		client, clientErr := proc.FreeAddr()
		peer, peerErr := proc.FreeAddr()
		if err := errors.Join(clientErr, peerErr); err != nil {
			return nil, err
		}
		name := fmt.Sprint("etcd", i)
		m := &Member{Addr: client, peerAddr: peer, dataDir: filepath.Join(dir, name)}
		m.identity = []string{"--name=" + name, "--data-dir=" + m.dataDir, "--initial-advertise-peer-urls=http://" + peer}
		m.Daemon = testserver.Daemon{Program: "etcd", Ready: m.ready, Args: append([]string{
			"--listen-peer-urls=http://" + peer, "--listen-client-urls=http://" + client, "--advertise-client-urls=http://" + client,
		}, flags...)}
		c, peers = append(c, m), append(peers, name+"=http://"+peer)
	}
	for _, m := range c {
		m.identity = append(m.identity, "--initial-cluster="+strings.Join(peers, ","))
		m.Args = append(m.Args, m.identity...)
	}
	return c, c.start()
}

// start starts all members before it waits, since none is ready without a majority.
func (c Cluster) start() error {
	for _, m := range c {
		if err := m.Start(); err != nil {
			return err
		}
	}
	for _, m := range c {
		if err := m.Await(m.Ready); err != nil {
			return err
		}
	}
	return nil
}

// Restart starts the killed members on their old data and ports.
func (c Cluster) Restart(t testing.TB) {
	t.Helper()
	require.NoError(t, c.start())
}

// Without returns the other members.
func (c Cluster) Without(m *Member) Cluster {
	return slices.DeleteFunc(slices.Clone(c), func(other *Member) bool { return other == m })
}

// Addrs returns the members' client addresses.
func (c Cluster) Addrs() (addrs []string) {
	for _, m := range c {
		addrs = append(addrs, m.Addr)
	}
	return addrs
}

// Kill ends every member as kill -9 does.
func (c Cluster) Kill() {
	for _, m := range c {
		m.Kill()
	}
}

// Leader waits until a member leads, and returns it.
func (c Cluster) Leader(t testing.TB) *Member {
	t.Helper()
	var leader *Member
	require.NoError(t, c[0].Await(func(ctx context.Context) (err error) {
		for _, leader = range c {
			if err = shows(ctx, leader.Addr+"/metrics", "\netcd_server_is_leader 1\n"); err == nil {
				break
			}
		}
		return err
	}))
	return leader
}

// ready knows the member by its two addresses, which no other cluster has together.
func (m *Member) ready(ctx context.Context) error {
	if err := shows(ctx, m.peerAddr+"/members", m.Addr+`"`); err != nil {
		return err
	}
	return shows(ctx, m.Addr+"/health", `"health":"true"`)
}

var plain = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func shows(ctx context.Context, page, text string) error {
	return testserver.Shows(ctx, plain, "http://"+page, text)
}

// Ctl runs etcdctl against the member, and returns its output.
func (m *Member) Ctl(t testing.TB, args ...string) string {
	t.Helper()
	cmd := proc.Command("etcdctl", append([]string{"--endpoints=" + m.Addr, "--command-timeout=1m", "--dial-timeout=1m"}, args...)...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// Snapshot saves the data of a cluster of one member. The function that it returns stops
// the member, and starts it again on that data.
func (m *Member) Snapshot(t testing.TB) (restore func()) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "snapshot")
	m.Ctl(t, "snapshot", "save", file)
	return func() {
		m.Kill()
		require.NoError(t, os.RemoveAll(m.dataDir))
		m.Ctl(t, append([]string{"snapshot", "restore", file}, m.identity...)...)
		m.Restart(t)
	}
}
