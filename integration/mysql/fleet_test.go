package mysql_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestFleet(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	server := mysqltest.New(t)
	fleet.Run(t, breakableMySQL(server))
}

// breakableMySQL is a lease table on a server and a network that can be broken.
func breakableMySQL(server *mysqltest.Local) fleet.Store {
	return fleet.Store{Name: "mysql", Incarnations: true, Setup: func(t *testing.T) (string, fleet.Faults) {
		db := newStore(t, &server.Server)
		proxied, p := throughProxy(t, db)
		return proxied.DSN(), fleet.Faults{
			Records: openMySQLStore(t, db),
			Copy:    func() func() { return copyTables(t, db) },
			Outages: append(fleet.Outages(p),
				fleet.Outage{Begin: func() { server.Freeze(t) }, End: func() { server.Thaw(t) }},
				fleet.Outage{Begin: server.Kill, End: func() { server.Restart(t) }},
				fleet.Outage{Begin: func() { db.Run("SET GLOBAL read_only = 1") }, End: func() { db.Run("SET GLOBAL read_only = 0") }},
			),
		}
	}}
}

// copyTables copies both tables. A restore makes them again, as a dump does, but in one step.
func copyTables(t *testing.T, db *mysqltest.DB) (restore func()) {
	clone := func(from, to string) (script string) {
		for _, table := range []string{"WORKER_NODE_LEASE", "WORKER_NODE"} {
			script += fmt.Sprintf("CREATE TABLE %[2]s LIKE %[1]s; INSERT INTO %[2]s SELECT * FROM %[1]s;", from+table, to+table)
		}
		return script
	}
	saved := testserver.ScratchName()
	db.Run(clone("", saved))
	return func() {
		awaitNextSecond(t, db)
		db.Run(clone(saved, "NEW_") + `RENAME TABLE WORKER_NODE TO OLD_NODES, NEW_WORKER_NODE TO WORKER_NODE,
			WORKER_NODE_LEASE TO OLD_LEASES, NEW_WORKER_NODE_LEASE TO WORKER_NODE_LEASE;
			DROP TABLE OLD_NODES, OLD_LEASES`)
	}
}

// awaitNextSecond waits until tables that are made again would have a later CREATE_TIME.
func awaitNextSecond(t *testing.T, db *mysqltest.DB) {
	poll.Until(t, "the tables' second has passed", func() bool {
		return db.Int("SELECT MAX(CREATE_TIME) < NOW(6) - INTERVAL 1020000 MICROSECOND FROM information_schema.TABLES"+
			" WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME LIKE 'WORKER%'") == 1
	})
}

func openFleetStore(dsn string) (lease.Store, error) {
	_ = mysql.SetLogger(new(mysql.NopLogger)) // it fails only for nil
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return nil, err
	}
	return mysqlstore.New(db, mysqlstore.Config{})
}
