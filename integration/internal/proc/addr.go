package proc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// These are below the ports that a system hands out by itself, which could be taken while a server starts.
const firstPort, endPort = 10_000, 32_768

// reserved keeps a UDP socket open for each address that was given out. It has the same number as the
// TCP port, and so keeps other test processes off that.
var reserved sync.Map

// FreeAddr returns a loopback address, as host:port, on which a new process can listen.
// It stays free for this process's tests, even while their server is down.
func FreeAddr() (_ string, err error) {
	for range 100 {
		addr := fmt.Sprint("127.0.0.1:", firstPort+rand.N(endPort-firstPort))
		if err = reserve(addr); err == nil {
			return addr, nil
		}
	}
	return "", err
}

func reserve(addr string) error {
	var config net.ListenConfig
	mark, err := config.ListenPacket(context.Background(), "udp", addr)
	if err != nil {
		return err
	}
	listener, err := config.Listen(context.Background(), "tcp", addr)
	if err != nil {
		return errors.Join(err, mark.Close())
	}
	reserved.Store(addr, mark)
	return listener.Close()
}
