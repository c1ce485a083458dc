package mysqlstore

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/uidgen/uidgen/internal/mysqlconn"
	"github.com/uidgen/uidgen/worker/lease"
)

// A checker decides whether a server can be trusted with worker IDs.
type checker struct {
	allowUnsafeFlush bool
	log              *slog.Logger
	reader           variableReader
	clock            lease.ClockCheck
	warned           sync.Map // of the messages that have been logged
}

// check refuses a server that may not keep what it commits, and warns of lesser risks.
// Every write asks again, since a failover or a SET GLOBAL can change the answer.
func (k *checker) check(ctx context.Context, c *mysqlconn.Session) error {
	asked := time.Now()
	v, err := k.reader.read(ctx, c)
	switch {
	case err != nil:
		return err
	case isOn(v.readOnly), isOn(v.innodbReadOnly): // an Aurora reader sets only the second
		// Under read_only, privileged users could still write, to a replica that nobody else reads.
		return mysqlconn.ErrReadOnly
	case v.flush == "0" && !k.allowUnsafeFlush:
		return errors.New("innodb_flush_log_at_trx_commit is 0, so a server crash can repeat a worker ID; " +
			"set it to 1, or accept the risk with AllowUnsafeFlush (--allow-unsafe-flush)")
	}

	if v.flush == "0" || v.flush == "2" {
		k.warn("a power cut can repeat a worker ID; set innodb_flush_log_at_trx_commit to 1", "innodb_flush_log_at_trx_commit", v.flush)
	}
	// Crash recovery rolls back a commit that the binary log lacks. MariaDB's flush 3 syncs the commit itself.
	if isOn(v.logBin) && v.syncBinlog != "1" && v.flush != "3" {
		k.warn("a power cut can repeat a worker ID; set sync_binlog to 1", "sync_binlog", v.syncBinlog)
	}
	if isOn(v.logBin) && !isOn(v.sessionLogBin) {
		k.warn("replicas miss these writes, so a failover can repeat a worker ID; set sql_log_bin to 1", "sql_log_bin", v.sessionLogBin)
	}
	k.clock.Compare(k.log, asked, time.UnixMicro(v.serverUs))
	return nil
}

// warn logs each message once.
func (k *checker) warn(message string, args ...any) {
	if _, again := k.warned.LoadOrStore(message, true); !again {
		k.log.Warn("assigner: "+message, args...)
	}
}
