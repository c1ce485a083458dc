package mysqlstore

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
)

// variables are what a write must know of the server and the session.
type variables struct {
	readOnly, flush                   string
	logBin, sessionLogBin, syncBinlog string
	serverUs                          int64
}

// binlogVariables only feed warnings, so a server may lack them, as TiDB does. A missing
// one is taken to have the value in harmlessBinlog.
var (
	binlogVariables = []string{"@@log_bin", "@@sql_log_bin", "@@sync_binlog"}
	harmlessBinlog  = []string{"0", "1", "1"}
)

// A variableReader remembers which variables its server lacks.
type variableReader struct {
	binlog atomic.Pointer[[]string] // if not nil, what to select in place of binlogVariables
}

// read takes one round trip, except when it first misses a variable. It also tells the
// session its completion_type, which saves the commit from asking.
func (r *variableReader) read(ctx context.Context, c *session) (variables, error) {
	binlog := binlogVariables
	if known := r.binlog.Load(); known != nil {
		binlog = *known
	}
	v, err := selectVariables(ctx, c, binlog)
	if !hasNumber(err, noVariable) {
		return v, err
	}
	binlog = slices.Clone(binlogVariables)
	for i, name := range binlog {
		if err := c.GetContext(ctx, new(string), "SELECT "+name+onWriter); hasNumber(err, noVariable) {
			binlog[i] = harmlessBinlog[i]
		} else if err != nil {
			return v, err
		}
	}
	r.binlog.Store(&binlog)
	return selectVariables(ctx, c, binlog)
}

func selectVariables(ctx context.Context, c *session, binlog []string) (v variables, err error) {
	err = c.QueryRowContext(ctx, "SELECT @@read_only, @@innodb_flush_log_at_trx_commit, @@completion_type, "+
		strings.Join(binlog, ", ")+", "+unixMicros("UTC_TIMESTAMP(6)")+onWriter).
		Scan(&v.readOnly, &v.flush, &c.completionType, &v.logBin, &v.sessionLogBin, &v.syncBinlog, &v.serverUs)
	return v, err
}

// isOn reads a boolean variable, which servers give as a number or as a word.
func isOn(value string) bool { return value != "0" && value != "OFF" }

// unixMicros returns the SQL that turns a UTC DATETIME into Unix microseconds.
func unixMicros(datetime string) string {
	return "TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', " + datetime + ")"
}
