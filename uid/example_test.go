package uid_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// workers stands in for an assigner of package assigner, whose examples use MySQL and files.
var workers = worker.AssignerFunc(func(context.Context, worker.Request) (worker.Grant, error) {
	return worker.Grant{ID: 7, Disposable: true}, nil
})

func ExampleNewCached() {
	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	id, err := gen.Next()
	fmt.Println(id > 0, err)
	// Output: true <nil>
}

func ExampleNewDefault() {
	gen, err := uid.NewDefault(context.Background(), assigner.Static(3), uid.Config{Layout: uid.Twitter()})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	id, _ := gen.Next()
	parts, err := gen.Layout().Decompose(id)
	fmt.Println(parts.Worker, err)
	// Output: 3 <nil>
}

// With a cap on the lead and a handler that waits, a batch job runs at the layout's own rate.
func ExampleCachedGenerator_Fill() {
	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{
		Layout:  uid.Twitter(),
		MaxLead: 10 * time.Millisecond,
		RejectedTake: func(r uid.Rejection) error {
			if errors.Is(r.Cause, uid.ErrMaxLead) {
				return nil // wait for the clock
			}
			return r.Cause
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	ids := make([]uid.ID, 100_000)
	err = gen.Fill(context.Background(), ids)
	fmt.Println(gen.Stats().Issued, err)
	// Output: 100000 <nil>
}

func ExampleLayout_Decompose() {
	layout, err := uid.ParseLayout("29/21/13@2016-09-20T00:00:00+08:00")
	if err != nil {
		log.Fatal(err)
	}
	parts, err := layout.Decompose(180363646902239241)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parts.Time.Format(time.RFC3339), parts.Worker, parts.Sequence)
	// Output: 2017-01-19T12:15:46+08:00 4 9
}

func ExampleLayout_Bounds() {
	day := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	lo, hi, err := uid.Standard().Bounds(day, day.Add(24*time.Hour-1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("WHERE id BETWEEN", lo, "AND", hi)
	// Output: WHERE id BETWEEN 270892177293312000 AND 271634347642060799
}

func ExampleID() {
	id := uid.ID(180363646902239241)
	text, _ := json.Marshal(id)
	fmt.Println(id, id.Base32(), string(text))
	// Output: 180363646902239241 05067S0001009 "180363646902239241"
}
