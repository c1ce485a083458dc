package lease_test

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"sync"
	"time"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

// A mapStore shows what each method must do. A real store keeps its records on a server,
// which compares and writes in one step, as the mutex does here.
type mapStore struct {
	mu      sync.Mutex
	records map[int64]lease.Record
	writes  int
}

func newStore() *mapStore { return &mapStore{records: map[int64]lease.Record{}} }

// List ignores the limit, as it may.
func (s *mapStore) List(ctx context.Context, first, last int64, _ int) ([]lease.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var records []lease.Record
	for id, r := range s.records {
		if first <= id && id <= last {
			r.Expired = time.Now().After(r.Expires)
			records = append(records, r)
		}
	}
	return records, ctx.Err()
}

func (s *mapStore) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.records[old.ID].Version != old.Version { // a missing record's version is empty
		return "", lease.ErrConflict
	}
	s.writes++
	next.Version, next.Expires = strconv.Itoa(s.writes), time.Now().Add(ttl)
	s.records[next.ID] = next
	return next.Version, nil
}

// This example writes a store, checks it, sets it up, and makes IDs with it.
func Example() {
	ctx := context.Background()

	// This belongs in a test, on an empty store that nothing else uses.
	if err := leasetest.TestStore(ctx, newStore()); err != nil {
		log.Fatal(err)
	}

	workers, err := lease.New(newStore(), lease.Config{})
	if err != nil {
		log.Fatal(err)
	}

	// This belongs in a job that runs once, and not in every start.
	if err := workers.Init(ctx, lease.Setup{}); err != nil {
		log.Fatal(err)
	}

	gen, err := uid.NewCached(ctx, workers, uid.CachedConfig{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }() // releases the lease

	id, err := gen.Next()
	fmt.Println(id > 0, err)
	fmt.Println(gen.Layout().Equal(uid.Milli()))
	// Output:
	// true <nil>
	// true
}
