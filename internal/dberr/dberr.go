// Package dberr classifies MySQL errors and says what to do about them.
package dberr

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/go-sql-driver/mysql"
)

// Server error numbers that callers act on.
const (
	DuplicateKey = 1062
	NoTable      = 1146
)

// Is reports whether err is the server error with the given number.
func Is(err error, number uint16) bool { return numberOf(err) == number }

func numberOf(err error) uint16 {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return e.Number
	}
	return 0
}

// Passing reports whether another attempt may succeed. A write that failed this
// way may still have been committed.
func Passing(err error) bool {
	switch numberOf(err) {
	case 1040, 1203, // too many connections
		1053, 1317, 1927, // shutting down, interrupted, killed
		1205, 1213: // lock wait timeout, deadlock
		return true
	}
	return unreachable(err)
}

func unreachable(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

// Explain adds the way out to an error that has a known one.
func Explain(err error) error {
	var hint string
	switch numberOf(err) {
	case NoTable:
		hint = "create the tables with schema.Apply or `uidgen schema --apply`; table names are case-sensitive"
	case 1049:
		hint = "create the database, or correct its name in the DSN"
	case 1046:
		hint = "name a database in the DSN, as in user:password@tcp(host:3306)/database"
	case 1045, 1698:
		hint = "check the user and the password in the DSN"
	case 1044, 1142, 1143:
		hint = "GRANT the missing right: disposable IDs need INSERT; leases need SELECT, INSERT and UPDATE; the schema needs CREATE"
	case 1290, 1792, 1836:
		hint = "point the DSN at the writable primary"
	case 1054, 1364:
		hint = "compare the table with `uidgen schema`; its ID must be AUTO_INCREMENT"
	default:
		if !unreachable(err) {
			return err
		}
		hint = "check that the server runs and that the DSN has its address"
	}
	return fmt.Errorf("%w; %s", err, hint)
}
