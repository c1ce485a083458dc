package worker

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"time"
)

// A Node describes a running process for the people who read WORKER_NODE.
// Uniqueness does not depend on it.
type Node struct {
	Host      string
	Port      string
	Container bool // false on an actual machine
}

// maxLabel is the width of HOST_NAME and PORT in MySQL.
const maxLabel = 64

// With returns n with a config's Host and Port, where it gives them. Each must have at most 64
// printable ASCII characters.
func (n Node) With(host, port string) (Node, error) {
	n.Host, n.Port = cmp.Or(host, fit(n.Host)), cmp.Or(port, fit(n.Port))
	return n, errors.Join(checkLabel("Host", host), checkLabel("Port", port))
}

// fit makes detected text fit a column of any character set. The text only helps
// people find a process, so it must not stop a start.
func fit(s string) string {
	s = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, s)
	return s[:min(len(s), maxLabel)]
}

func checkLabel(field, s string) error {
	if fit(s) != s {
		return fmt.Errorf("%s is %q; want at most %d printable ASCII characters", field, s, maxLabel)
	}
	return nil
}

// Describe returns the description of this process. It works without a network.
//
// A container is recognised by JPAAS_HOST, or by the marks that Docker, Podman
// and Kubernetes leave. Its Host is JPAAS_HOST or else its host name, which in
// Kubernetes names the pod. An actual machine's Host is its IP address, or its
// host name if it has none. Port is JPAAS_HTTP_PORT, JPAAS_HOST_PORT_8080 or
// else "<Unix ms>-<random>", as in Baidu's uid-generator.
func Describe() Node {
	hostname, _ := os.Hostname()     // optional, like the addresses:
	addrs, _ := net.InterfaceAddrs() // a poor description must not stop a start
	return describe(os.Getenv, exists, hostname, addrs)
}

func describe(getenv func(string) string, exists func(string) bool, hostname string, addrs []net.Addr) Node {
	env := func(name string) string { return strings.TrimSpace(getenv(name)) }
	n := Node{
		Host: env("JPAAS_HOST"),
		Port: cmp.Or(env("JPAAS_HTTP_PORT"), env("JPAAS_HOST_PORT_8080"),
			fmt.Sprintf("%d-%d", time.Now().UnixMilli(), rand.IntN(100_000))),
	}
	n.Container = n.Host != "" || env("KUBERNETES_SERVICE_HOST") != "" || env("container") != "" ||
		exists("/.dockerenv") || exists("/run/.containerenv")
	if !n.Container {
		n.Host = address(addrs)
	}
	n.Host = cmp.Or(n.Host, hostname, "localhost")
	return n
}

// address picks an address that other machines can reach, IPv4 before IPv6.
func address(addrs []net.Addr) string {
	var v6 string
	for _, a := range addrs {
		if n, ok := a.(*net.IPNet); ok && n.IP.IsGlobalUnicast() {
			if n.IP.To4() != nil {
				return n.IP.String()
			}
			v6 = cmp.Or(v6, n.IP.String())
		}
	}
	return v6
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
