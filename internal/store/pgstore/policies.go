package pgstore

// Row-level security.
//
// No policy can repeat an ID. A hidden row still has its key, so it cannot be created again,
// and an UPDATE that a policy stops changes nothing. But the server reports neither, so both
// would pass for lost races. Policies that let the role do everything are accepted.

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/uidgen/uidgen/worker/lease"
)

const policyHint = "let the role's policies select, insert and update every row, or disable row-level security on the table"

// policies has a letter for each permissive policy that applies to the role, and an
// onCondition for each policy that may hide rows.
type policies string

// All but the last are the values of pg_policy.polcmd.
const (
	forAll      = "*"
	forSelect   = "r"
	forUpdate   = "w"
	onCondition = "?"
)

// policiesSQL returns an expression for the policies of t. A role to which row-level
// security does not apply has, in effect, one policy for all commands.
func policiesSQL(t table) string {
	return fmt.Sprintf(`CASE WHEN NOT row_security_active(%[1]s::regclass) THEN '%[2]s' ELSE (
		SELECT coalesce(string_agg(concat(
			CASE WHEN polpermissive THEN polcmd END,
			CASE WHEN coalesce(pg_get_expr(polqual, polrelid), '') <> 'true' AND polcmd <> 'a' THEN '%[3]s' END), ''), '')
		FROM pg_catalog.pg_policy WHERE polrelid = %[1]s::regclass
			AND EXISTS (SELECT FROM unnest(polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END)) END`,
		literal(t.quoted()), forAll, onCondition)
}

func (p policies) cover(command string) bool { return strings.ContainsAny(string(p), forAll+command) }

func (p policies) conditional() bool { return strings.Contains(string(p), onCondition) }

// admitRead refuses a table that shows the role no rows. What a condition hides cannot be
// known, so that gets a warning.
func (s *Store) admitRead(found inspection) error {
	if !found.policies.cover(forSelect) {
		return found.blocked("no policy lets this role select")
	}
	if found.policies.conditional() && !s.warnedOfPolicy.Swap(true) {
		s.log.Warn("postgres: a row-level security policy has a condition; leases that it hides can be neither listed nor taken",
			"table", found.table.String())
	}
	return nil
}

// checkPolicies tells a write in place of old that a policy stopped from one that lost a
// race. After a lost race, the row no longer looks as the writer saw it.
func (i inspection) checkPolicies(ctx context.Context, conn *sql.Conn, old lease.Record) error {
	if !i.policies.conditional() {
		return nil
	}
	asSeen := fmt.Sprintf("EXISTS (SELECT FROM ONLY %s WHERE %s)", i.table.quoted(), unchanged(old))
	if old.Version == "" {
		asSeen = fmt.Sprintf("NOT EXISTS (SELECT FROM ONLY %s WHERE worker_id = %d)", i.table.quoted(), old.ID)
	}
	n, err := exec(ctx, conn, "SELECT WHERE "+asSeen+" AND "+i.stillTrue())
	if err == nil && n > 0 {
		err = i.blocked(fmt.Sprintf("a policy keeps this role from row %d", old.ID))
	}
	return err
}

func (i inspection) blocked(how string) error {
	return lease.Permanent(fmt.Errorf("%s has row-level security, and %s; %s", i.table, how, policyHint))
}
