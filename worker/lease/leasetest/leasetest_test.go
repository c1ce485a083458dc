package leasetest_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

type (
	record  = lease.Record
	ctxType = context.Context
)

// A variant is a MemStore with some of its behaviour replaced.
type variant struct {
	leasetest.MemStore
	list func(s *variant, ctx ctxType, first, last int64, limit int) ([]record, error)
	swap func(s *variant, ctx ctxType, old, next record, ttl time.Duration) (string, error)
	in   func(next *record, ttl *time.Duration) // changes what is written
	out  func(r *record) (keep bool)            // changes what is listed
}

func (s *variant) List(ctx ctxType, first, last int64, limit int) (records []record, err error) {
	if s.list != nil {
		return s.list(s, ctx, first, last, limit)
	}
	stored, err := s.MemStore.List(ctx, first, last, limit)
	for _, r := range stored {
		if s.out == nil || s.out(&r) {
			records = append(records, r)
		}
	}
	return records, err
}

func (s *variant) Swap(ctx ctxType, old, next record, ttl time.Duration) (string, error) {
	if s.in != nil {
		s.in(&next, &ttl)
	}
	if s.swap != nil {
		return s.swap(s, ctx, old, next, ttl)
	}
	return s.MemStore.Swap(ctx, old, next, ttl)
}

func (s *variant) get(id int64) record {
	if records, _ := s.MemStore.List(context.Background(), id, id, 1); len(records) > 0 {
		return records[0]
	}
	return record{ID: id}
}

// overwrite writes with no condition.
func (s *variant) overwrite(ctx ctxType, next record, ttl time.Duration) (string, error) {
	for {
		if version, err := s.MemStore.Swap(ctx, s.get(next.ID), next, ttl); !errors.Is(err, lease.ErrConflict) {
			return version, err
		}
	}
}

// lax is a store that also writes when it should not.
func lax(when func(stored, old record) bool) *variant {
	return &variant{swap: func(s *variant, ctx ctxType, old, next record, ttl time.Duration) (string, error) {
		if when(s.get(old.ID), old) {
			return s.overwrite(ctx, next, ttl)
		}
		return s.MemStore.Swap(ctx, old, next, ttl)
	}}
}

// checkThenWrite is a store whose creates, or whose replacements, take two steps.
func checkThenWrite(creates bool) *variant {
	return lax(func(stored, old record) bool {
		time.Sleep(time.Microsecond)
		return stored.Version == old.Version && creates == (old.Version == "")
	})
}

// versioned is a store with versions of its own making. With tokens, it compares those too.
func versioned(tokens bool, version func(writes int, next record) string) *variant {
	var mu sync.Mutex
	writes, versions := map[int64]int{}, map[int64]string{}
	return &variant{
		swap: func(s *variant, ctx ctxType, old, next record, ttl time.Duration) (string, error) {
			mu.Lock()
			defer mu.Unlock()
			stored := s.get(old.ID)
			if stored.Version == "" {
				writes[old.ID], versions[old.ID] = 0, ""
			}
			if versions[old.ID] != old.Version || tokens && stored.Token != old.Token {
				return "", lease.ErrConflict
			}
			if _, err := s.overwrite(ctx, next, ttl); err != nil {
				return "", err
			}
			writes[old.ID]++
			versions[old.ID] = version(writes[old.ID], next)
			return versions[old.ID], nil
		},
		out: func(r *record) bool {
			r.Version = versions[r.ID]
			return true
		},
	}
}

func counted(writes int, _ record) string { return strconv.Itoa(writes) }

// selecting is a store that finds its records with match, and then cuts them to the limit.
func selecting(match func(id, first, last int64) bool, cut func([]record, int) []record) *variant {
	return &variant{list: func(s *variant, ctx ctxType, first, last int64, limit int) ([]record, error) {
		all, err := s.MemStore.List(ctx, -1, math.MaxInt64, math.MaxInt)
		all = slices.DeleteFunc(all, func(r record) bool { return !match(r.ID, first, last) })
		if cut != nil && len(all) > limit {
			all = cut(all, limit)
		}
		return all, err
	}}
}

func between(id, first, last int64) bool { return first <= id && id <= last }

func writing(change func(*record)) *variant {
	return &variant{in: func(r *record, _ *time.Duration) { change(r) }}
}

func listing(change func(*record)) *variant {
	return &variant{out: func(r *record) bool {
		change(r)
		return true
	}}
}

