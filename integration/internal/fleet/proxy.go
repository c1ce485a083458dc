package fleet

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Proxy passes TCP connections to a server, and can slow them, or break them so that
// the outcome of a write is unknown to its sender.
type Proxy struct {
	t     testing.TB
	toxic *toxiproxy.Proxy
}

// NewProxy starts a proxy on loopback for the server at addr. It stops with the test.
func NewProxy(t testing.TB, addr string) *Proxy {
	t.Helper()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	p := &Proxy{t, toxiproxy.NewProxy(server, "store", "127.0.0.1:0", addr)}
	require.NoError(t, p.toxic.Start())
	t.Cleanup(p.toxic.Stop)
	return p
}

// Addr returns the host and port that clients should connect to.
func (p *Proxy) Addr() string { return p.toxic.Listen }

// LoseReplies lets requests through, drops the replies, and cuts each connection after 200 ms.
func (p *Proxy) LoseReplies() {
	p.add(`{"type":"timeout","stream":"downstream","attributes":{"timeout":200}}`)
}

// HoldWrites delivers each request 1.5 s late, even if its sender has given up by then.
func (p *Proxy) HoldWrites() {
	p.add(`{"type":"latency","stream":"upstream","attributes":{"latency":1500}}`)
}

// Delay makes each reply come d late, give or take jitter.
func (p *Proxy) Delay(d, jitter time.Duration) {
	p.add(fmt.Sprintf(`{"type":"latency","stream":"downstream","attributes":{"latency":%d,"jitter":%d}}`, d.Milliseconds(), jitter.Milliseconds()))
}

// slow delays each reply by up to a third of [TTL], so that some leases expire as they are renewed.
func (p *Proxy) slow() { p.Delay(TTL/6, TTL/6) }

// Silence drops the requests on the connections that are open, and leaves them open, as a
// firewall does that has forgotten them. New connections work.
func (p *Proxy) Silence() {
	p.add(`{"type":"silence","stream":"upstream"}`).(*silence).added.Store(true)
}

// Heal ends the proxy's faults, and cuts the connections that have lost data.
func (p *Proxy) Heal() { p.toxic.Toxics.ResetToxics(context.Background()) }

// Outages returns the faults of all the proxies at once, for [Store.Setup]. Silence is the last.
func Outages(proxies ...*Proxy) []Outage {
	each := func(f func(*Proxy)) func() {
		return func() {
			for _, p := range proxies {
				f(p)
			}
		}
	}
	outage := func(begin func(*Proxy), answers bool) Outage {
		return Outage{Begin: each(begin), End: each((*Proxy).Heal), Answers: answers, ofProxy: true}
	}
	return []Outage{
		outage((*Proxy).LoseReplies, false), outage((*Proxy).HoldWrites, false),
		outage((*Proxy).slow, true), outage((*Proxy).Silence, true),
	}
}

func (p *Proxy) add(toxic string) toxics.Toxic {
	added, err := p.toxic.Toxics.AddToxicJson(strings.NewReader(toxic))
	if !assert.NoError(p.t, err) {
		return nil
	}
	return added.Toxic
}

func init() { toxics.Register("silence", new(silence)) }

// A silence is a toxic that spares the connections made after it was added.
type silence struct{ added atomic.Bool }

type isSilent bool

// NewState is called for each open connection while the toxic is added, and later for each new one.
func (s *silence) NewState() any { return isSilent(!s.added.Load()) }

func (*silence) Pipe(stub *toxics.ToxicStub) {
	if stub.State == isSilent(true) {
		new(toxics.TimeoutToxic).Pipe(stub)
	} else {
		new(toxics.NoopToxic).Pipe(stub)
	}
}

func (*silence) Cleanup(stub *toxics.ToxicStub) {
	if stub.State == isSilent(true) {
		stub.Close()
	}
}
