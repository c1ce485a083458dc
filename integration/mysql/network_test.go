package mysql_test

// Connections that are cut so that a write's outcome is unknown, or arrives late.

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/worker"
)

// throughProxy returns a pool whose connections can be broken.
func throughProxy(t *testing.T, db *mysqltest.DB) (proxied *mysqltest.DB, p *fleet.Proxy) {
	proxied = db.With(func(c *mysql.Config) {
		p = fleet.NewProxy(t, c.Addr)
		c.Addr = p.Addr()
	})
	return proxied, p
}

// wrapping returns a pool whose connections pass through wrap, and then through db's own wrappers.
func wrapping(db *mysqltest.DB, wrap func(net.Conn) net.Conn) *mysqltest.DB {
	return db.With(func(c *mysql.Config) {
		dial := c.DialFunc
		if dial == nil {
			dial = new(net.Dialer).DialContext
		}
		c.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := dial(ctx, network, addr)
			return wrap(conn), err
		}
	})
}

// onSend returns a pool that calls before just ahead of the first statement that
// contains marker, and closed when that statement's connection ends.
func onSend(db *mysqltest.DB, marker string, before, closed func()) *mysqltest.DB {
	var fired atomic.Bool
	return withTripwire(db, marker, func() bool {
		if fired.Swap(true) {
			return false
		}
		before()
		return true
	}, closed)
}

// onEverySend returns a pool that calls before just ahead of each statement that contains marker.
func onEverySend(db *mysqltest.DB, marker string, before func()) *mysqltest.DB {
	return withTripwire(db, marker, func() bool { before(); return false }, nil)
}

func withTripwire(db *mysqltest.DB, marker string, trip func() bool, closed func()) *mysqltest.DB {
	onePacket := db.With(func(c *mysql.Config) { c.InterpolateParams = true })
	return wrapping(onePacket, func(conn net.Conn) net.Conn {
		return &tripwire{Conn: conn, marker: []byte(marker), trip: trip, closed: closed}
	})
}

type tripwire struct {
	net.Conn
	marker  []byte
	trip    func() bool // reports whether closed is to be called
	closed  func()
	tripped atomic.Bool
}

func (c *tripwire) Write(p []byte) (int, error) {
	if bytes.Contains(p, c.marker) && c.trip() {
		c.tripped.Store(true)
	}
	return c.Conn.Write(p)
}

func (c *tripwire) Close() error {
	if c.tripped.Swap(false) {
		defer c.closed()
	}
	return c.Conn.Close()
}

// countingRoundTrips returns a pool, and how often its connections have waited for an answer.
func countingRoundTrips(db *mysqltest.DB) (*mysqltest.DB, *atomic.Int64) {
	count := new(atomic.Int64)
	return wrapping(db, func(conn net.Conn) net.Conn { return &tripCounter{Conn: conn, count: count} }), count
}

type tripCounter struct {
	net.Conn
	count *atomic.Int64
	asked bool
}

func (c *tripCounter) Write(p []byte) (int, error) {
	c.asked = true
	return c.Conn.Write(p)
}

func (c *tripCounter) Read(p []byte) (int, error) {
	if c.asked {
		c.asked = false
		c.count.Add(1)
	}
	return c.Conn.Read(p)
}

// losingReply returns a pool on which the statement with marker is run but not answered.
func losingReply(t *testing.T, db *mysqltest.DB, marker string) *mysqltest.DB {
	proxied, p := throughProxy(t, db)
	return onSend(proxied, marker, p.LoseReplies, p.Heal)
}

func TestUnknownCommitIsNotGranted(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	g := assign(t, newDisposable(t, losingReply(t, db, "COMMIT")), standard)
	assert.EqualValues(t, 2, g.ID)
	assert.EqualValues(t, 2, db.Int("SELECT COUNT(*) FROM WORKER_NODE WHERE ID > 0"), "the first commit did arrive")
}

