package mysqlstore

// Which servers and tables can be trusted with worker IDs.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/uidgen/uidgen/internal/mysqlconn"
)

// A quarantine or a skip would cover one crash of such a server, but not a series of them.
var errUnsafeFlush = errors.New("innodb_flush_log_at_trx_commit is 0, so each crash of the server loses commits; " +
	"set it to 1 or 2, or accept that with AllowUnsafeFlush (x-allow-unsafe-flush=true in an address)")

// settings are what a disposable start must know of its session.
type settings struct {
	flush       string // innodb_flush_log_at_trx_commit
	step        int64  // auto_increment_increment
	waitTimeout string // wait_timeout
}

// checkWriter refuses a server that may not keep what it commits. Every session asks again, since
// a failover or a SET GLOBAL can change the answer.
func (s *Store) checkWriter(ctx context.Context, c *mysqlconn.Session) (v settings, err error) {
	isOn := func(value string) bool { return value != "0" && value != "OFF" } // servers give a number or a word
	var readOnly, innodbReadOnly string
	var serverUs int64
	asked := time.Now()
	err = c.QueryRowContext(ctx, "SELECT @@read_only, @@innodb_read_only, @@innodb_flush_log_at_trx_commit, @@auto_increment_increment, @@wait_timeout, @@completion_type, "+
		unixMicros("UTC_TIMESTAMP(6)")+mysqlconn.OnWriter).Scan(&readOnly, &innodbReadOnly, &v.flush, &v.step, &v.waitTimeout, &c.CompletionType, &serverUs)
	switch {
	case err != nil:
		return v, err
	case isOn(readOnly), isOn(innodbReadOnly): // an Aurora reader sets only the second
		// Under read_only, privileged users could still write, to a replica that nobody else reads.
		return v, mysqlconn.ErrReadOnly
	case v.flush == "0" && !s.allowUnsafeFlush:
		return v, errUnsafeFlush
	}
	s.sawWriter.Store(true)
	s.clock.Compare(s.log, asked, time.UnixMicro(serverUs))
	return v, nil
}

// beginOnWriter opens a transaction that sees every commit, on a server that will keep its own.
func (s *Store) beginOnWriter(ctx context.Context, c *mysqlconn.Session, level mysqlconn.Isolation) error {
	if _, err := s.checkWriter(ctx, c); err != nil {
		return err
	}
	if err := s.cluster.catchUp(ctx, c); err != nil {
		return err
	}
	return c.Begin(ctx, level)
}

// checkEngine refuses an engine that could forget a commit or restart its counter.
func checkEngine(t mysqlconn.Table, engine string) error {
	if engine != "InnoDB" {
		return fmt.Errorf("table %s has engine %s, which can repeat a worker ID; run ALTER TABLE %[1]s ENGINE = InnoDB",
			t, cmp.Or(engine, "none (it is a view)"))
	}
	return nil
}

// checkKey refuses a lease table that could hold one worker ID twice, as a copy by
// CREATE TABLE … AS SELECT can. The query is costly, so it is made once for each incarnation.
func (s *Store) checkKey(ctx context.Context, c *mysqlconn.Session, incarnation string) error {
	if known := s.keyedIn.Load(); known != nil && *known == incarnation && incarnation != "" {
		return nil
	}
	var keys []string
	err := c.SelectContext(ctx, &keys, "SELECT UPPER(MAX(COLUMN_NAME)) FROM information_schema.STATISTICS"+s.leases.InCatalog()+
		" AND NON_UNIQUE = 0 GROUP BY INDEX_NAME HAVING COUNT(*) = 1 AND COUNT(COLUMN_NAME) = 1")
	if err != nil {
		return err
	}
	if !slices.Contains(keys, "WORKER_ID") {
		return fmt.Errorf("table %s has no key on WORKER_ID alone, so two processes can hold one worker ID; add PRIMARY KEY (WORKER_ID)", s.leases)
	}
	s.keyedIn.Store(&incarnation)
	return nil
}
