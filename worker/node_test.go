package worker

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDescribe(t *testing.T) {
	const randomPort = `^\d{13}-\d{1,5}$`
	network := []string{"127.0.0.1", "fe80::1", "2001:db8::7", "192.0.2.7"}
	tests := []struct {
		name, file, hostname string
		env                  map[string]string
		ips                  []string
		host, port           string
		container            bool
	}{
		{name: "actual", hostname: "box", ips: network, host: "192.0.2.7", port: randomPort},
		{name: "IPv6 only", ips: network[:3], host: "2001:db8::7", port: randomPort},
		{name: "loopback only", hostname: "box", ips: network[:1], host: "box", port: randomPort},
		{name: "nothing", host: "localhost", port: randomPort},
		{name: "Docker", file: "/.dockerenv", hostname: "3f2a", ips: network, host: "3f2a", port: randomPort, container: true},
		{name: "Podman", file: "/run/.containerenv", hostname: "3f2a", host: "3f2a", port: randomPort, container: true},
		{
			name: "Kubernetes", env: map[string]string{"KUBERNETES_SERVICE_HOST": "api"},
			hostname: "pod-1", host: "pod-1", port: randomPort, container: true,
		},
		{
			name: "JPAAS", env: map[string]string{"JPAAS_HOST": " h ", "JPAAS_HTTP_PORT": "80", "JPAAS_HOST_PORT_8080": "81"},
			ips: network, host: "h", port: "^80$", container: true,
		},
		{
			name: "JPAAS mapped port", env: map[string]string{"JPAAS_HOST": "h", "JPAAS_HOST_PORT_8080": "81"},
			host: "h", port: "^81$", container: true,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var addrs []net.Addr
			for _, ip := range tt.ips {
				addrs = append(addrs, &net.IPNet{IP: net.ParseIP(ip)})
			}
			n := describe(func(k string) string { return tt.env[k] }, func(p string) bool { return p == tt.file }, tt.hostname, addrs)
			assert.Equal(t, tt.host, n.Host)
			assert.Regexp(t, tt.port, n.Port)
			assert.Equal(t, tt.container, n.Container)
		})
	}
}
