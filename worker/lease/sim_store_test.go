package lease_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

const (
	simTTL   = 2 * time.Second
	simDelay = 3 * simTTL // the longest that a call is under way
	simLag   = 8          // the most writes that a stale read misses

	// simSettle outlasts every write, even a release that began after Close gave up on it.
	simSettle = 2 * simDelay
)

// A simStore is a sound store that remembers its past, for stale reads.
type simStore struct {
	mu          sync.Mutex
	now         leasetest.MemStore
	past        [][]lease.Record // before each write; kept only if remembers is set
	remembers   bool
	incarnation int // zero if it gives none
}

func (s *simStore) backup() []lease.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return all(&s.now)
}

// restore puts back the records of a backup. A store that gives an incarnation then has a new one.
func (s *simStore) restore(backup []lease.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	replace(&s.now, backup)
	if s.incarnation > 0 {
		s.incarnation++
	}
}

// restart gives the store an incarnation, or a new one, and loses nothing.
func (s *simStore) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.incarnation++
}

func (s *simStore) get(id int64) lease.Record { return get(&s.now, id) }

func (s *simStore) swap(old, next lease.Record, ttl time.Duration) (lease.Record, error) {
	if s.remembers {
		s.past = append(s.past, all(&s.now))
	}
	version, err := s.now.Swap(context.Background(), old, next, ttl)
	return lease.Record{ID: next.ID, Version: version}, err
}

// A simLink is one process's unreliable connection to the store.
type simLink struct {
	store *simStore

	mu     sync.Mutex
	rng    *rand.Rand
	faults int           // per hundred calls
	stale  int           // per hundred reads
	resent int           // per hundred writes; a proxy sends them again, and returns the second answer
	slow   time.Duration // the longest that a call without a fault takes, beyond the usual
	cut    bool          // nothing gets through: the process is paused or dead
}

func (l *simLink) set(faults int, slow time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults, l.slow = faults, slow
}

func (l *simLink) setCut(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = cut
}

// send applies op to the store: at once or slowly, never, without a reply, or long after
// the caller has given up, and so out of order. lag is how many writes a read may miss.
func send[T any](ctx context.Context, l *simLink, op func(lag int) (T, error)) (none T, err error) {
	l.mu.Lock()
	fault, kind, cut, lag := l.rng.IntN(100) < l.faults, l.rng.IntN(4), l.cut, 0
	short, long := 1+l.rng.Int64N(int64(20*time.Millisecond+l.slow)), 1+l.rng.Int64N(int64(simDelay))
	silent := l.rng.IntN(4) == 0
	if l.rng.IntN(100) < l.stale {
		lag = 1 + l.rng.IntN(simLag)
	}
	l.mu.Unlock()

	delay, lost, answered := time.Duration(short), cut || fault && kind == 0, !cut && (!fault || kind == 3)
	if fault && kind >= 2 {
		delay = time.Duration(long)
	}
	var result T
	reply := make(chan error, 1)
	if !lost {
		time.AfterFunc(delay, func() {
			l.store.mu.Lock()
			defer l.store.mu.Unlock()
			var err error
			result, err = op(lag)
			reply <- err
		})
	}
	if !answered {
		var reset <-chan time.Time // on a silent connection, none comes
		if !silent {
			reset = time.After(time.Duration(short) + 1)
		}
		select {
		case <-reset:
			return none, errDown
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
	select {
	case err := <-reply:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (l *simLink) List(ctx context.Context, first, last int64, _ int) ([]lease.Record, error) {
	return send(ctx, l, func(lag int) ([]lease.Record, error) {
		records, past := all(&l.store.now), l.store.past
		if lag > 0 && len(past) > 0 {
			records = slices.Clone(past[max(len(past)-lag, 0)])
		}
		for i, r := range records {
			records[i].Expired = !time.Now().Before(r.Expires)
			if r.ID == lease.LayoutID && l.store.incarnation > 0 {
				records[i].Incarnation = strconv.Itoa(l.store.incarnation)
			}
		}
		return slices.DeleteFunc(records, func(r lease.Record) bool { return r.ID < first || r.ID > last }), nil
	})
}

func (l *simLink) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	l.mu.Lock()
	resend := l.rng.IntN(100) < l.resent
	l.mu.Unlock()
	swap := func(int) (lease.Record, error) { return l.store.swap(old, next, ttl) }
	if resend {
		_, _ = send(ctx, l, swap)
	}
	r, err := send(ctx, l, swap)
	return r.Version, err
}
