package lease_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

const (
	ttl     = time.Minute // the default
	seqBits = 3
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

var (
	request    = worker.Request{MaxID: 1023, Layout: testLayout.String()}
	unused     = worker.Request{MaxID: 1023, Layout: request.Layout, Unused: true}
	testLayout = uid.Layout{TimeBits: 30, WorkerBits: 10, SeqBits: seqBits, Epoch: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	errDown    = errors.New("connection reset")
)

// inBubble runs a test in virtual time, which starts at a whole second.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// A write applies one Swap to the store, whenever it is called.
type write func() (version string, err error)

// A stage is a store on which a test can count calls and stage faults. Its MemStore
// gives direct access.
type stage struct {
	leasetest.MemStore
	latency time.Duration
	faults  []func(context.Context, write) (string, error) // each takes the place of one Swap of a worker ID
	onList  func(first int64, fresh []lease.Record) ([]lease.Record, error)

	incarnation          atomic.Int64 // zero if it gives none
	lists, listed, swaps atomic.Int64
}

func (s *stage) List(ctx context.Context, first, last int64, limit int) ([]lease.Record, error) {
	records, err := s.MemStore.List(ctx, first, last, limit)
	if n := s.incarnation.Load(); n > 0 && len(records) > 0 && records[0].ID == lease.LayoutID {
		records[0].Incarnation = strconv.FormatInt(n, 10)
	}
	time.Sleep(s.latency)
	if s.onList != nil {
		records, err = s.onList(first, records)
	}
	s.lists.Add(1)
	s.listed.Add(int64(len(records)))
	return records, err
}

func (s *stage) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	s.swaps.Add(1)
	time.Sleep(s.latency)
	if len(s.faults) == 0 || next.ID == lease.LayoutID {
		return s.MemStore.Swap(ctx, old, next, ttl)
	}
	fault := s.faults[0]
	s.faults = s.faults[1:]
	return fault(ctx, func() (string, error) { return s.MemStore.Swap(context.Background(), old, next, ttl) })
}

func (s *stage) then(faults ...func(context.Context, write) (string, error)) { s.faults = faults }

func asUsual(_ context.Context, w write) (string, error) { return w() }

func loseWrite(context.Context, write) (string, error) { return "", errDown }

func loseReply(_ context.Context, w write) (string, error) {
	_, _ = w()
	return "", errDown
}

// sendTwice is a proxy that repeats a write. The first copy is applied, and the second gets a conflict.
func sendTwice(_ context.Context, w write) (string, error) {
	_, _ = w()
	return w()
}

// lagBehind is a cluster's node that has not seen the last write, and so gives a conflict.
func lagBehind(context.Context, write) (string, error) { return "", lease.ErrConflict }

// holdWrite fails a Swap, and keeps its write for the test to deliver.
func holdWrite(late *write) func(context.Context, write) (string, error) {
	return func(_ context.Context, w write) (string, error) {
		*late = w
		return "", errDown
	}
}

// get returns the stored record of id, with an empty version if there is none.
func get(s *leasetest.MemStore, id int64) lease.Record {
	if records, _ := s.List(context.Background(), id, id, 1); len(records) > 0 {
		return records[0]
	}
	return lease.Record{ID: id}
}

func (s *stage) get(id int64) lease.Record { return get(&s.MemStore, id) }

// setupRecord returns the layout record of a store that is set up for count worker IDs from first on.
func setupRecord(l uid.Layout, first, count int64) lease.Record {
	return lease.Record{ID: lease.LayoutID, Layout: l.String(), Token: fmt.Sprintf("setup1from%dto%d", first, first+count-1)}
}

// newStage returns a store that is set up for the first count worker IDs, and gives no incarnation.
func newStage(t *testing.T, count int64) *stage {
	s := new(stage)
	s.setUp(t, 0, count)
	return s
}

// newServer is newStage for a store that gives an incarnation.
func newServer(t *testing.T, count int64) *stage {
	s := new(stage)
	s.restart()
	require.NoError(t, s.assigner(t).Init(t.Context(), lease.Setup{Layout: testLayout, Count: count}))
	return s
}

func (s *stage) setUp(t *testing.T, first, count int64) {
	_, err := s.MemStore.Swap(t.Context(), s.get(lease.LayoutID), setupRecord(testLayout, first, count), ttl)
	require.NoError(t, err)
}

// restart gives the store a new incarnation.
func (s *stage) restart() { s.incarnation.Add(1) }

// backUp returns a function that takes the store back to its present records.
func (s *stage) backUp() (restore func()) {
	synctest.Wait()
	records := all(&s.MemStore)
	return func() { replace(&s.MemStore, records) }
}

func all(s *leasetest.MemStore) []lease.Record {
	records, _ := s.List(context.Background(), lease.LayoutID, math.MaxInt64, math.MaxInt)
	return records
}

// replace makes records the store's only ones. They get new versions, and keep their expiry.
func replace(s *leasetest.MemStore, records []lease.Record) {
	ctx := context.Background()
	for _, r := range all(s) {
		_ = s.Delete(ctx, r.ID)
	}
	for _, r := range records {
		_, _ = s.Swap(ctx, lease.Record{ID: r.ID}, r, time.Until(r.Expires))
	}
}

func (s *stage) empty() { replace(&s.MemStore, nil) }

func (s *stage) floor() time.Time { return s.reserved(lease.LayoutID) }

func (s *stage) assigner(t *testing.T) *lease.Assigner { return newAssigner(t, s, lease.Config{}) }

func (s *stage) state(t *testing.T) lease.State {
	t.Helper()
	state, err := s.assigner(t).State(t.Context())
	require.NoError(t, err)
	return state
}

// put stores a record whose reservation leads the clock by lead.
func (s *stage) put(t *testing.T, id int64, token string, lead time.Duration) {
	r := lease.Record{ID: id, Layout: request.Layout, Token: token, ReservedUntilMs: time.Now().Add(lead).UnixMilli()}
	_, err := s.MemStore.Swap(t.Context(), s.get(id), r, ttl)
	require.NoError(t, err)
}

func (s *stage) reserved(id int64) time.Time { return time.UnixMilli(s.get(id).ReservedUntilMs).UTC() }

func newAssigner(t *testing.T, store lease.Store, cfg lease.Config) *lease.Assigner {
	t.Helper()
	a, err := lease.New(store, cfg)
	require.NoError(t, err)
	return a
}

func assign(t *testing.T, a *lease.Assigner) worker.Grant {
	t.Helper()
	g, err := a.Assign(t.Context(), request)
	require.NoError(t, err)
	return g
}

// take returns a new lease.
func (s *stage) take(t *testing.T) worker.Lease {
	t.Helper()
	return assign(t, s.assigner(t)).Lease
}

// start returns a cached generator with the default settings.
func (s *stage) start(t *testing.T) *uid.CachedGenerator {
	t.Helper()
	return start(t, s.assigner(t), uid.CachedConfig{})
}

// renewal lets every generator renew and check once.
func renewal() {
	time.Sleep(ttl/3 + time.Second)
	synctest.Wait()
}

// start returns a cached generator on testLayout.
func start(t *testing.T, a worker.Assigner, cfg uid.CachedConfig) *uid.CachedGenerator {
	t.Helper()
	cfg.Layout = testLayout
	g, err := uid.NewCached(t.Context(), a, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	return g
}

func reserve(t *testing.T, l worker.Lease, need time.Time) time.Time {
	t.Helper()
	until, err := l.Reserve(t.Context(), need)
	require.NoError(t, err)
	return until
}

func in(d time.Duration) time.Time { return time.Now().Add(d).UTC() }

// next returns the parts of g's next ID.
func next(t *testing.T, g uid.Generator) uid.Parts {
	t.Helper()
	id, err := g.Next()
	require.NoError(t, err)
	parts, err := testLayout.Decompose(id)
	require.NoError(t, err)
	return parts
}
