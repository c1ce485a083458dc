package mysql_test

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/worker"
)

// logs returns what two disposable starts log, and what two leased ones do, on a database of [setUpStore].
func logs(t *testing.T, db *mysqltest.DB, maxDisposable int64) [2]string {
	var disposableLog, leasedLog strings.Builder
	disposable, err := assigner.NewDisposable(db.DB, assigner.DisposableConfig{
		LeaseTable: "NO_LEASES", AllowUnsafeFlush: true, Logger: slog.New(slog.NewTextHandler(&disposableLog, nil)),
	})
	require.NoError(t, err)
	leased := newLeased(t, db, assigner.LeasedConfig{AllowUnsafeFlush: true, Logger: slog.New(slog.NewTextHandler(&leasedLog, nil))})
	for range 2 {
		assign(t, disposable, worker.Request{MaxID: maxDisposable})
		assign(t, leased, standard)
	}
	return [2]string{disposableLog.String(), leasedLog.String()}
}

// assertWarning checks that both assigners warn once with want, or of nothing if it is empty.
func assertWarning(t *testing.T, db *mysqltest.DB, want string) {
	t.Helper()
	for _, log := range logs(t, db, standard.MaxID) {
		if want == "" {
			assert.Empty(t, log)
			continue
		}
		assert.Contains(t, log, want)
		assert.Equal(t, 1, strings.Count(log, "\n"), log)
	}
}

func TestAPowerCutIsWarnedOfOnlyWhereNothingCoversIt(t *testing.T) {
	db := setUpStore(t, &mysqltest.Own(t).Server, 16)
	t.Cleanup(func() { db.Run("SET GLOBAL innodb_flush_log_at_trx_commit = 1") })
	for _, flush := range []string{"0", "2"} {
		db.Run("SET GLOBAL innodb_flush_log_at_trx_commit = " + flush)
		assertWarning(t, db, "")
		assert.Regexp(t, `^[^\n]*cannot skip ahead[^\n]*\n$`, logs(t, db, 1023)[0], "too few worker IDs to skip any")
	}
}

// withClock returns a pool on which the server's clock stands at an offset from now.
func withClock(db *mysqltest.DB, offset time.Duration) *mysqltest.DB {
	return db.WithParam("timestamp", fmt.Sprint(time.Now().Add(offset).Unix()))
}

func TestClockFarFromTheDatabases(t *testing.T) {
	server := &mysqltest.Own(t).Server
	assertWarning(t, setUpStore(t, server, 2).WithParam("time_zone", "'+08:00'"), "")
	assertWarning(t, withClock(setUpStore(t, server, 2), -time.Hour), "ahead=1h0m")
	assertWarning(t, withClock(setUpStore(t, server, 2), time.Hour+30*time.Second), "behind=1h0m")
}

func TestABlockedLogStopsNoStart(t *testing.T) {
	t.Parallel()
	unread, log := io.Pipe()
	defer func() { _ = unread.Close() }()
	db := withClock(setUpStore(t, mysqltest.Any(t), 1), time.Hour)
	assign(t, newLeased(t, db, assigner.LeasedConfig{Logger: slog.New(slog.NewTextHandler(log, nil))}), standard)
}
