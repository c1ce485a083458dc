package pgstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/sqlconn"
	"github.com/uidgen/uidgen/worker/lease"
)

// A hazard is a reason why a write could be lost or misplaced.
type hazard string

const (
	noHazard  hazard = ""
	standby   hazard = "standby"
	notATable hazard = "not a table"
	unlogged  hazard = "unlogged"
	noKey     hazard = "no key"
	noFsync   hazard = "no fsync" // comes last in hazardSQL, since it is usually allowed
)

// hazardSQL returns an expression for the first hazard of the server or of t.
func hazardSQL(t table) string {
	return fmt.Sprintf(`(SELECT CASE
		WHEN pg_is_in_recovery() THEN '%s'
		WHEN c.relkind <> 'r' THEN '%s'
		WHEN c.relpersistence <> 'p' THEN '%s'
		WHEN NOT EXISTS (SELECT FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid AND i.indisprimary AND i.indimmediate
			AND i.indnkeyatts = 1 AND pg_get_indexdef(i.indexrelid, 1, false) = 'worker_id') THEN '%s'
		WHEN current_setting('fsync') <> 'on' THEN '%s'
		ELSE '' END FROM pg_catalog.pg_class c WHERE c.oid = %s::regclass)`,
		standby, notATable, unlogged, noKey, noFsync, literal(t.quoted()))
}

// An inspection is what one statement saw of the server and the table. It gives a refusal
// its reason. The write does not trust it, and checks again through stillTrue.
type inspection struct {
	table      table
	hazard     hazard
	policies   policies
	beganMicro int64 // when its transaction began
	clockMicro int64
}

// inspect refuses only what makes reads useless: a table whose rows are hidden.
func (s *Store) inspect(ctx context.Context, conn *sql.Conn) (inspection, error) {
	t, err := s.locate(ctx, conn)
	if err != nil {
		return inspection{}, err
	}
	asked := time.Now()
	rows, err := sqlconn.Query(ctx, conn, func(rows *sql.Rows) (i inspection, err error) {
		i.table = t
		err = rows.Scan(&i.hazard, &i.beganMicro, &i.clockMicro, &i.policies)
		return i, err
	}, fmt.Sprintf("SELECT %s, %s, %s, %s", hazardSQL(t), unixMicro("now()"), unixMicro("clock_timestamp()"), policiesSQL(t)))
	if err != nil {
		return inspection{}, err
	}
	found := rows[0]
	s.clock.Compare(s.log, asked, time.UnixMicro(found.clockMicro))
	return found, s.admitRead(found)
}

// errStandby is not permanent: after a failover, a new connection may reach the primary.
var errStandby = errors.New("the server is a standby; give the address of the primary")

// admitWrite refuses a server or a table that could forget a commit, hold an ID twice,
// or never be renewed.
func (s *Store) admitWrite(found inspection) error {
	refuse := func(format string) error { return lease.Permanent(fmt.Errorf(format, found.table.quoted())) }
	if !found.policies.cover(forUpdate) {
		return found.blocked("no policy lets this role update")
	}
	switch found.hazard {
	case standby:
		return errStandby
	case notATable:
		return refuse("%s is a view, or a foreign or partitioned table, whose storage cannot be checked; name a plain table")
	case unlogged:
		return refuse("the table is unlogged, so a crash or a failover empties it; run ALTER TABLE %s SET LOGGED")
	case noKey:
		return refuse("%s needs a primary key on worker_id alone, not deferrable, or two processes can hold one worker ID; " +
			"add PRIMARY KEY (worker_id)")
	case noFsync:
		// A power cut ends in a restart, which opens a quarantine wherever it can be seen.
		if s.noIncarnation.Load() && !s.allowUnsafeFlush {
			return lease.Permanent(errors.New("the server has fsync=off and does not say when it has restarted, so a power cut can repeat IDs; " +
				"turn fsync on, or, if the server is durable by other means, add x-allow-unsafe-flush=true to the address or set AllowUnsafeFlush"))
		}
	}
	return nil
}

// stillTrue returns a condition for the statement that follows the inspection. It holds
// if the hazards are as they were, and the statement has a transaction of its own.
func (i inspection) stillTrue() string {
	return fmt.Sprintf("%s = '%s' AND %s", hazardSQL(i.table), i.hazard, i.ended())
}

// ended returns a condition that the inspection's transaction is over. It is not if the
// application left one open on this connection, in which a write would never commit.
func (i inspection) ended() string { return fmt.Sprintf("%s <> %d", unixMicro("now()"), i.beganMicro) }

// checkEnded tells a write that [inspection.ended] stopped from one that lost a race.
func (i inspection) checkEnded(ctx context.Context, conn *sql.Conn) error {
	n, err := exec(ctx, conn, "SELECT WHERE "+i.ended())
	if err == nil && n == 0 {
		err = errors.New("the pool gave a connection that was left inside a transaction; give worker IDs a pool of their own")
	}
	return err
}
