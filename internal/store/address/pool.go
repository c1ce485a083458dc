package address

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/uidgen/uidgen/worker/lease"
)

// A database is what an address gives for MySQL or PostgreSQL, at the time when it is read.
type database struct {
	driver.Connector

	// place has each part of the address that chooses the store, and so must outlast a rotation.
	place []string

	// reread reads the address again, with the files that it names.
	reread func() (Address, error)
}

// OpenDB returns a pool of connections to a MySQL or PostgreSQL store. It does not contact the server.
//
// Each new connection uses the password and the certificates that are in their files by then. None
// outlasts a third of the TTL, so when a host name moves to a new primary, the holder writes there
// before its lease can expire.
func (a Address) OpenDB() (*sql.DB, error) {
	if a.db == nil {
		return nil, errors.New("the address names no database")
	}
	db := sql.OpenDB(a.db)
	db.SetConnMaxLifetime(cmp.Or(a.TTL, lease.DefaultTTL) / 3)
	return db, nil
}

// Connect connects as the address says now.
func (d *database) Connect(ctx context.Context) (driver.Conn, error) {
	now, err := d.reread()
	if err != nil {
		return nil, fmt.Errorf("reading the address again for a new connection: %w", err)
	}
	if now.db == nil || !slices.Equal(now.db.place, d.place) {
		return nil, errors.New("the address now names another store, in which this process holds no worker ID; " +
			"put back its host, database and tables, or restart the process")
	}
	return now.db.Connector.Connect(ctx)
}
