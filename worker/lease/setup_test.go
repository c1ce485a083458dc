package lease_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func (s *stage) init(t *testing.T, setup lease.Setup) error {
	return s.assigner(t).Init(t.Context(), setup)
}

func (s *stage) ids(t *testing.T) [2]int64 {
	state := s.state(t)
	return [2]int64{state.FirstID, state.Count}
}

// idAt returns the highest ID of a time.
func idAt(t time.Time) uid.ID {
	id, _ := testLayout.Compose(uid.Parts{Time: t, Worker: 1023, Sequence: 1<<seqBits - 1})
	return id
}

func TestInit(t *testing.T) {
	some := lease.Setup{Layout: testLayout, FirstID: 8, Count: 4}
	inBubble(t, "takes Milli and all its worker IDs by default", func(t *testing.T) {
		s := new(stage)
		assert.Zero(t, s.state(t))
		time.Sleep(time.Until(uid.Milli().Epoch))
		require.NoError(t, s.init(t, lease.Setup{}))
		assert.Equal(t, uid.Milli().String(), s.state(t).Layout.String())
		assert.Equal(t, [2]int64{0, 1024}, s.ids(t))
	})
	inBubble(t, "can be run again, and by many at once, and opens no quarantine", func(t *testing.T) {
		s := &stage{latency: time.Millisecond}
		s.restart()
		var inits sync.WaitGroup
		for range 8 {
			inits.Go(func() { assert.NoError(t, s.init(t, some)) })
		}
		inits.Wait()
		ids, _ := drain(t, s, request)
		assert.ElementsMatch(t, []int64{8, 9}, ids[:2])
		assert.ElementsMatch(t, []int64{10, 11}, ids[2:])
		assert.Equal(t, lease.State{Layout: s.state(t).Layout, FirstID: 8, Count: 4, Spares: 2}, s.state(t))
	})
	inBubble(t, "never changes a layout, even in a race", func(t *testing.T) {
		s, other := &stage{latency: time.Millisecond}, some
		other.Layout.SeqBits++
		errs := make(chan error)
		for _, setup := range []lease.Setup{some, other} {
			go func() { errs <- s.init(t, setup) }()
		}
		results := []error{<-errs, <-errs}
		assert.Contains(t, results, nil)
		assert.ErrorIs(t, errors.Join(results...), worker.ErrLayoutMismatch)
	})
	inBubble(t, "makes After the floor, never lowers it, and keeps the range", func(t *testing.T) {
		s, after := new(stage), idAt(in(time.Minute))
		for _, setup := range []lease.Setup{some, {After: after}, {Layout: testLayout, After: 1}, {}} {
			require.NoError(t, s.init(t, setup))
			assert.Equal(t, [2]int64{8, 4}, s.ids(t))
		}
		id, err := s.start(t).Next()
		require.NoError(t, err)
		assert.Greater(t, id, after)
	})
	inBubble(t, "widens a range only with After", func(t *testing.T) {
		s := new(stage)
		require.NoError(t, s.init(t, some))
		for _, wider := range []lease.Setup{{Count: 1024}, {FirstID: 7, Count: 2}, {FirstID: 11, Count: 2}, {FirstID: 8}} {
			require.ErrorContains(t, s.init(t, wider), "its range is worker IDs 8 to 11")
		}
		require.NoError(t, s.init(t, lease.Setup{FirstID: 9, Count: 2}))
		assert.Equal(t, [2]int64{9, 2}, s.ids(t))
		require.NoError(t, s.init(t, lease.Setup{Count: 16, After: idAt(in(0))}))
		assert.Equal(t, [2]int64{0, 16}, s.ids(t))
	})
	for name, id := range map[string]int64{"its layout record": lease.LayoutID, "a holder's record": 8} {
		inBubble(t, "adopts a store that has "+name+", but guesses nothing", func(t *testing.T) {
			s := new(stage)
			s.put(t, id, "HOLDER", time.Minute)
			before := s.get(id)
			for _, vague := range []lease.Setup{{}, {Layout: testLayout}, {Count: 4}} {
				require.ErrorIs(t, s.init(t, vague), lease.ErrInUse)
			}
			other := some
			other.Layout.SeqBits++
			require.ErrorIs(t, s.init(t, other), worker.ErrLayoutMismatch)
			require.NoError(t, s.init(t, some))
			assert.Equal(t, [2]int64{8, 4}, s.ids(t))
			assert.Equal(t, before.ReservedUntilMs, s.get(id).ReservedUntilMs)
		})
	}
	inBubble(t, "writes nothing for a bad setup", func(t *testing.T) {
		time.Sleep(time.Hour)
		s := new(stage)
		for cause, bad := range map[string]lease.Setup{
			"more than a minute ahead":   {Layout: testLayout, After: idAt(in(61 * time.Second))},
			"has no later IDs":           {Layout: testLayout, After: math.MaxInt64},
			"After (--after) is -1":      {Layout: testLayout, After: -1},
			"worker IDs, 0 to 1023":      {Layout: testLayout, FirstID: 1000, Count: 25},
			"FirstID is -1":              {Layout: testLayout, FirstID: -1},
			"Count is -1":                {Layout: testLayout, Count: -1},
			"a range needs the Layout":   {Count: 4},
			"too long to record":         {Layout: uid.Layout{TimeBits: 20, WorkerBits: 41, SeqBits: 1, Epoch: testLayout.Epoch}, FirstID: 1 << 40},
			"has no IDs for the present": {Layout: uid.Layout{TimeBits: 8, WorkerBits: 4, SeqBits: 8, Epoch: testLayout.Epoch}},
			"SeqBits":                    {Layout: uid.Layout{TimeBits: 32, WorkerBits: 4, Epoch: testLayout.Epoch}},
		} {
			err := s.init(t, bad)
			require.ErrorIs(t, err, uid.ErrInvalidConfig, cause)
			assert.ErrorContains(t, err, cause)
		}
		assert.Zero(t, s.swaps.Load())
	})
}

