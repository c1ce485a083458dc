// Package backfill_test runs the program examples/backfill.
package backfill_test

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

var program = proc.Example("backfill")

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer mysqltest.Shutdown()
	defer pgtest.Shutdown()
	m.Run()
}

// tenYears is like Standard, reaches back further, and lasts to 2082.
var tenYears = uid.Layout{TimeBits: 31, WorkerBits: 19, SeqBits: 13, Epoch: time.Date(2014, 1, 1, 0, 0, 0, 0, time.UTC), Tick: time.Second}

const slowBy = 2 * time.Minute // the clocks of the live generators

// A shop is a database that is also the store.
type shop struct {
	*sql.DB
	dsn   string
	flags []string
}

func newShop(t *testing.T, db *sql.DB, dsn string) shop {
	require.NoError(t, uidgen.Init(t.Context(), dsn, uidgen.Setup{Layout: tenYears}))
	return shop{DB: db, dsn: dsn}
}

func TestKilledRuns(t *testing.T) {
	t.Run("mysql", func(t *testing.T) {
		t.Parallel()
		db := mysqltest.Any(t).NewDB(t).With(func(c *mysql.Config) { c.ParseTime = true })
		db.Run(createOrders("DATETIME"))
		testKilledRuns(t, shop{DB: db.DB, dsn: db.DSN()})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		db := pgtest.Any(t).NewDB(t)
		db.Run(createOrders("TIMESTAMP"))
		testKilledRuns(t, shop{DB: db.DB, dsn: db.DSN()})
	})
}

// Three runs are killed in the middle, and three more finish their work. The store has only six
// worker IDs, so six live generators take over those of the runs.
func testKilledRuns(t *testing.T, s shop) {
	const workers = 6
	require.NoError(t, uidgen.Init(t.Context(), s.dsn, uidgen.Setup{Layout: tenYears, Count: workers}))
	count := testsize.Pick(20_000, 1_000_000)
	s.insertOrders(t, count)
	var ids idlog.Log
	startThree := func() []process {
		runs := []process{s.start(t), s.start(t), s.start(t)}
		for _, run := range runs {
			run.awaitWorker(t)
		}
		return runs
	}

	// A locked row keeps the runs from finishing before the kill, however quick they are.
	barrier, err := s.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = barrier.ExecContext(t.Context(), fmt.Sprintf("SELECT id FROM orders WHERE number = %d FOR UPDATE", count*2/3))
	require.NoError(t, err)
	runs := startThree()
	for began := time.Now(); s.count(t, fmt.Sprint("id IS NULL AND number = ", count/2)) > 0; time.Sleep(20 * time.Millisecond) {
		require.Less(t, time.Since(began), 10*time.Minute, "half of the rows are not served")
	}
	for _, run := range runs {
		require.NoError(t, run.Process.Kill())
		require.EqualError(t, run.Wait(), "signal: killed", run.log())
	}
	served := s.readIDs(t, count/2)
	require.Positive(t, s.count(t, "id IS NULL"))

	runs = startThree() // the locked row still lacks an ID, so each of them takes a worker ID
	for range workers {
		serveLive(t, s.dsn, &ids)
	}
	require.NoError(t, barrier.Rollback())
	for _, run := range runs {
		require.NoError(t, run.Wait(), run.log())
	}
	require.Zero(t, s.count(t, "id IS NULL"))
	all := s.readIDs(t, count)
	require.Len(t, all, count)
	assert.True(t, slices.Equal(served, all[:len(served)]), "a row's ID has changed")
	slices.Sort(all)
	ids.Add("the rows", all...)
	ids.Check(t)
}

// insertOrders adds rows 1 to count, whose times are in random order. Most are spread over ten
// years. A fifth share one midnight, and a fifth are of the time that the slow clocks show.
func (s shop) insertOrders(t *testing.T, count int) {
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now().UTC()
	var values []string
	for number := 1; number <= count; number++ {
		created := now.Add(-time.Duration(random.Int64N(int64(10 * 365 * 24 * time.Hour))))
		switch random.IntN(5) {
		case 0:
			created = midnight
		case 1:
			created = now.Add(-time.Duration(random.Int64N(int64(slowBy))))
		}
		if values = append(values, fmt.Sprintf("(%d, '%s')", number, created.Format(time.DateTime))); number%10_000 == 0 {
			_, err := s.ExecContext(t.Context(), "INSERT INTO orders (number, created) VALUES "+strings.Join(values, ","))
			require.NoError(t, err)
			values = values[:0]
		}
	}
}

var midnight = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// readIDs returns the IDs of the rows up to last, and checks that each has its row's time.
func (s shop) readIDs(t *testing.T, last int) (ids []uid.ID) {
	rows, err := s.QueryContext(t.Context(), fmt.Sprintf("SELECT id, created FROM orders WHERE number <= %d ORDER BY number", last))
	require.NoError(t, err)
	defer func() { _ = rows.Close() }()
	spill := time.Duration(last>>tenYears.SeqBits) * tenYears.Tick // a full tick spills into the next
	for rows.Next() {
		var id uid.ID
		var created time.Time
		require.NoError(t, rows.Scan(&id, &created))
		parts, err := tenYears.Decompose(id)
		require.NoError(t, err)
		if late := parts.Time.Sub(created); late != 0 && (late < 0 || late > spill || created.Sub(midnight).Abs() > spill) {
			require.FailNow(t, "an ID has the wrong time", "%d is of %v, and its row of %v", id, parts.Time, created)
		}
		ids = append(ids, id)
	}
	require.NoError(t, rows.Err())
	return ids
}

func (s shop) count(t *testing.T, condition string) (n int) {
	require.NoError(t, s.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM orders WHERE "+condition).Scan(&n))
	return n
}

// A process is one run of the program.
type process struct {
	*exec.Cmd
	logFile string
}

func (s shop) start(t *testing.T) process {
	path, err := program()
	require.NoError(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	p := process{proc.Command(path, s.flags...), log.Name()}
	p.Env, p.Stderr = append(p.Env, "UIDGEN_STORE="+s.dsn, "ORDERS_DSN="+s.dsn), log
	require.NoError(t, errors.Join(p.Start(), log.Close()))
	t.Cleanup(func() { _ = p.Process.Kill() })
	return p
}

func (p process) log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

// awaitWorker returns once p owns a worker ID's past, and is done with the store.
func (p process) awaitWorker(t *testing.T) {
	poll.Until(t, "a run takes a worker ID", func() bool {
		log := p.log()
		require.NotContains(t, log, "ERROR")
		return strings.Contains(log, "worker ID given back")
	})
}

// serveLive has a generator with a slow clock use up whole ticks, for longer than its clock
// is behind. It holds its worker ID until the test ends.
func serveLive(t *testing.T, store string, into *idlog.Log) {
	g, err := uidgen.Open(t.Context(), store, uid.CachedConfig{MaxLead: time.Hour, Now: func() time.Time { return time.Now().Add(-slowBy) }})
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	ids := make([]uid.ID, int(slowBy/tenYears.Tick+10)<<tenYears.SeqBits)
	require.NoError(t, g.Fill(t.Context(), ids))
	into.Add(fmt.Sprint("the generator after worker ID ", g.Stats().Worker), ids...)
}
