package uidgen_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/uid"
)

// tempStore returns the address of a new folder. A real store must outlive the process.
func tempStore() (address string, remove func()) {
	dir, err := os.MkdirTemp("", "ids")
	if err != nil {
		log.Fatal(err)
	}
	return "file:" + dir, func() { _ = os.RemoveAll(dir) }
}

func Example() {
	ctx := context.Background()
	store, remove := tempStore() // or an address like mysql://app:secret@db/ids
	defer remove()

	// Once, or with the command "uidgen init":
	if err := uidgen.Init(ctx, store, uidgen.Setup{}); err != nil {
		log.Fatal(err)
	}

	// In every process:
	gen, err := uidgen.Open(ctx, store, uid.CachedConfig{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	first, err := gen.Next()
	if err != nil {
		log.Fatal(err)
	}
	second, err := gen.Next()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(first < second, gen.Layout())
	// Output: true 40/10/13/1ms@2024-01-01T00:00:00Z
}

// Two regions with a store each share one layout, and divide its worker IDs.
func ExampleInit() {
	ctx := context.Background()
	store, remove := tempStore()
	defer remove()

	if err := uidgen.Init(ctx, store, uidgen.Setup{Layout: uid.Milli(), FirstID: 512, Count: 512}); err != nil {
		log.Fatal(err)
	}
	gen, err := uidgen.Open(ctx, store, uid.CachedConfig{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()
	fmt.Println(gen.Stats().Worker >= 512)
	// Output: true
}

// A backfill gives an old row an ID of its own time.
func ExampleConnect() {
	ctx := context.Background()
	address, remove := tempStore()
	defer remove()
	if err := uidgen.Init(ctx, address, uidgen.Setup{}); err != nil {
		log.Fatal(err)
	}

	store, err := uidgen.Connect(ctx, address)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()

	backfill, err := uid.NewBackfill(ctx, store, store.Layout())
	if err != nil {
		log.Fatal(err)
	}
	id, err := backfill.At(time.Date(2025, 6, 1, 9, 30, 0, 0, time.UTC))
	if err != nil {
		log.Fatal(err)
	}
	parts, err := store.Layout().Decompose(id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parts.Time)
	// Output: 2025-06-01 09:30:00 +0000 UTC
}
