package assigner

import (
	"context"
	"database/sql/driver"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/uidgen/uidgen/worker"
)

// A simStore holds the lease table in memory, under the same conditions as the SQL.
type simStore struct {
	mu      sync.Mutex
	rows    map[int64]*simRow
	counter int64
}

type simRow struct {
	record
	token   string
	expires time.Time
}

const (
	simTTL   = 2 * time.Second
	simDelay = 3 * simTTL // the longest that a write is under way

	// simSettle outlasts every write, even a release that began after Close gave up on it.
	simSettle = 2 * simDelay
)

// A simLink is one process's unreliable connection to the store.
type simLink struct {
	store *simStore

	mu     sync.Mutex
	rng    *rand.Rand
	faults int  // per hundred calls
	cut    bool // nothing gets through: the process is paused or dead
}

func (l *simLink) setCut(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = cut
}

// call applies op to the store: at once or slowly, never, without a reply, or long
// after the caller has given up, and so out of order.
func call[T any](ctx context.Context, l *simLink, op func(*simStore) T) (result T, err error) {
	l.mu.Lock()
	fault, kind, cut := l.rng.IntN(100) < l.faults, l.rng.IntN(4), l.cut
	short, long := 1+l.rng.Int64N(int64(20*time.Millisecond)), 1+l.rng.Int64N(int64(simDelay))
	l.mu.Unlock()

	delay, lost, answered := time.Duration(short), cut || fault && kind == 0, !cut && (!fault || kind == 3)
	if fault && kind >= 2 {
		delay = time.Duration(long)
	}
	reply := make(chan T, 1)
	if !lost {
		go func() {
			time.Sleep(delay)
			l.store.mu.Lock()
			defer l.store.mu.Unlock()
			reply <- op(l.store)
		}()
	}
	if !answered {
		time.Sleep(time.Duration(short) + 1)
		return result, driver.ErrBadConn
	}
	select {
	case result = <-reply:
		return result, nil
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

func (s *simStore) insert(c claimant, id int64) bool {
	if s.rows[id] != nil {
		return false
	}
	s.rows[id] = &simRow{record{id: id}, c.token, time.Now().Add(simTTL)}
	return true
}

func (l *simLink) layout(_ context.Context, proposed string) (string, error) { return proposed, nil }

func (l *simLink) scan(ctx context.Context, c claimant, _, _ int64) ([]record, map[int64]bool, error) {
	rows, err := call(ctx, l, func(s *simStore) (rows []simRow) {
		for _, id := range slices.Sorted(maps.Keys(s.rows)) {
			rows = append(rows, *s.rows[id])
		}
		return rows
	})
	var free []record
	known := map[int64]bool{}
	for _, r := range rows {
		known[r.id] = true
		if r.token == "" || r.token == c.token || !r.expires.After(time.Now()) {
			free = append(free, r.record)
		}
	}
	return free, known, err
}

func (l *simLink) claim(ctx context.Context, c claimant, r record) (bool, error) {
	return call(ctx, l, func(s *simStore) bool {
		row := s.rows[r.id]
		if row.record != r {
			return false
		}
		row.version++
		row.token, row.expires = c.token, time.Now().Add(simTTL)
		return true
	})
}

func (l *simLink) create(ctx context.Context, c claimant, id int64) (bool, error) {
	return call(ctx, l, func(s *simStore) bool { return s.insert(c, id) })
}

func (l *simLink) mint(ctx context.Context, c claimant, maxID int64) (int64, bool, error) {
	id, err := call(ctx, l, func(s *simStore) int64 {
		if s.counter == maxID {
			return 0
		}
		s.counter++
		s.insert(c, s.counter)
		return s.counter
	})
	if err == nil && id == 0 {
		err = errCounterSpent
	}
	return id, err == nil, err
}

func (l *simLink) ledger(c claimant, id int64) ledger { return simLedger{l, id, c.token} }

type simLedger struct {
	link  *simLink
	id    int64
	token string
}

func (l simLedger) update(ctx context.Context, set func(*simRow)) (bool, error) {
	return call(ctx, l.link, func(s *simStore) bool {
		row := s.rows[l.id]
		if row.token != l.token {
			return false
		}
		row.version++
		set(row)
		return true
	})
}

func (l simLedger) reserve(ctx context.Context, untilMs int64) error {
	held, err := l.update(ctx, func(r *simRow) {
		r.reservedMs, r.expires = max(r.reservedMs, untilMs), time.Now().Add(simTTL)
	})
	if err == nil && !held {
		return worker.ErrLeaseLost
	}
	return err
}

func (l simLedger) release(ctx context.Context, usedMs int64) error {
	_, err := l.update(ctx, func(r *simRow) { r.reservedMs, r.token = usedMs, "" })
	return err
}
