package address

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/uidgen/uidgen/worker/lease"
)

// headStart is how long a host or an IP address has before the next is tried beside it. A call to
// the store has 5 s in all.
const headStart = time.Second

// ways are the driver's attempts on one host and port: with TLS, without it, or one after the other.
type ways []*pgconn.FallbackConfig

func mayFallBack(w ways) bool { return len(w) > 1 }

func waysByHost(cfg *pgx.ConnConfig) []ways {
	hosts := []ways{{{Host: cfg.Host, Port: cfg.Port, TLSConfig: cfg.TLSConfig}}}
	for _, next := range cfg.Fallbacks {
		last := &hosts[len(hosts)-1]
		if first := (*last)[0]; next.Host == first.Host && next.Port == first.Port && (next.TLSConfig == nil) != (first.TLSConfig == nil) {
			*last = append(*last, next)
		} else {
			hosts = append(hosts, ways{next})
		}
	}
	return hosts
}

// A postgresConnector tries each IP address of each host. The driver's would wait on a silent one
// for ever, or, given a timeout, give up on one that is only slow.
type postgresConnector struct{ cfg *pgx.ConnConfig }

func (postgresConnector) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (c postgresConnector) Connect(ctx context.Context) (driver.Conn, error) {
	return firstToConnect(ctx, waysByHost(c.cfg), func(ctx context.Context, w ways) (_ driver.Conn, err error) {
		ips := []string{""} // a socket has none
		if network, _ := pgconn.NetworkAddress(w[0].Host, w[0].Port); network != "unix" {
			if ips, err = c.cfg.LookupFunc(ctx, w[0].Host); err != nil {
				return nil, err
			}
		}
		return firstToConnect(ctx, ips, func(ctx context.Context, ip string) (driver.Conn, error) {
			one := *c.cfg
			one.Host, one.Port, one.TLSConfig, one.Fallbacks = w[0].Host, w[0].Port, w[0].TLSConfig, w[1:]
			one.LookupFunc = func(context.Context, string) ([]string, error) { return []string{ip}, nil }
			conn, err := stdlib.GetConnector(one).Connect(ctx)
			if err != nil && !mayFallBack(w) && containsAny(err.Error(), "x509: ", "remote error: tls: ", "server refused tls") {
				// It is no outage, for which a start would wait.
				err = lease.Permanent(fmt.Errorf("%w; check sslmode, sslrootcert and sslcert against the server", err))
			}
			return conn, err
		})
	})
}

// firstToConnect returns the first connection that is made. It starts on each target when the one
// before has failed, or has had its head start.
func firstToConnect[T any](ctx context.Context, targets []T, connect func(context.Context, T) (driver.Conn, error)) (driver.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type result struct {
		conn driver.Conn
		err  error
	}
	var (
		results = make(chan result)
		winner  driver.Conn
		errs    []error
	)
	for running := 0; running > 0 || len(targets) > 0; {
		if len(targets) > 0 {
			go func(target T) {
				conn, err := connect(ctx, target)
				results <- result{conn, err}
			}(targets[0])
			targets, running = targets[1:], running+1
		}
		select {
		case <-time.After(headStart):
		case r := <-results:
			switch running--; {
			case r.err != nil:
				errs = append(errs, r.err)
			case winner != nil:
				_ = r.conn.Close()
			default:
				winner, targets = r.conn, nil
				cancel()
			}
		}
	}
	if winner == nil {
		return nil, errors.Join(errs...)
	}
	return winner, nil
}
