package main

import (
	"context"
	"fmt"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/worker/lease"
)

type schemaCmd struct {
	Apply   bool  `help:"Create the tables that the database lacks."`
	Dialect *word `enum:"mysql,postgres,postgresql" placeholder:"KIND" help:"mysql or postgres. Default: that of the store, else mysql."`
	storeFlags
}

func (*schemaCmd) Help() string {
	return `"uidgen init" creates the tables too, so this is for a migration tool, or for disposable worker IDs. The SQL only creates what is missing. It never drops or alters. Kubernetes and files need no schema.

Example:

	uidgen schema --apply --store mysql://admin:secret@db/ids`
}

func (c *schemaCmd) Run(ctx context.Context) error {
	a, err := c.target()
	if err != nil {
		return usageError{err}
	}
	text, err := schema.SQLNamed(a.Table, a.LeaseTable)
	if a.Kind == address.PostgreSQL {
		text, err = postgres.SQLNamed(a.LeaseTable)
	}
	if err != nil {
		return usageError{err}
	}
	if !c.Apply {
		_, err := fmt.Print(text)
		return err
	}
	return c.withStore(lease.Config{}, func(s *backend.Store) error {
		if err := s.Records.(lease.Creator).Create(ctx); err != nil {
			return err
		}
		_, err := fmt.Println("The schema is in place.")
		return err
	})
}

// target returns the database, or only its kind if it is not needed.
func (c *schemaCmd) target() (a address.Address, err error) {
	dialect := address.MySQL
	if c.Dialect != nil && !c.Dialect.is("mysql") {
		dialect = address.PostgreSQL
	}
	if !c.Apply && !c.hasStore() {
		return address.Address{Kind: dialect}, nil
	}
	switch a, err = c.address(); {
	case err != nil:
	case a.Kind != address.MySQL && a.Kind != address.PostgreSQL:
		err = fmt.Errorf("a store in %s needs no schema; `uidgen init` sets it up", a.Kind)
	case c.Dialect != nil && dialect != a.Kind:
		err = fmt.Errorf("the address is not for %s; drop --dialect", *c.Dialect)
	}
	return a, err
}
