package pgstore

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/uidgen/uidgen/worker/lease"
)

const serializationFailure = "40001"

var errNilDB = errors.New(`db is nil; open one with sql.Open("pgx", dsn), or with another PostgreSQL driver`)

// hints has the way out of errors that have only one, by SQLSTATE.
var hints = map[string]string{
	"25006": "the session is read-only; give the address of the primary, with default_transaction_read_only off",
	"26000": preparedHint,
	"28P01": "check the user and the password in the address",
	"3D000": "create the database, or correct its name in the address",
	"3F000": "create the schema, or name one that exists, in x-lease-table, Table or search_path",
	"42501": "leases need USAGE on the schema and SELECT, INSERT and UPDATE on the table; creating the table needs CREATE on the schema",
	"42703": "compare the table with `uidgen schema --dialect postgres`",
	"42704": optionHint,
	"42P05": preparedHint,
}

const preparedHint = "the driver's prepared statements do not match the session's; " +
	"if a pooler shares sessions, give pgx default_query_exec_mode=exec in the DSN"

const optionHint = "the driver sends an option that it does not know to the server, so remove any of another driver's from the address; " +
	"use search_path in place of schema, and open a pgxpool's DSN with stdlib.OpenDB(*pool.Config().ConnConfig)"

// sqlState returns the code of a server's error, or "" for any other error.
func sqlState(err error) string {
	type coded interface {
		error
		SQLState() string
	}
	if e, ok := errors.AsType[coded](err); ok {
		return e.SQLState()
	}
	return ""
}

// explain adds the way out to an error that has a known one, and marks an error that
// another attempt would meet again.
func explain(err error) error {
	err = hideDSN(err)
	state := sqlState(err)
	op, _ := errors.AsType[*net.OpError](err)
	switch hint := hints[state]; {
	case state == "42501" && strings.Contains(err.Error(), "row-level security"):
		err = fmt.Errorf("%w; %s", err, policyHint)
	case state == "08P01" && strings.Contains(err.Error(), "unsupported startup parameter"): // PgBouncer's 42704
		return lease.Permanent(fmt.Errorf("%w; remove that option from the address, since the pooler does not take it", err))
	case state == "42P01":
		err = fmt.Errorf("%w; it was dropped or renamed while in use: %w", err, errNoTable)
	case hint != "":
		err = fmt.Errorf("%w; %s", err, hint)
	case op != nil && op.Op == "dial":
		err = fmt.Errorf("%w; check that the server runs and that the address has its host and port", err)
	}
	switch state[:min(len(state), 2)] {
	case "0A", // not supported
		"22", "23", // a value or a constraint
		"28",       // authorization
		"3D", "3F", // no such database or schema
		"42", // rights, names and syntax
		"P0": // raised by a trigger
		return lease.Permanent(err)
	}
	return err
}

// hideDSN replaces an error that quotes a malformed DSN. A driver cannot reliably blank
// the password in text that it could not parse.
func hideDSN(err error) error {
	_, isURL := errors.AsType[*url.Error](err)
	if isURL || strings.HasPrefix(err.Error(), "cannot parse `") || strings.Contains(err.Error(), `missing "=" after`) {
		return lease.Permanent(errors.New("the driver cannot parse the DSN, which is not shown since it may hold a password; " +
			"want postgres://user:password@host:5432/database, with special characters percent-encoded, " +
			"or host=HOST dbname=NAME, with single quotes around a value that has spaces; check its options and files too"))
	}
	return err
}
