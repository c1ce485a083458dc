package assigner_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleNewDisposable() {
	ctx := context.Background()
	db, err := sql.Open("mysql", os.Getenv("UIDGEN_DSN"))
	check(err)
	defer func() { _ = db.Close() }()
	check(schema.Apply(ctx, db))

	workers, err := assigner.NewDisposable(db, assigner.DisposableConfig{})
	check(err)
	gen, err := uid.NewCached(ctx, workers, uid.CachedConfig{})
	check(err)
	defer func() { _ = gen.Close() }()
	fmt.Println(gen.Next())
}

func ExampleNewLeased() {
	db, err := sql.Open("mysql", os.Getenv("UIDGEN_DSN")) // a pool for worker IDs alone
	check(err)
	defer func() { _ = db.Close() }()

	workers, err := assigner.NewLeased(db, assigner.LeasedConfig{})
	check(err)
	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{})
	check(err)
	defer func() { _ = gen.Close() }() // releases the lease, so it must run before db.Close
	fmt.Println(gen.Next())
}

func ExampleNewFile() {
	dir, err := os.MkdirTemp("", "uidgen") // a real program keeps its folder
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()

	workers, err := assigner.NewFile(assigner.FileConfig{Dir: dir})
	check(err)

	// Once, or with the command "uidgen init". This machine has only worker ID 100.
	check(workers.Init(context.Background(), lease.Setup{Layout: uid.Milli(), FirstID: 100, Count: 1}))

	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{})
	check(err)
	defer func() { _ = gen.Close() }()

	fmt.Println(gen.Stats().Worker)
	// Output: 100
}
