package backfill_test

// How the program reads the column created.

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/uid"
)

// eightAM is midnight, as a clock at +08:00 shows it.
var eightAM = midnight.Add(8 * time.Hour)

func TestAMySQLServerInAnotherZone(t *testing.T) {
	server := mysqltest.Own(t)
	admin := server.NewDB(t)
	admin.Run("SET GLOBAL time_zone = '+08:00'")
	t.Cleanup(func() { admin.Run("SET GLOBAL time_zone = DEFAULT") })
	shanghai, err := time.LoadLocation("Asia/Shanghai")
	require.NoError(t, err)

	for _, c := range []struct {
		column string
		loc    *time.Location
		want   time.Time
	}{
		{"TIMESTAMP", time.UTC, midnight},
		{"TIMESTAMP(6)", shanghai, midnight},
		{"DATETIME", time.UTC, eightAM},
		{"DATETIME(3)", shanghai, midnight},
		{"DATE", time.UTC, midnight},
	} {
		t.Run(fmt.Sprint(c.column, " with loc ", c.loc), func(t *testing.T) {
			db := server.NewDB(t).With(func(cfg *mysql.Config) { cfg.ParseTime, cfg.Loc = true, c.loc })
			s := newShop(t, db.DB, db.DSN())
			db.Run(createOrders(c.column, eightAM.Format(time.DateTime)))
			run := s.start(t)
			require.NoError(t, run.Wait(), run.log())
			assert.Equal(t, c.want, s.timeOfID(t, 1))
		})
	}
}

func TestAPostgreSQLServerInAnotherZone(t *testing.T) {
	for column, want := range map[string]time.Time{"TIMESTAMPTZ": midnight, "TIMESTAMP": eightAM} {
		t.Run(column, func(t *testing.T) {
			db := pgtest.Any(t).NewDB(t)
			db.Run(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = %L', current_database(), 'Asia/Shanghai'); END $$`)
			db.Run(createOrders(column, eightAM.Format(time.DateTime)+"+08"))
			s := newShop(t, db.DB, db.DSN())
			run := s.start(t)
			require.NoError(t, run.Wait(), run.log())
			assert.Equal(t, want, s.timeOfID(t, 1))
		})
	}
}

func TestRowsWithNoUsableTime(t *testing.T) {
	good := midnight.Format(time.DateTime)
	early, late := tenYears.Epoch.Add(-time.Second).Format(time.DateTime), time.Now().AddDate(1, 0, 0).Format(time.DateTime)
	for column, bad := range map[string][]string{
		"TIMESTAMP": {"0000-00-00", "", early},
		"DATETIME":  {"0000-00-00", "", late, "2020-00-00"},
	} {
		t.Run("mysql "+column, func(t *testing.T) {
			db := mysqltest.Any(t).NewDB(t)
			db.Run("SET sql_mode = '', time_zone = '+00:00';" + createOrders(column, append(bad, good)...))
			testRowsAreLeft(t, newShop(t, db.DB, db.DSN()), len(bad))
		})
	}
	t.Run("postgres", func(t *testing.T) {
		db := pgtest.Any(t).NewDB(t)
		db.Run(createOrders("TIMESTAMP", "", "-infinity", "infinity", early, late, good))
		testRowsAreLeft(t, newShop(t, db.DB, db.DSN()), 5)
	})
}

// testRowsAreLeft is for a table that has so many bad rows, and then a good one.
func testRowsAreLeft(t *testing.T, s shop, bad int) {
	runAndFail := func() (log string) {
		run := s.start(t)
		require.EqualError(t, run.Wait(), "exit status 1", run.log())
		named := regexp.MustCompile(`row left without an ID number=(\d+)`).FindAllStringSubmatch(run.log(), -1)
		require.Len(t, named, bad, run.log())
		for i, match := range named {
			assert.Equal(t, strconv.Itoa(i+1), match[1])
		}
		assert.Equal(t, bad, s.count(t, "id IS NULL"))
		assert.Equal(t, midnight, s.timeOfID(t, bad+1))
		return run.log()
	}
	assert.Contains(t, runAndFail(), "worker ID taken")
	log := runAndFail()
	assert.NotContains(t, log, "worker ID taken", "a run that can serve no row spends a worker ID")

	assert.Contains(t, log, "set their column created to a time from "+tenYears.Epoch.Format(time.RFC3339))
	_, err := s.ExecContext(t.Context(), fmt.Sprintf("UPDATE orders SET created = '%s' WHERE id IS NULL", eightAM.Format(time.DateTime)))
	require.NoError(t, err)
	run := s.start(t)
	require.NoError(t, run.Wait(), run.log())
	assert.Zero(t, s.count(t, "id IS NULL"))
}

func TestRowsThatAreOlderThanTheFloor(t *testing.T) {
	db := pgtest.Any(t).NewDB(t)
	db.Run(createOrders("TIMESTAMP", "2018-01-01", "2019-01-01", midnight.Format(time.DateTime)))
	s := newShop(t, db.DB, db.DSN())
	after, err := tenYears.Compose(uid.Parts{Time: midnight.Add(-tenYears.Tick)})
	require.NoError(t, err)
	require.NoError(t, uidgen.Init(t.Context(), s.dsn, uidgen.Setup{Layout: tenYears, After: after}))

	run := s.start(t)
	require.EqualError(t, run.Wait(), "exit status 1", run.log())
	assert.Contains(t, run.log(), "older than the store's floor: 2; run this again with -or-now")
	assert.Equal(t, 1, strings.Count(run.log(), "WARN"), run.log())
	assert.Equal(t, 2, s.count(t, "id IS NULL"))

	began := time.Now().Truncate(tenYears.Tick)
	s.flags = []string{"-or-now"}
	run = s.start(t)
	require.NoError(t, run.Wait(), run.log())
	assert.WithinRange(t, s.timeOfID(t, 1), began, time.Now())
	assert.WithinRange(t, s.timeOfID(t, 2), began, time.Now())
	assert.Equal(t, midnight, s.timeOfID(t, 3))
}

// createOrders returns the SQL for a table whose rows, from number 1, have these times. An
// empty one is NULL.
func createOrders(column string, times ...string) string {
	script := fmt.Sprintf("CREATE TABLE orders (number BIGINT PRIMARY KEY, created %s NULL, id BIGINT);", column)
	for i, created := range times {
		value := "NULL"
		if created != "" {
			value = "'" + created + "'"
		}
		script += fmt.Sprintf("INSERT INTO orders (number, created) VALUES (%d, %s);", i+1, value)
	}
	return script
}

func (s shop) timeOfID(t *testing.T, number int) time.Time {
	var id uid.ID
	require.NoError(t, s.QueryRowContext(t.Context(), fmt.Sprint("SELECT id FROM orders WHERE number = ", number)).Scan(&id))
	parts, err := tenYears.Decompose(id)
	require.NoError(t, err)
	return parts.Time.UTC()
}
