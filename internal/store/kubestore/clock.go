package kubestore

import (
	"sync"
	"time"
)

// A serverClock follows the API server's clock, so that a client whose own is wrong neither
// takes a live holder's worker ID nor loses its own. The server does not expire Leases, and
// shows its time only in the Date header, in whole seconds.
type serverClock struct {
	mu    sync.Mutex
	date  time.Time // of the last answer; zero before the first
	heard time.Time // when that came, by our monotonic clock
}

func (c *serverClock) observe(date time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.date, c.heard = date, time.Now()
}

// now returns bounds on the server's time. Readers use the earliest and writers the latest,
// so that a Lease expires late rather than early. If our own clock lies between the two,
// it is the finer estimate, and serves as both.
func (c *serverClock) now() (earliest, latest time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	local := time.Now()
	earliest = c.date.Add(local.Sub(c.heard))
	latest = earliest.Add(time.Second)
	if c.date.IsZero() || local.After(earliest) && local.Before(latest) {
		return local, local
	}
	return earliest, latest
}