// incarnated is a store whose layout record has an incarnation.
func incarnated(incarnation func(layout record) string) *variant {
	return listing(func(r *record) {
		if r.ID == lease.LayoutID {
			r.Incarnation = incarnation(*r)
		}
	})
}

// A losing store can lose a worker ID's record or the layout's. It then gives its next incarnation.
type losing struct {
	*variant
	keepsLayout bool
	losses      int
}

func newLosing(keepsLayout bool, incarnations ...string) *losing {
	s := &losing{keepsLayout: keepsLayout}
	s.variant = incarnated(func(record) string { return incarnations[s.losses] })
	return s
}

func (s *losing) LoseData(ctx ctxType) error {
	s.losses++
	if s.keepsLayout {
		return s.Delete(ctx, 0)
	}
	return s.Delete(ctx, lease.LayoutID)
}

func TestRightStoresPass(t *testing.T) {
	for name, store := range map[string]lease.Store{
		"MemStore":              new(leasetest.MemStore),
		"with no Delete":        struct{ lease.Store }{new(leasetest.MemStore)},
		"with an incarnation":   incarnated(func(record) string { return "A" }),
		"that loses a record":   newLosing(true, "A", "B"),
		"that loses its layout": newLosing(false, "A", "B"),
		"with no limit":         selecting(between, nil),
		"versions with tokens":  versioned(true, counted),
		"in reverse order": selecting(between, func(all []record, limit int) []record {
			slices.Reverse(all[:limit])
			return all[:limit]
		}),
		"whole seconds on another clock": &variant{
			in: func(_ *record, ttl *time.Duration) { *ttl = max(*ttl, 2*time.Second) },
			out: func(r *record) bool {
				r.Expired = time.Now().Truncate(time.Second).After(r.Expires)
				r.Expires = r.Expires.Add(-time.Hour).Truncate(time.Second)
				return true
			},
		},
		"slow, and races end in deadlocks": &variant{swap: func(s *variant, ctx ctxType, old, next record, ttl time.Duration) (string, error) {
			stale := s.get(old.ID).Version != old.Version
			time.Sleep(3 * time.Second)
			version, err := s.MemStore.Swap(ctx, old, next, ttl)
			if err != nil && !stale {
				err = errors.New("deadlock")
			}
			return version, err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { require.NoError(t, leasetest.TestStore(t.Context(), store)) })
		})
	}
}

