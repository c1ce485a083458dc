// Package leasetest checks implementations of [lease.Store], and has one in memory.
package leasetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/uidgen/uidgen/worker/lease"
)

// rules are in an order in which each relies only on those before it.
var rules = []struct {
	name, text string
	check      func(*checker, context.Context) error
}{
	{"empty", "TestStore needs a store with no records", (*checker).empty},
	{"create", "Swap with an empty Version creates a record, which List returns", (*checker).create},
	{"replace", "Swap with the current Version replaces that record and no other", (*checker).replace},
	{"exact", "a record's fields come back exactly as they were written", (*checker).exact},
	{"release", "a record with no Token keeps its reservation", (*checker).release},
	{"layout", "the record with LayoutID is kept like any other", (*checker).layout},
	{"create once", "Swap with an empty Version gives ErrConflict if there is a record", (*checker).createOnce},
	{"new version", "every write gives a Version that the record never had", (*checker).newVersion},
	{"old version", "Swap with any Version but the current one gives ErrConflict", (*checker).oldVersion},
	{"deleted", "a record that is missing, or was deleted and made again, matches no earlier Version", (*checker).deleted},
	{"range", "List returns the records from first to last, both included", (*checker).ranges},
	{"limit", "List returns at least limit records, and leaves out only the highest IDs", (*checker).limit},
	{"atomic", "of several Swaps of one Version, one succeeds", (*checker).atomic},
	{"expiry", "a record expires ttl after its last write", (*checker).expiry},
	{"outlast", "an expired record is kept, and is swapped like any other", (*checker).outlast},
	{"context", "a call fails once its context has ended", (*checker).cancelled},
	{"incarnation", "only the layout record has an Incarnation, which stays the same until data may be lost", (*checker).sameIncarnation},
	{"loss", "the Incarnation changes when data is lost", (*checker).newIncarnation},
}

// TestStore checks that store keeps the rules of [lease.Store]. Its error names the first rule
// that was broken, and says what happened.
//
//	if err := leasetest.TestStore(t.Context(), store); err != nil {
//		t.Fatal(err)
//	}
//
// The store must be empty and have no other user, and is not fit for use afterwards.
// TestStore makes a few hundred calls, up to 8 at once, and waits for a ttl of 1 s to pass.
//
// If store also has the method
//
//	Delete(ctx context.Context, id int64) error
//
// then TestStore uses it to check what becomes of a record that someone deletes.
//
// A store need not give a [lease.Record.Incarnation]. If it does, TestStore checks that this stays
// the same. If store also has the method
//
//	LoseData(ctx context.Context) error
//
// then TestStore calls that last, and checks that the incarnation has changed. LoseData should do
// what an operator might, such as restore a backup, and return once the store answers again.
//
// It cannot check that a write survives a crash or a failover, on which uniqueness
// also depends.
func TestStore(ctx context.Context, store lease.Store) error {
	if store == nil {
		return errors.New("leasetest: the store is nil")
	}
	c := &checker{store: store, written: map[int64]lease.Record{}, lastID: 2000}
	for _, rule := range rules {
		ruleCtx, cancel := context.WithTimeout(ctx, ruleTimeout)
		err := rule.check(c, ruleCtx)
		if err == nil {
			err = c.verifyAll(ruleCtx)
		}
		cancel()
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return fmt.Errorf("leasetest: stopped at rule %q: %w", rule.name, ctx.Err())
		default:
			return fmt.Errorf("leasetest: rule %q (%s): %w", rule.name, rule.text, err)
		}
	}
	return nil
}

const (
	ruleTimeout = 2 * time.Minute
	longTTL     = 5 * time.Minute
)

// A checker is one run of TestStore.
type checker struct {
	store   lease.Store
	written map[int64]lease.Record // what the store must hold
	lastID  int64                  // of those that fresh gave
	expired lease.Record           // passes from the rule "expiry" to "outlast"

	incarnation string // as the rule "layout" found it
}

