package mysqlstore

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/uidgen/uidgen/internal/store/storekit"
)

// A checker decides whether a server can be trusted with worker IDs.
type checker struct {
	allowUnsafeFlush bool
	log              *slog.Logger
	clock            storekit.ClockCheck
	warned           sync.Map // of the messages that have been logged
}

// check refuses a server that may not keep what it commits, and warns of lesser risks.
// Every write asks again, since a failover or a SET GLOBAL can change the answer.
func (k *checker) check(ctx context.Context, c *session) error {
	var readOnly, flush, logBin, sessionLogBin, syncBinlog string
	var serverUs int64
	asked := time.Now()
	err := c.QueryRowContext(ctx, "SELECT @@read_only, @@innodb_flush_log_at_trx_commit, @@log_bin, @@sql_log_bin, @@sync_binlog, "+
		unixMicros("UTC_TIMESTAMP(6)")+onWriter).Scan(&readOnly, &flush, &logBin, &sessionLogBin, &syncBinlog, &serverUs)
	switch {
	case err != nil:
		return err
	case isOn(readOnly):
		// Privileged users could still write, to a replica that nobody else reads.
		return errReadOnly
	case flush == "0" && !k.allowUnsafeFlush:
		return errors.New("innodb_flush_log_at_trx_commit is 0, so a server crash can repeat a worker ID; " +
			"set it to 1, or accept the risk with AllowUnsafeFlush")
	}

	if flush == "0" || flush == "2" {
		k.warn("a power cut can repeat a worker ID; set innodb_flush_log_at_trx_commit to 1", "innodb_flush_log_at_trx_commit", flush)
	}
	// Crash recovery rolls back a commit that the binary log lacks. MariaDB's flush 3 syncs the commit itself.
	if isOn(logBin) && syncBinlog != "1" && flush != "3" {
		k.warn("a power cut can repeat a worker ID; set sync_binlog to 1", "sync_binlog", syncBinlog)
	}
	if isOn(logBin) && !isOn(sessionLogBin) {
		k.warn("replicas miss these writes, so a failover can repeat a worker ID; set sql_log_bin to 1", "sql_log_bin", sessionLogBin)
	}
	k.clock.Compare(k.log, asked, time.UnixMicro(serverUs))
	return nil
}

// warn logs each message once.
func (k *checker) warn(message string, args ...any) {
	if _, again := k.warned.LoadOrStore(message, true); !again {
		k.log.Warn("assigner: "+message, args...)
	}
}

// isOn reads a boolean variable, which servers give as a number or as a word.
func isOn(value string) bool { return value != "0" && value != "OFF" }

// unixMicros returns the SQL that turns a UTC DATETIME into Unix microseconds.
func unixMicros(datetime string) string {
	return "TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', " + datetime + ")"
}
