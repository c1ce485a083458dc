package postgres_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/uid"
)

// The program also imports a driver, here _ "github.com/jackc/pgx/v5/stdlib".
func Example() {
	ctx := context.Background()
	db, err := sql.Open("pgx", os.Getenv("UIDGEN_DSN")) // a pool for worker IDs alone
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	if err := postgres.Apply(ctx, db); err != nil {
		log.Fatal(err)
	}

	workers, err := postgres.New(db, postgres.Config{})
	if err != nil {
		log.Fatal(err)
	}
	gen, err := uid.NewCached(ctx, workers, uid.CachedConfig{Layout: uid.Wide()})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }() // releases the lease, before db is closed

	fmt.Println(gen.Next())
}

// A migration tool can create the table that Config.Table names.
func ExampleSQLNamed() {
	statement, err := postgres.SQLNamed("ids.leases")
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(statement) {
		if strings.HasPrefix(line, "CREATE") {
			fmt.Print(line)
		}
	}
	// Output: CREATE TABLE IF NOT EXISTS "ids"."leases" (
}
