package postgres_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/uid"
)

// The store was set up once, with "uidgen init". The program also imports a driver, here _ "github.com/jackc/pgx/v5/stdlib".
func Example() {
	ctx := context.Background()
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL")) // a pool for worker IDs alone
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	db.SetConnMaxLifetime(20 * time.Second) // so that it follows a failover

	workers, err := postgres.New(db, postgres.Config{})
	if err != nil {
		log.Fatal(err)
	}
	gen, err := uid.NewCached(ctx, workers, uid.CachedConfig{})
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
