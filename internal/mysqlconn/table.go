package mysqlconn

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
)

// A Table is a name that is safe to put into SQL.
type Table string

// The default names of the two tables.
const (
	Nodes  Table = "WORKER_NODE"
	Leases Table = "WORKER_NODE_LEASE"
)

var tableName = regexp.MustCompile(`^[0-9A-Za-z_$-]{1,64}$`)

// NewTables checks a config's two names. An empty one means the default.
func NewTables(nodeName, leaseName string) (nodes, leases Table, err error) {
	nodes, leases = cmp.Or(Table(nodeName), Nodes), cmp.Or(Table(leaseName), Leases)
	return nodes, leases, errors.Join(nodes.checkName("Table"), leases.checkName("LeaseTable"))
}

func (t Table) checkName(field string) error {
	if !tableName.MatchString(string(t)) {
		return fmt.Errorf("%s is %q; want 1 to 64 letters, digits, _, $ or - (without the database's name)", field, t)
	}
	return nil
}

// Quoted returns the name as a statement has it.
func (t Table) Quoted() string { return "`" + string(t) + "`" }

// InCatalog returns the WHERE clause that finds the table in information_schema, which hides a table
// on which the user has no right. A placeholder would make the server resolve those costly views twice.
func (t Table) InCatalog() string {
	return " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '" + string(t) + "'"
}
