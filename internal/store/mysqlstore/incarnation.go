package mysqlstore

import (
	"context"
	"time"

	"github.com/uidgen/uidgen/internal/mysqlconn"
	"github.com/uidgen/uidgen/schema"
)

// incarnationSQL makes a table's incarnation of its row in information_schema.TABLES. It needs no
// right beyond one on the table, and none of its parts comes from that view's cache of statistics.
//
//   - CREATE_TIME changes when a dump makes the table again.
//   - The top of UUID_SHORT() is the server's start time. Its calls count up into that, so the
//     last 8 bits are left out, and it tells apart only starts that are over 256 s apart.
//   - The end of UUID() is drawn once in each run of the server, and tells the other starts apart.
const incarnationSQL = "CONCAT_WS(' ', @@hostname, @@port, @@server_id, UNIX_TIMESTAMP(CREATE_TIME), UUID_SHORT() >> 32, RIGHT(UUID(), 17))"

// steadySQL is false on a server whose UUIDs are random throughout.
const steadySQL = "RIGHT(UUID(), 17) = RIGHT(UUID(), 17)"

// inUTC keeps CREATE_TIME from passing through the session's time zone, in which an hour can come twice.
const inUTC = "time_zone='+00:00'"

// inspect refuses a table that could forget a commit or restart its counter, and returns its
// incarnation, or "" if the server gives none. The open transaction must have used the table,
// so that no restore can replace it until the commit.
func (s *Store) inspect(ctx context.Context, c *mysqlconn.Session, t mysqlconn.Table) (incarnation string, err error) {
	kind, err := s.cluster.detect(ctx, c)
	if err != nil {
		return "", err
	}
	var engine string
	ask := func(incarnationSQL string) error {
		return c.QueryRowContext(ctx, withSetting(inUTC, "SELECT COALESCE(ENGINE, ''), "+incarnationSQL+
			" FROM information_schema.TABLES"+t.InCatalog())).Scan(&engine, &incarnation)
	}
	if err = ask("IF(" + kind.oneWriter + " AND " + steadySQL + ", " + incarnationSQL + ", '')"); mysqlconn.Refused(err) {
		err = ask("''")
	}
	if err != nil {
		return "", err
	}
	return incarnation, checkEngine(t, engine)
}

// Create implements [lease.Creator]. It returns once the second in which the lease table was made has
// passed. CREATE_TIME counts whole seconds, so a restore within that one would go unnoticed.
func (s *Store) Create(ctx context.Context) error {
	if err := schema.ApplyNamed(ctx, s.pool.DB, string(s.nodes), string(s.leases)); err != nil {
		return err
	}
	var ageMs int64
	err := s.pool.RetrySession(ctx, func(ctx context.Context, c *mysqlconn.Session) error {
		if err := s.beginOnWriter(ctx, c, mysqlconn.AnyLevel); err != nil {
			return err
		}
		return c.GetContext(ctx, &ageMs, withSetting(inUTC, "SELECT COALESCE(TIMESTAMPDIFF(MICROSECOND, CREATE_TIME, NOW(6)) DIV 1000, -1)"+
			" FROM information_schema.TABLES"+s.leases.InCatalog()))
	})
	if err != nil || ageMs < 0 {
		return err
	}
	const margin = 20 * time.Millisecond // MariaDB takes the time from a file, whose clock lags a little
	return sleep(ctx, time.Second+margin-time.Duration(ageMs)*time.Millisecond)
}
