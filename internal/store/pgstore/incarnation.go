package pgstore

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/uidgen/uidgen/worker/lease"
)

// incarnationSQL is an expression on a row of the table. Any role may evaluate it, and no setting
// of a session changes it. In order, its parts change with:
//
//   - a restart, or another server;
//   - a promotion, or a recovery to a point in time;
//   - recovery from the crash of one backend, which the server's main process outlives;
//   - a restored dump, or TRUNCATE;
//   - a database that was made again, or copied.
var incarnationSQL = fmt.Sprintf(`concat_ws(' ',
	%s,
	left(pg_walfile_name(pg_current_wal_lsn()), 8),
	(SELECT %s FROM pg_catalog.pg_stat_archiver),
	pg_relation_filenode(tableoid),
	(SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))`,
	unixMicro("pg_postmaster_start_time()"), unixMicro("stats_reset"))

// refusals are how a server declines a function: it is not supported, is forbidden, does not
// exist, needs another setting, or is unknown to a server that only resembles PostgreSQL.
var refusals = []string{"0A000", "42501", "42883", "55000", "XX000"}

// listWithIncarnation reads the incarnation in the same statement as the records, so that both are
// of one server, even behind a pooler.
func (s *Store) listWithIncarnation(ctx context.Context, conn *sql.Conn, q listing) ([]lease.Record, error) {
	records, err := q.run(ctx, conn, fmt.Sprintf("CASE worker_id WHEN %d THEN %s ELSE '' END", lease.LayoutID, incarnationSQL))
	if !slices.Contains(refusals, sqlState(err)) {
		if err == nil {
			s.noIncarnation.Store(false)
		}
		return records, err
	}
	refusal := err
	if records, err = q.run(ctx, conn, "''"); err == nil && !s.noIncarnation.Swap(true) {
		s.log.Warn("postgres: the server does not say when it has restarted or changed, so run `uidgen recover` after a restore or a failover",
			"error", refusal)
	}
	return records, err
}
