package mysqlstore

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/uidgen/uidgen/internal/mysqlconn"
)

// variables are what a write must know of the server and the session.
type variables struct {
	readOnly, innodbReadOnly, flush   string
	logBin, sessionLogBin, syncBinlog string
	serverUs                          int64
}

// A server may lack optionalVariables, as TiDB lacks some, since they only give a warning or a
// better error. A missing one is taken to have the value in harmlessValues.
var (
	optionalVariables = []string{"@@innodb_read_only", "@@log_bin", "@@sql_log_bin", "@@sync_binlog"}
	harmlessValues    = []string{"0", "0", "1", "1"}
)

// A variableReader remembers which variables its server lacks.
type variableReader struct {
	optional atomic.Pointer[[]string] // if not nil, what to select in place of optionalVariables
}

// read takes one round trip, except when it first misses a variable. It also tells the
// session its completion_type, which saves the commit from asking.
func (r *variableReader) read(ctx context.Context, c *mysqlconn.Session) (variables, error) {
	optional := optionalVariables
	if known := r.optional.Load(); known != nil {
		optional = *known
	}
	v, err := selectVariables(ctx, c, optional)
	if !mysqlconn.HasNumber(err, mysqlconn.NoVariable) {
		return v, err
	}
	optional = slices.Clone(optionalVariables)
	for i, name := range optional {
		if err := c.GetContext(ctx, new(string), "SELECT "+name+mysqlconn.OnWriter); mysqlconn.HasNumber(err, mysqlconn.NoVariable) {
			optional[i] = harmlessValues[i]
		} else if err != nil {
			return v, err
		}
	}
	r.optional.Store(&optional)
	return selectVariables(ctx, c, optional)
}

func selectVariables(ctx context.Context, c *mysqlconn.Session, optional []string) (v variables, err error) {
	err = c.QueryRowContext(ctx, "SELECT @@read_only, @@innodb_flush_log_at_trx_commit, @@completion_type, "+
		strings.Join(optional, ", ")+", "+unixMicros("UTC_TIMESTAMP(6)")+mysqlconn.OnWriter).
		Scan(&v.readOnly, &v.flush, &c.CompletionType, &v.innodbReadOnly, &v.logBin, &v.sessionLogBin, &v.syncBinlog, &v.serverUs)
	return v, err
}

// isOn reads a boolean variable, which servers give as a number or as a word.
func isOn(value string) bool { return value != "0" && value != "OFF" }

// unixMicros returns the SQL that turns a UTC DATETIME into Unix microseconds.
func unixMicros(datetime string) string {
	return "TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', " + datetime + ")"
}
