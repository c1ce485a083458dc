package main

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/schema"
)

type schemaCmd struct {
	Apply bool `help:"Create the tables that the database lacks."`
	dsnFlag
}

func (*schemaCmd) Help() string {
	return `The SQL only creates what is missing. It never drops or alters.

Example:

	uidgen schema --apply --dsn 'admin:secret@tcp(db:3306)/ids'`
}

func (c *schemaCmd) Run(ctx context.Context) error {
	if !c.Apply {
		_, err := fmt.Print(schema.SQL())
		return err
	}
	return c.withDB(func(db *sql.DB) error {
		// The driver has no timeout of its own for a server that accepts and then says nothing.
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		if err := schema.Apply(ctx, db); err != nil {
			return err
		}
		_, err := fmt.Println("WORKER_NODE and WORKER_NODE_LEASE are in place")
		return err
	})
}