func TestWrongStoresBreakTheirRule(t *testing.T) {
	used := new(leasetest.MemStore)
	_, err := used.Swap(t.Context(), record{}, record{}, time.Minute)
	require.NoError(t, err)
	var reads atomic.Int64

	for _, c := range []struct {
		rule, fault string
		store       lease.Store
	}{
		{"empty", "in use", used},
		{"create", "List has another version than Swap", listing(func(r *record) { r.Version += "0" })},
		{"replace", "the host is written once", &variant{swap: func(s *variant, ctx ctxType, old, next record, ttl time.Duration) (string, error) {
			if old.Version != "" {
				next.Host = old.Host
			}
			return s.MemStore.Swap(ctx, old, next, ttl)
		}}},
		{"exact", "reservation in seconds", writing(func(r *record) { r.ReservedUntilMs -= r.ReservedUntilMs % 1000 })},
		{"exact", "reservation as a float", writing(func(r *record) { r.ReservedUntilMs = int64(float64(r.ReservedUntilMs)) })},
		{"exact", "token in upper case", writing(func(r *record) { r.Token = strings.ToUpper(r.Token) })},
		{"exact", "layout cut short", writing(func(r *record) { r.Layout = r.Layout[:min(len(r.Layout), 64)] })},
		{"release", "reservation cleared", writing(func(r *record) {
			if r.Token == "" {
				r.ReservedUntilMs = 0
			}
		})},
		{"release", "record dropped", &variant{out: func(r *record) bool { return r.Token != "" }}},
		{"layout", "not listed", &variant{out: func(r *record) bool { return r.ID >= 0 }}},
		{"layout", "refused", &variant{swap: func(s *variant, ctx ctxType, old, next record, ttl time.Duration) (string, error) {
			if next.ID < 0 {
				return "", errors.New("out of range for an unsigned column")
			}
			return s.MemStore.Swap(ctx, old, next, ttl)
		}}},
		{"create once", "overwrites", lax(func(_, old record) bool { return old.Version == "" })},
		{"create once", "overwrites a free record", lax(func(stored, old record) bool { return old.Version == "" && stored.Token == "" })},
		{"create once", "a conflict is a plain error", &variant{swap: func(s *variant, ctx ctxType, old, next record, ttl time.Duration) (string, error) {
			version, err := s.MemStore.Swap(ctx, old, next, ttl)
			if err != nil {
				err = errors.New("duplicate key")
			}
			return version, err
		}}},
		{"new version", "stays on an identical write", versioned(true, func(_ int, r record) string { return fmt.Sprint(r.Token, r.ReservedUntilMs) })},
		{"new version", "comes round", versioned(true, func(writes int, _ record) string { return strconv.Itoa(writes % 8) })},
		{"new version", "is the time", versioned(true, func(int, record) string { return time.Now().Format(time.TimeOnly) })},
		{"old version", "version ignored", lax(func(_, old record) bool { return old.Version != "" })},
		{"old version", "only the token is compared", lax(func(stored, old record) bool { return old.Version != "" && stored.Token == old.Token })},
		{"deleted", "made again by its holder", lax(func(stored, _ record) bool { return stored.Version == "" })},
		{"deleted", "versions start again", versioned(false, counted)},
		{"range", "last left out", selecting(func(id, first, last int64) bool { return first <= id && id < last }, nil)},
		{"range", "one too many", selecting(func(id, first, last int64) bool { return first <= id && id-1 <= last }, nil)},
		{"range", "compared as text", selecting(func(id, first, last int64) bool {
			return fmt.Sprint(first) <= fmt.Sprint(id) && fmt.Sprint(id) <= fmt.Sprint(last)
		}, nil)},
		{"range", "compared as floats", selecting(func(id, first, last int64) bool {
			return float64(first) <= float64(id) && float64(id) <= float64(last)
		}, nil)},
		{"limit", "keeps the highest", selecting(between, func(all []record, limit int) []record { return all[len(all)-limit:] })},
		{"limit", "one too few", selecting(between, func(all []record, limit int) []record { return all[:limit-1] })},
		{"atomic", "create in two steps", checkThenWrite(true)},
		{"atomic", "replace in two steps", checkThenWrite(false)},
		{"expiry", "never", listing(func(r *record) { r.Expired = false })},
		{"expiry", "always", listing(func(r *record) { r.Expired = true })},
		{"expiry", "no Expires", listing(func(r *record) { r.Expires = time.Time{} })},
		{"expiry", "ttl in the wrong unit", &variant{in: func(_ *record, ttl *time.Duration) { *ttl /= 1000 }}},
		{"outlast", "record dropped", &variant{out: func(r *record) bool { return !r.Expired }}},
		{"outlast", "reservation cleared", listing(func(r *record) {
			if r.Expired {
				r.ReservedUntilMs = 0
			}
		})},
		{"outlast", "create overwrites", lax(func(stored, _ record) bool { return stored.Expired })},
		{"incarnation", "in every record", listing(func(r *record) { r.Incarnation = "A" })},
		{"incarnation", "is the time", incarnated(func(record) string { return time.Now().String() })},
		{"incarnation", "is the version", incarnated(func(r record) string { return r.Version })},
		{"incarnation", "is missing at times", incarnated(func(record) string { return "A"[:min(reads.Add(1)%4, 1)] })},
		{"loss", "it stays", newLosing(true, "A", "A")},
		{"loss", "it stays, though the layout record is lost", newLosing(false, "A", "A")},
		{"loss", "there is none", newLosing(true, "", "")},
		{"context", "ignored by List", &variant{list: func(s *variant, ctx ctxType, first, last int64, limit int) ([]record, error) {
			return s.MemStore.List(context.WithoutCancel(ctx), first, last, limit)
		}}},
		{"context", "ignored by Swap", &variant{swap: func(s *variant, ctx ctxType, old, next record, ttl time.Duration) (string, error) {
			return s.MemStore.Swap(context.WithoutCancel(ctx), old, next, ttl)
		}}},
	} {
		t.Run(c.rule+"/"+c.fault, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				err := leasetest.TestStore(t.Context(), c.store)
				require.ErrorContains(t, err, fmt.Sprintf("leasetest: rule %q", c.rule))
				t.Log(err)
			})
		})
	}
}

func TestACancelledRunBlamesNoRule(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := leasetest.TestStore(ctx, new(leasetest.MemStore))
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorContains(t, err, "stopped at")
}
