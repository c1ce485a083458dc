package mysqlconn

// What MySQL's errors mean, and what to do about them.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// Server error numbers that callers act on.
const (
	CounterFull  = 167 // MariaDB's; MySQL gives DuplicateKey
	DuplicateKey = 1062
	NoRight      = 1142
	NoTable      = 1146
)

const (
	noVariable    = 1193
	inTransaction = 1568 // SET TRANSACTION came inside a transaction
	noSuchLevel   = 8048 // TiDB has no READ UNCOMMITTED
)

// ErrReadOnly is a server's read_only or innodb_read_only setting. It is transient, since a
// failover sets it for a moment.
var ErrReadOnly = errors.New("the server is read-only; " + hintPrimary)

const hintPrimary = "unless a failover is under way, connect to the writable primary"

// HasNumber reports whether err is the server error with the given number.
func HasNumber(err error, number uint16) bool { return numberOf(err) == number }

func numberOf(err error) uint16 {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return e.Number
	}
	return 0
}

// Transient reports whether another attempt may succeed. A write that failed this
// way may still have been committed.
func Transient(err error) bool {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return !lasting(e)
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "remote error" {
		return false // the server has refused our TLS
	}
	_, network := errors.AsType[net.Error](err) // includes context.DeadlineExceeded
	return network || Broken(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, context.Canceled) || errors.Is(err, ErrReadOnly)
}

// Broken reports whether the driver has lost its connection, and kept the cause to itself. The text is that
// of driver.ErrBadConn, and of an unexported error that the driver returns from a handshake.
func Broken(err error) bool {
	return errors.Is(err, mysql.ErrInvalidConn) || err != nil && strings.Contains(err.Error(), "bad connection")
}

// Refused reports whether the server has turned a statement down for good. Vitess and TiDB give
// 1105 for what they do not support.
func Refused(err error) bool { return numberOf(err) == 1105 || numberOf(err) != 0 && !Transient(err) }

// lasting reports whether a server error needs a person to mend it. The others cannot be
// listed: each cluster and proxy has its own numbers for a conflict or a failover.
func lasting(e *mysql.MySQLError) bool {
	switch e.Number {
	case DuplicateKey, // the nodes of a changing cluster can pick the same counter value
		1203, 1226: // the user has too many connections
		return false
	case 1130, 1524, 1820, 1862, 3118, 3159, 4151, // the host, the account or a plain connection is refused
		1114, 1467, // the table or its counter is full
		noVariable, 1288, 1364, 1366, 1471, 1665, 3098, 3988: // the server or the table does not suit the statement
		return true
	}
	switch string(e.SQLState[:2]) {
	case "0A", "21", "22", "23", "25", "28", "3D", "42", "45": // bad statements, data, credentials, names and rights
		return true
	}
	return false
}

// LostRace reports whether a write was rolled back because another one changed the same
// row. That is how a cluster answers a write to a node that lags.
func LostRace(err error) bool {
	switch numberOf(err) {
	case 1020, 1213, 3101:
		return true
	case 1180: // a failed commit, with the storage engine's number for a deadlock
		return strings.Contains(err.Error(), "149")
	}
	return false
}

// unreachable reports whether no connection to the server's address could be made.
func unreachable(err error) bool {
	e, ok := errors.AsType[*net.OpError](err)
	return ok && e.Op == "dial"
}

// explain adds the way out to an error that has a known one. A timeout or a broken
// connection has many causes, and gets none.
func explain(err error) error {
	var hint string
	switch numberOf(err) {
	case NoTable:
		hint = "create the tables with `uidgen init`, or for disposable worker IDs with schema.Apply or `uidgen schema --apply`; table names are case-sensitive"
	case 1049:
		hint = "create the database, or correct its name"
	case 1046:
		hint = "name a database, as in mysql://user:password@host/database, or user:password@tcp(host)/database in a DSN"
	case 1045, 1698:
		hint = "check the user and the password"
	case 1524: // MySQL 8.4 also says this of some users that do not exist
		hint = "check the user's name, and that its account has a method of logging in that the server has"
	case 1044, NoRight, 1143:
		hint = "GRANT the missing right: leases need SELECT, INSERT and UPDATE on their table; disposable worker IDs need INSERT on the counter's; " +
			"`uidgen init` needs all of those, SELECT on the counter's table, and CREATE for a table that is missing"
	case 1205:
		hint = "a backup or an open transaction holds a lock on the table"
	case 3159:
		hint = "turn TLS on with the option tls"
	case 1290, 1836:
		hint = hintPrimary
	case 1005, 1015: // these quote the storage engine's number, and 165 is a read-only table
		if !strings.Contains(err.Error(), "errno: 165") {
			return err
		}
		hint = hintPrimary
	case 1792:
		hint = "use a connection to the writable primary, with transaction_read_only off"
	case 1048, 1054, 1364:
		hint = "compare the table with `uidgen schema`; its ID must be AUTO_INCREMENT"
	default:
		if !unreachable(err) {
			return err
		}
		hint = "check that the server runs, and its host and port"
	}
	return fmt.Errorf("%w; %s", err, hint)
}