func TestUnknownClaimIsNoFalseShortage(t *testing.T) {
	db := setUpStore(t, mysqltest.Any(t), 1)
	require.NoError(t, assign(t, leasing(t, db), standard).Lease.Release(t.Context(), time.Now()))

	assign(t, leasing(t, losingReply(t, db, "UPDATE")), standard)
	assert.EqualValues(t, 4, db.Int("SELECT VERSION FROM WORKER_NODE_LEASE WHERE WORKER_ID = 1"), "insert, release and two claims")
}

func TestUnknownReservationGrantsNothing(t *testing.T) {
	db := setUpStore(t, mysqltest.Any(t), 1)
	need := time.Now().Add(time.Hour)
	until, err := assign(t, leasing(t, losingReply(t, db, "GREATEST")), standard).Lease.Reserve(t.Context(), need)
	require.Error(t, err)
	assert.Zero(t, until)

	db.Run(expireAll)
	assert.True(t, assign(t, leasing(t, db), standard).Lease.Start().After(need), "it did arrive, and is honoured")
}

// holdingBack returns a pool that keeps the statement with marker from the server, even after
// its sender has given up. deliver then sends it, and returns once the server has run it.
func holdingBack(t *testing.T, db *mysqltest.DB, marker string) (pool *mysqltest.DB, deliver func()) {
	held := make(chan *lateConn, 1)
	onePacket := db.With(func(c *mysql.Config) { c.InterpolateParams = true })
	pool = wrapping(onePacket, func(conn net.Conn) net.Conn { return &lateConn{Conn: conn, marker: []byte(marker), held: held} })
	return pool, func() {
		require.Len(t, held, 1, "no statement had %q", marker)
		c := <-held
		defer func() { _ = c.Conn.Close() }()
		require.NoError(t, c.SetDeadline(time.Now().Add(time.Minute)))
		_, err := c.Conn.Write(c.statement)
		require.NoError(t, err)
		reply := make([]byte, 5) // a packet's header, and 0 for OK
		_, err = io.ReadFull(c.Conn, reply)
		require.NoError(t, err)
		require.Zero(t, reply[4], "the server refused the statement")
	}
}

type lateConn struct {
	net.Conn
	marker, statement []byte
	held              chan<- *lateConn
	holding           atomic.Bool
	closed            chan struct{}
}

func (c *lateConn) Write(p []byte) (int, error) {
	if !bytes.Contains(p, c.marker) {
		return c.Conn.Write(p)
	}
	c.statement, c.closed = bytes.Clone(p), make(chan struct{})
	c.holding.Store(true)
	c.held <- c
	<-c.closed
	return 0, net.ErrClosed
}

func (c *lateConn) Close() error {
	if !c.holding.Swap(false) {
		return c.Conn.Close()
	}
	close(c.closed)
	return nil
}

// A release that arrived late and took effect would pull back the successor's reservation.
func TestLateRelease(t *testing.T) {
	t.Parallel()
	for _, takeOver := range []bool{false, true} {
		db := setUpStore(t, mysqltest.Any(t), 1)
		pool, deliver := holdingBack(t, db, "TOKEN = NULL")
		slow := assign(t, leasing(t, pool), standard).Lease

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		require.ErrorIs(t, slow.Release(ctx, time.Now()), context.DeadlineExceeded)
		cancel()
		_, err := slow.Reserve(t.Context(), time.Now())
		require.ErrorIs(t, err, worker.ErrLeaseLost)

		released := func() bool { return db.Int("SELECT TOKEN IS NULL FROM WORKER_NODE_LEASE WHERE WORKER_ID = 1") == 1 }
		if !takeOver {
			deliver()
			assert.True(t, released(), "the write takes effect after its sender gave up")
			continue
		}
		db.Run(expireAll)
		until, err := assign(t, leasing(t, db), standard).Lease.Reserve(t.Context(), time.Now().Add(time.Hour))
		require.NoError(t, err)
		deliver()
		assert.False(t, released())
		assert.Equal(t, until.UnixMilli(), db.Int("SELECT RESERVED_UNTIL_MS FROM WORKER_NODE_LEASE WHERE WORKER_ID = 1"))
	}
}
