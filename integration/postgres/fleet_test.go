package postgres

import (
	"database/sql"
	"math/rand/v2"
	"testing"

	"github.com/uidgen/uidgen/integration/internal/fleet"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/internal/store/pgstore"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/worker/lease"
)

// The sessions have synchronous_commit=off, so a kill of the server undoes any recent
// write that the store did not make durable.
func TestFleet(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	server := pgtest.New(t)
	fleet.Run(t, fleet.Store{Name: "postgres", Incarnations: true, Setup: func(t *testing.T) (string, fleet.Faults) {
		proxy := fleet.NewProxy(t, server.Addr())
		db := withEmptyTable(t, &server.Server)
		return db.WithParam("synchronous_commit", "off").At(proxy.Addr()).DSN(), fleet.Faults{
			Records: newStore(t, db),
			Copy:    func() func() { return copyTable(db, "TRUNCATE") },
			Outages: append(fleet.Outages(proxy),
				fleet.Outage{Begin: func() { server.Freeze(t) }, End: func() { server.Thaw(t) }},
				fleet.Outage{Begin: server.Kill, End: func() { server.Restart(t) }},
			),
		}
	}})
}

// copyTable restores with one of two commands: TRUNCATE changes the incarnation, and DELETE FROM does not.
func copyTable(db *pgtest.DB, empty string) (restore func()) {
	saved := testserver.ScratchName()
	db.Run("CREATE TABLE " + saved + " AS TABLE worker_node_lease")
	return func() {
		db.Run("BEGIN; " + empty + " worker_node_lease; INSERT INTO worker_node_lease TABLE " + saved + "; COMMIT")
	}
}

// openFleetStore picks a driver at random, so that a fleet has both.
func openFleetStore(dsn string) (lease.Store, error) {
	db, err := sql.Open(drivers[rand.N(len(drivers))], dsn)
	if err != nil {
		return nil, err
	}
	return pgstore.New(db, pgstore.Config{})
}
