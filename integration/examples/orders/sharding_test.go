package orders_test

// The code and the SQL of docs/sharding.md.

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidtest"
)

const shardingPage = "docs/sharding.md"

func month(m time.Month) time.Time { return time.Date(2026, m, 1, 0, 0, 0, 0, time.UTC) }

func TestAnOrderIsOnItsCustomersShard(t *testing.T) {
	gen, err := uidtest.NewAt(uid.Milli(), month(time.March))
	require.NoError(t, err)
	ctx, seen, masked := t.Context(), map[uid.ID]bool{}, map[uid.ID]bool{}
	for i := range uid.ID(100) {
		customerID := 536870912000008193 + i/10

		const shards = 256
		id, err := gen.NextInShard(ctx, int(customerID%shards), shards) // id%shards == customerID%shards
		require.NoError(t, err)
		assert.Equal(t, customerID%shards, id%shards)
		assert.Equal(t, customerID%8, id%8, "a number that divides the shards")
		seen[id] = true
	}
	assert.Len(t, seen, 100)

	for range 100 {
		id, err := gen.Next()
		require.NoError(t, err)
		masked[id&^15|3] = true
	}
	assert.Less(t, len(masked), 10, "the recipe that the page warns against")
}

func TestWhichPartitionsTakeTheRemainder(t *testing.T) {
	my, pg := mysqltest.Any(t).NewDB(t), pgtest.Any(t).NewDB(t)
	my.Run(`CREATE TABLE by_hash (id BIGINT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 16;
		CREATE TABLE by_key (id BIGINT PRIMARY KEY) PARTITION BY KEY (id) PARTITIONS 16`)
	pg.Run(`CREATE TABLE by_list (id BIGINT) PARTITION BY LIST ((id % 16));
		CREATE TABLE by_list_3 PARTITION OF by_list FOR VALUES IN (3);
		CREATE TABLE by_hash (id BIGINT) PARTITION BY HASH (id)`)

	gen, err := uidtest.NewAt(uid.Milli(), month(time.March))
	require.NoError(t, err)
	ids := make([]string, 32)
	for i := range ids {
		id, err := gen.NextInShard(t.Context(), 3, 256)
		require.NoError(t, err)
		ids[i] = "(" + id.String() + ")"
	}
	values := " VALUES " + strings.Join(ids, ",")
	my.Run("INSERT INTO by_hash" + values + "; INSERT INTO by_key" + values)
	pg.Run("INSERT INTO by_list" + values)

	assert.EqualValues(t, 32, my.Int("SELECT COUNT(*) FROM by_hash PARTITION (p3)"))
	assert.EqualValues(t, 32, pg.Int("SELECT COUNT(*) FROM by_list_3"))
	assert.Less(t, my.Int("SELECT COUNT(*) FROM by_key PARTITION (p3)"), int64(16))
	assert.Less(t, pg.Int("SELECT COUNT(*) FROM by_list WHERE satisfies_hash_partition('by_hash'::regclass, 16, 3, id)"), int64(16))
	_, err = pg.ExecContext(t.Context(), "ALTER TABLE by_list ADD PRIMARY KEY (id)")
	assert.ErrorContains(t, err, "unsupported PRIMARY KEY")
}

func TestPartitionsAndTimes(t *testing.T) {
	for name, open := range map[string]func(*testing.T) *sqlx.DB{
		"MySQL": func(t *testing.T) *sqlx.DB {
			db := mysqltest.Any(t).NewDB(t)
			db.Run(doctest.Snippet(t, shardingPage, "VALUES LESS THAN"))
			return sqlx.NewDb(db.WithParam("time_zone", "'+09:00'").With(func(c *mysql.Config) { c.ParseTime = true }).DB, "mysql")
		},
		"PostgreSQL": func(t *testing.T) *sqlx.DB {
			db := pgtest.Any(t).NewDB(t)
			db.Run(doctest.Snippet(t, shardingPage, "PARTITION OF"))
			return sqlx.NewDb(db.WithParam("timezone", "America/New_York").DB, "pgx")
		},
	} {
		t.Run(name, func(t *testing.T) {
			db, ctx := open(t), t.Context()
			insert := func(p uid.Parts) error {
				id, err := uid.Milli().Compose(p)
				require.NoError(t, err)
				_, err = db.ExecContext(ctx, db.Rebind("INSERT INTO events (id) VALUES (?)"), id)
				return err
			}
			// The lowest and the highest ID of each month.
			var times []time.Time
			for m := time.January; m <= time.February; m++ {
				first, last := month(m), month(m+1).Add(-time.Millisecond)
				require.NoError(t, insert(uid.Parts{Time: first}))
				require.NoError(t, insert(uid.Parts{Time: last, Worker: 1<<10 - 1, Sequence: 1<<13 - 1}))
				times = append(times, first, last)
			}
			assert.ErrorContains(t, insert(uid.Parts{Time: month(time.March)}), "no partition")

			january := strings.TrimSuffix(doctest.Snippet(t, shardingPage, "WHERE id >="), ";")
			var rows int
			require.NoError(t, db.GetContext(ctx, &rows, "SELECT COUNT(*) FROM ("+january+") AS january"))
			assert.Equal(t, 2, rows)
			assert.Equal(t, []string{"2026_01"}, partitionsRead(t, db, january))

			_, withTime, _ := strings.Cut(doctest.Snippet(t, shardingPage, "AS issued"), "-- "+name)
			withTime, _, _ = strings.Cut(withTime[strings.Index(withTime, "SELECT"):], ";")
			assert.Equal(t, times, timesOf(t, db, withTime+" ORDER BY id"))
			assert.Equal(t, []string{"2026_01", "2026_02"}, partitionsRead(t, db, "SELECT * FROM ("+withTime+") AS e WHERE issued < '2026-01-15'"))

			// The layout's last ID lies past 2038, where some functions of time stop.
			last := strings.Replace(withTime, "events", "(SELECT 9223372036854775807 AS id) AS e", 1)
			assert.Equal(t, []time.Time{uid.Milli().End().Add(-time.Millisecond)}, timesOf(t, db, last))
		})
	}
}

func timesOf(t *testing.T, db *sqlx.DB, query string) (times []time.Time) {
	require.NoError(t, db.SelectContext(t.Context(), &times, query))
	for i := range times {
		times[i] = times[i].UTC()
	}
	return times
}

// partitionsRead returns the months that the server's plan for query names.
func partitionsRead(t *testing.T, db *sqlx.DB, query string) []string {
	explain := "EXPLAIN (FORMAT JSON) "
	if db.DriverName() == "mysql" {
		explain = "EXPLAIN FORMAT=JSON "
	}
	var plan string
	require.NoError(t, db.GetContext(t.Context(), &plan, explain+query))
	return slices.Compact(regexp.MustCompile(`\d{4}_\d\d`).FindAllString(plan, -1))
}
