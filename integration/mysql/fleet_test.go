package mysql_test

import (
	"database/sql"
	"strings"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/worker"
)

func TestFleet(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	server := mysqltest.New(t)
	fleet.Run(t, breakableMySQL(server, "ranged"), breakableMySQL(server, "minted"))
}

// breakableMySQL is a lease table on a server and a network that can be broken.
func breakableMySQL(server *mysqltest.Local, mode string) fleet.Store {
	return fleet.Store{Name: mode, Setup: func(t *testing.T) (string, []fleet.Outage) {
		db := newStore(t, &server.Server)
		proxied, p := throughProxy(t, db)
		return mode + " " + proxied.DSN(), append(p.Outages(),
			fleet.Outage{Begin: func() { server.Signal(t, syscall.SIGSTOP) }, End: func() { server.Signal(t, syscall.SIGCONT) }},
			fleet.Outage{Begin: server.Kill, End: func() { server.Restart(t) }},
			fleet.Outage{Begin: func() { db.Run("SET GLOBAL read_only = 1") }, End: func() { db.Run("SET GLOBAL read_only = 0") }},
		)
	}}
}

// openFleetStore opens "ranged DSN" or "minted DSN".
func openFleetStore(target string) (worker.Assigner, error) {
	mode, dsn, _ := strings.Cut(target, " ")
	_ = mysql.SetLogger(new(mysql.NopLogger)) // it fails only for nil
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return nil, err
	}
	cfg := assigner.LeasedConfig{TTL: fleet.TTL}
	if mode == "ranged" {
		cfg.Count = fleet.IDs
	}
	return assigner.NewLeased(db, cfg)
}
