package mysqlstore

import (
	"context"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/mysqlconn"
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

// withSetting makes a session variable have a value for one statement. MariaDB obeys the first
// comment and MySQL the second, and each ignores the other's.
func withSetting(setting, statement string) string {
	verb, rest, _ := strings.Cut(statement, " ")
	return "/*M! SET STATEMENT " + setting + " FOR */ " + verb + " /*+ SET_VAR(" + setting + ") */ " + rest
}

// awaitNextSecond returns once the second in which the lease table was made has passed. CREATE_TIME
// counts whole seconds, so a restore within that one would leave the incarnation as it was.
func (s *Store) awaitNextSecond(ctx context.Context) error {
	const margin = 20 * time.Millisecond // MariaDB takes the time from a file, whose clock lags a little
	var ageMs int64
	err := s.pool.RetrySession(ctx, func(ctx context.Context, c *mysqlconn.Session) error {
		if err := c.Begin(ctx); err != nil {
			return err
		}
		return c.GetContext(ctx, &ageMs, withSetting(inUTC, "SELECT COALESCE(TIMESTAMPDIFF(MICROSECOND, CREATE_TIME, NOW(6)) DIV 1000, -1)"+
			" FROM information_schema.TABLES"+s.leases.InCatalog()))
	})
	if err != nil || ageMs < 0 {
		return err
	}
	return sleep(ctx, time.Second+margin-time.Duration(ageMs)*time.Millisecond)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