// sample returns an ordinary record.
func sample(id int64) lease.Record {
	return lease.Record{
		ID: id, Layout: "30/20/13/1s@2025-01-01T00:00:00Z", Token: "FIRST",
		ReservedUntilMs: 1 << 25 * 1000, Host: "host", Port: "8080",
	}
}

// fresh returns a record whose ID has not been used.
func (c *checker) fresh() lease.Record {
	c.lastID++
	return sample(c.lastID)
}

// put makes a write that must succeed, and returns the record with its new version.
func (c *checker) put(ctx context.Context, next lease.Record, ttl time.Duration) (lease.Record, error) {
	old := c.written[next.ID]
	old.ID, next.Version = next.ID, ""
	version, err := c.store.Swap(ctx, old, next, ttl)
	if err != nil {
		return next, fmt.Errorf("the Swap of version %q for %s failed: %w", old.Version, show(next), err)
	}
	if version == "" {
		return next, fmt.Errorf("the Swap of record %d gave an empty version", next.ID)
	}
	next.Version = version
	c.written[next.ID] = next
	return next, nil
}

// putEach writes the records in turn, and reads each back.
func (c *checker) putEach(ctx context.Context, records ...lease.Record) error {
	for _, r := range records {
		if _, err := c.put(ctx, r, longTTL); err != nil {
			return err
		}
		if err := c.verify(ctx, r.ID); err != nil {
			return err
		}
	}
	return nil
}

// refuse makes a write that must give ErrConflict and change nothing.
func (c *checker) refuse(ctx context.Context, old lease.Record) error {
	next := sample(old.ID)
	next.Token = "INTRUDER"
	if _, err := c.store.Swap(ctx, old, next, longTTL); !errors.Is(err, lease.ErrConflict) {
		return fmt.Errorf("a Swap of record %d with version %q gave %s, while the store held %s",
			old.ID, old.Version, outcome(err), show(c.written[old.ID]))
	}
	return c.verify(ctx, old.ID)
}

// list returns what the store lists, in order.
func (c *checker) list(ctx context.Context, first, last int64, limit int) ([]lease.Record, error) {
	records, err := c.store.List(ctx, first, last, limit)
	if err != nil {
		return nil, fmt.Errorf("List(%d, %d, %d) failed: %w", first, last, limit, err)
	}
	return slices.SortedFunc(slices.Values(records), byID), nil
}

// all returns every record by ID. It asks for the widest range, so that a fault at the
// ends of a range is left for the rule "range" to find.
func (c *checker) all(ctx context.Context) (map[int64]lease.Record, error) {
	records, err := c.list(ctx, lease.LayoutID, math.MaxInt64, 1000)
	stored := map[int64]lease.Record{}
	for _, r := range records {
		stored[r.ID] = r
	}
	return stored, err
}

// verify checks that the store holds what was last written to these IDs, if anything.
func (c *checker) verify(ctx context.Context, ids ...int64) error {
	stored, err := c.all(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if got, want := kept(stored[id]), c.written[id]; got != want {
			return fmt.Errorf("for ID %d, List gave %s; want %s", id, show(got), show(want))
		}
	}
	return nil
}

func (c *checker) verifyAll(ctx context.Context) error { return c.verify(ctx, c.ids()...) }

func (c *checker) ids() []int64 { return slices.Sorted(maps.Keys(c.written)) }

// kept returns r without the fields that can change without a write.
func kept(r lease.Record) lease.Record {
	r.Expires, r.Expired, r.Incarnation = time.Time{}, false, ""
	return r
}

func show(r lease.Record) string {
	if r == (lease.Record{}) {
		return "no record"
	}
	return fmt.Sprintf("{ID:%d Layout:%q Token:%q ReservedUntilMs:%d Host:%q Port:%q Version:%q}",
		r.ID, r.Layout, r.Token, r.ReservedUntilMs, r.Host, r.Port, r.Version)
}

func outcome(err error) string {
	if err == nil {
		return "no error"
	}
	return fmt.Sprintf("the error %q", err)
}
