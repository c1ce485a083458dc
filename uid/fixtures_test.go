package uid_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// A synctest bubble's clock starts at 2000-01-01 UTC. These layouts began a year before.
var (
	epoch = time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)
	tiny  = uid.Layout{TimeBits: 34, WorkerBits: 3, SeqBits: 3, Epoch: epoch} // too small to scatter
	roomy = uid.Layout{TimeBits: 34, WorkerBits: 10, SeqBits: 13, Epoch: epoch}
	milli = uid.Layout{TimeBits: 42, WorkerBits: 8, SeqBits: 13, Epoch: epoch, Tick: time.Millisecond}
)

func layout(t testing.TB, text string) uid.Layout {
	t.Helper()
	l, err := uid.ParseLayout(text)
	require.NoError(t, err)
	return l
}

func decompose(t testing.TB, l uid.Layout, id uid.ID) uid.Parts {
	t.Helper()
	p, err := l.Decompose(id)
	require.NoError(t, err)
	return p
}

func grant(g worker.Grant) worker.Assigner {
	return worker.AssignerFunc(func(context.Context, worker.Request) (worker.Grant, error) { return g, nil })
}

func disposable(id int64) worker.Assigner { return grant(worker.Grant{ID: id, Disposable: true}) }

// A kind is one of the two generators.
type kind string

const (
	defaultKind kind = "default"
	cachedKind  kind = "cached"
)

// A generator has the methods that both kinds have.
type generator interface {
	uid.Generator
	NextContext(context.Context) (uid.ID, error)
	NextInShard(ctx context.Context, shard, shards int) (uid.ID, error)
}

func (k kind) open(ctx context.Context, a worker.Assigner, c uid.CachedConfig) (generator, error) {
	if k == cachedKind {
		return uid.NewCached(ctx, a, c)
	}
	return uid.NewDefault(ctx, a, uid.Config{
		Layout: c.Layout, MaxWait: c.MaxWait, Logger: c.Logger, Now: c.Now, After: c.After, MaxClockJump: c.MaxClockJump,
	})
}

func (k kind) start(t testing.TB, a worker.Assigner, c uid.CachedConfig) generator {
	t.Helper()
	g, err := k.open(t.Context(), a, c)
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	return g
}

func startCached(t testing.TB, a worker.Assigner, c uid.CachedConfig) *uid.CachedGenerator {
	t.Helper()
	return cachedKind.start(t, a, c).(*uid.CachedGenerator)
}

// grants returns an assigner that gives these in turn.
func grants(all ...worker.Grant) worker.Assigner {
	return worker.AssignerFunc(func(context.Context, worker.Request) (g worker.Grant, _ error) {
		g, all = all[0], all[1:]
		return g, nil
	})
}

// forBoth runs a test on both generators, in virtual time.
func forBoth(t *testing.T, test func(*testing.T, kind)) {
	for _, k := range []kind{defaultKind, cachedKind} {
		t.Run(string(k), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, k) }) })
	}
}

// idle lets virtual time pass and background work finish.
func idle(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// next takes an ID and returns its parts.
func next(t testing.TB, g uid.Generator) uid.Parts {
	t.Helper()
	id, err := g.Next()
	require.NoError(t, err)
	return decompose(t, g.Layout(), id)
}

// take takes n IDs, checks that they rise above after, and returns the last one's parts.
func take(t testing.TB, g uid.Generator, n int, after uid.Parts) uid.Parts {
	t.Helper()
	for range n {
		p := next(t, g)
		require.Greater(t, p.ID, after.ID)
		after = p
	}
	return after
}

// A skew is a clock that runs, and can be stepped.
type skew struct{ by atomic.Int64 }

func (s *skew) now() time.Time       { return time.Now().Add(time.Duration(s.by.Load())) }
func (s *skew) step(d time.Duration) { s.by.Add(int64(d)) }

type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func (b *logBuffer) count(text string) int { return strings.Count(b.String(), text) }

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

// A fakeLease reserves span past each need, or fails as it is told.
type fakeLease struct {
	start time.Time
	span  time.Duration

	mu    sync.Mutex
	state leaseState
}

type leaseState struct {
	fail     error
	hang     bool
	delay    time.Duration // of each Reserve
	until    time.Time
	needs    []time.Time // of every call
	writes   int
	used     time.Time
	released bool
}

func (l *fakeLease) grant(id int64) worker.Grant { return worker.Grant{ID: id, Lease: l} }

func (l *fakeLease) with(f func(*leaseState)) leaseState {
	l.mu.Lock()
	defer l.mu.Unlock()
	f(&l.state)
	return l.state
}

func (l *fakeLease) get() leaseState  { return l.with(func(*leaseState) {}) }
func (l *fakeLease) Start() time.Time { return l.start }

// failWith and hang first let a renewal that is due finish, so that they do not race with it.
func (l *fakeLease) failWith(err error) {
	synctest.Wait()
	l.with(func(s *leaseState) { s.fail, s.hang = err, false })
}

func (l *fakeLease) hang() {
	synctest.Wait()
	l.with(func(s *leaseState) { s.hang = true })
}

func (l *fakeLease) fault(ctx context.Context) error {
	s := l.get()
	if s.hang {
		<-ctx.Done()
		return ctx.Err()
	}
	return s.fail
}

func (l *fakeLease) Reserve(ctx context.Context, need time.Time) (time.Time, error) {
	time.Sleep(l.with(func(s *leaseState) { s.needs = append(s.needs, need) }).delay)
	until := need.Add(l.span)
	if err := l.fault(ctx); err != nil {
		return until, err // a generator must not believe it
	}
	l.with(func(s *leaseState) {
		if s.writes++; until.After(s.until) {
			s.until = until
		}
	})
	return until, nil
}

func (l *fakeLease) Release(ctx context.Context, used time.Time) error {
	if err := l.fault(ctx); err != nil {
		return err
	}
	l.with(func(s *leaseState) { s.used, s.released = used, true })
	return nil
}