// A table is a store that must be created, and has a counter of disposable worker IDs beside it.
type table struct {
	stage
	creates  int
	disposed int64
	closed   bool
	onClose  func() error
}

func (s *table) List(ctx context.Context, first, last int64, limit int) ([]lease.Record, error) {
	if s.creates == 0 {
		return nil, lease.ErrNotCreated
	}
	return s.stage.List(ctx, first, last, limit)
}

func (s *table) Create(context.Context) error {
	s.creates++
	return nil
}

func (s *table) HighestDisposable(context.Context) (int64, error) { return s.disposed, nil }

func (s *table) CloseCounter(context.Context) error {
	if s.closed = true; s.onClose != nil {
		return s.onClose()
	}
	return nil
}

func TestInitOfATable(t *testing.T) {
	setUp := func(t *testing.T, s *table, setup lease.Setup) error {
		setup.Layout = testLayout
		return newAssigner(t, s, lease.Config{}).Init(t.Context(), setup)
	}
	inBubble(t, "creates it once, and closes its counter", func(t *testing.T) {
		s, began := new(table), time.Now()
		_, err := newAssigner(t, s, lease.Config{}).Assign(t.Context(), request)
		require.ErrorIs(t, err, lease.ErrNotSetUp)
		require.Error(t, setUp(t, s, lease.Setup{Count: -1}))
		assert.Zero(t, s.creates)

		require.NoError(t, setUp(t, s, lease.Setup{}))
		assert.True(t, s.closed)
		s.onClose = func() error { return errDown } // as for a user with a service's rights
		require.NoError(t, setUp(t, s, lease.Setup{}))
		assert.Equal(t, 1, s.creates)
		assert.Zero(t, time.Since(began))
	})
	inBubble(t, "takes in disposable worker IDs only with After", func(t *testing.T) {
		for setup, want := range map[lease.Setup]string{
			{}: "nothing is guessed", {Count: 2}: "--after", {FirstID: 5}: "--after",
			{Count: 1}: "", {FirstID: 6}: "", {Count: 8, After: 1}: "",
		} {
			s := &table{disposed: 5}
			if err := setUp(t, s, setup); want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, want)
			}
			assert.Equal(t, want == "", s.closed, "a refusal leaves the counter open")
		}
	})
	inBubble(t, "fails if a disposable start gets in before the closing", func(t *testing.T) {
		s := new(table)
		s.onClose = func() error {
			s.disposed++
			return nil
		}
		require.ErrorIs(t, setUp(t, s, lease.Setup{}), lease.ErrInUse)
		assert.Zero(t, s.swaps.Load())
	})
	inBubble(t, "or if the counter stays open", func(t *testing.T) {
		s := &table{onClose: func() error { return errDown }}
		require.ErrorIs(t, setUp(t, s, lease.Setup{}), errDown)
		assert.Zero(t, s.swaps.Load())
	})
}
