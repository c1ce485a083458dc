package uid_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"sync"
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
		Layout:       uid.Twitter(),
		MaxLead:      10 * time.Millisecond,
		RejectedTake: uid.WaitAtMaxLead,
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

// Each goroutine takes a handle of its own, and so does not slow the others down.
func ExampleCachedGenerator_Local() {
	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{Layout: uid.Wide()})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	var ids [4][1000]uid.ID
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() {
			local := gen.Local()
			for j := range ids[i] {
				id, err := local.Next()
				if err != nil {
					log.Fatal(err)
				}
				ids[i][j] = id
			}
		})
	}
	wg.Wait()
	fmt.Println(ids[0][0] < ids[0][999], ids[0][0] != ids[1][0])
	// Output: true true
}

// A request gives up on an ID when its own deadline passes.
func ExampleCachedGenerator_NextContext() {
	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{
		MaxLead:      time.Second,
		RejectedTake: uid.WaitAtMaxLead,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	id, err := gen.NextContext(ctx)
	fmt.Println(id > 0, err)
	// Output: true <nil>
}

// New IDs lie above one that another generator made, even if that one ran ahead of the clock.
func ExampleCachedConfig_after() {
	highest, err := uid.Standard().Compose(uid.Parts{Time: time.Now().Add(time.Minute), Worker: 900})
	if err != nil {
		log.Fatal(err)
	}
	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{After: highest})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	id, err := gen.Next()
	fmt.Println(id > highest, err)
	// Output: true <nil>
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

// An order gets an ID on its customer's shard, so that id % 16 finds it.
func ExampleCachedGenerator_NextInShard() {
	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{Layout: uid.Wide()})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	const shards = 16
	customer := uid.ID(536870912000008195)
	order, err := gen.NextInShard(context.Background(), int(customer%shards), shards)
	fmt.Println(customer%shards, order%shards, err)
	// Output: 3 3 <nil>
}

// Rows that were made before there were IDs get IDs of their own times, in any order.
func ExampleNewBackfill() {
	layout, err := uid.ParseLayout("32/10/21@2010-01-01T00:00:00Z")
	if err != nil {
		log.Fatal(err)
	}
	backfill, err := uid.NewBackfill(context.Background(), workers, layout)
	if err != nil {
		log.Fatal(err)
	}
	for _, year := range []int{2019, 2012} {
		id, err := backfill.At(time.Date(year, time.March, 1, 9, 30, 0, 0, time.UTC))
		if err != nil {
			log.Fatal(err)
		}
		parts, _ := layout.Decompose(id)
		fmt.Println(parts.Time)
	}
	// Output:
	// 2019-03-01 09:30:00 +0000 UTC
	// 2012-03-01 09:30:00 +0000 UTC
}

// Short-lived goroutines, such as a server's, can share handles through a pool.
func ExampleCachedGenerator_Local_pool() {
	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{Layout: uid.Wide()})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()
	handles := sync.Pool{New: func() any { return gen.Local() }}

	local := handles.Get().(*uid.Local)
	id, err := local.Next()
	handles.Put(local)
	fmt.Println(id > 0, err)
	// Output: true <nil>
}
