package lease_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestBadConfig(t *testing.T) {
	for want, cfg := range map[string]lease.Config{
		"a bare number counts nanoseconds": {TTL: 60},
		"TTL is 25h":                       {TTL: 25 * time.Hour},
		"Host is":                          {Host: "h\u00f4te"},
		"Port is":                          {Port: strings.Repeat("8", 65)},
	} {
		_, err := lease.New(new(stage), cfg)
		assert.ErrorContains(t, err, want)
	}
	_, err := lease.New(nil, lease.Config{})
	assert.ErrorContains(t, err, "nil")
}

func TestARefusedStartWritesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		header lease.Record
		is     error
		text   string
	}{
		"a new or emptied store":     {is: lease.ErrNotSetUp, text: "uidgen init"},
		"one that was never set up":  {header: lease.Record{Layout: request.Layout}, is: lease.ErrNotSetUp},
		"another layout":             {header: setupRecord(uid.Wide(), 0, 16), is: worker.ErrLayoutMismatch, text: uid.Wide().String()},
		"a range beyond the layout":  {header: setupRecord(testLayout, 1000, 25), text: "holds only 0 to 1023"},
		"a setup of a later release": {header: lease.Record{Layout: request.Layout, Token: "setup2x"}, text: "upgrade the program"},
		"a damaged setup":            {header: lease.Record{Layout: request.Layout, Token: "setup1from2to1"}, text: "uidgen recover"},
	} {
		inBubble(t, name, func(t *testing.T) {
			s, began := new(stage), time.Now()
			if s.restart(); c.header.Layout != "" {
				c.header.ID, c.header.Port = lease.LayoutID, "seen 89cd31291d2aefa4 until 0"
				replace(&s.MemStore, []lease.Record{c.header})
			}
			_, err := uid.NewCached(t.Context(), s.assigner(t), uid.CachedConfig{Layout: testLayout})
			require.ErrorContains(t, err, c.text)
			if c.is != nil {
				assert.ErrorIs(t, err, c.is)
			}
			assert.Zero(t, s.swaps.Load())
			assert.Zero(t, time.Since(began))
		})
	}
}

func TestAZeroConfigIsSafe(t *testing.T) {
	inBubble(t, "it takes the store's layout at no cost, and waits at a lead of 2 s", func(t *testing.T) {
		s := newStage(t, 1)
		g, err := uid.NewCached(t.Context(), s.assigner(t), uid.CachedConfig{})
		require.NoError(t, err)
		defer func() { _ = g.Close() }()
		assert.Equal(t, request.Layout, g.Layout().String())
		assert.EqualValues(t, 3, s.lists.Load(), "the header, the range and the header again")
		require.NoError(t, g.Fill(t.Context(), make([]uid.ID, 600<<seqBits)))
		assert.LessOrEqual(t, g.Stats().Lead, 2*time.Second)
	})
}

func TestStoreErrors(t *testing.T) {
	failing := func(t *testing.T, until time.Time, err error) *lease.Assigner {
		s := newStage(t, 16)
		s.onList = func(_ int64, fresh []lease.Record) ([]lease.Record, error) {
			if time.Now().Before(until) {
				return nil, err
			}
			return fresh, nil
		}
		return s.assigner(t)
	}
	inBubble(t, "a failover of 3 s is waited out", func(t *testing.T) {
		assign(t, failing(t, in(3*time.Second), errDown))
	})
	inBubble(t, "a longer one ends the start", func(t *testing.T) {
		began := time.Now()
		_, err := failing(t, in(time.Hour), errDown).Assign(t.Context(), request)
		assert.ErrorIs(t, err, errDown)
		assert.ErrorIs(t, err, uid.ErrStore)
		assert.LessOrEqual(t, time.Since(began), 15*time.Second)
	})
	inBubble(t, "but a generator's start outlasts it", func(t *testing.T) {
		start(t, failing(t, in(2*time.Minute), errDown), uid.CachedConfig{})
	})
	inBubble(t, "for three minutes, or until its deadline", func(t *testing.T) {
		long, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		began := time.Now()
		for i, ctx := range []context.Context{t.Context(), long} {
			_, err := uid.NewCached(ctx, failing(t, in(time.Hour), errDown), uid.CachedConfig{})
			require.ErrorIs(t, err, uid.ErrStore)
			require.ErrorIs(t, err, errDown)
			assert.InDelta(t, []int{180, 600}[i], time.Since(began).Seconds(), 10)
		}
	})
	inBubble(t, "a permanent one ends it at once", func(t *testing.T) {
		began := time.Now()
		_, err := failing(t, in(time.Hour), lease.Permanent(errDown)).Assign(t.Context(), request)
		assert.ErrorIs(t, err, errDown)
		assert.NotErrorIs(t, err, uid.ErrStore)
		assert.Zero(t, time.Since(began))
	})
	inBubble(t, "the caller's deadline keeps the cause", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := failing(t, in(time.Hour), errDown).Assign(ctx, request)
		assert.ErrorIs(t, err, errDown)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
	inBubble(t, "a record outside the range is never leased", func(t *testing.T) {
		s := &stage{onList: func(first int64, fresh []lease.Record) ([]lease.Record, error) {
			if first == 10 {
				fresh = append(fresh, lease.Record{ID: 100})
			}
			return fresh, nil
		}}
		s.setUp(t, 10, 10)
		_, err := s.assigner(t).Assign(t.Context(), request)
		assert.ErrorContains(t, err, "holds record 100")
	})
}

func TestALeaseNamesItsProcess(t *testing.T) {
	t.Setenv("JPAAS_HOST_PORT_8080", "")
	for _, c := range []struct{ detected, given, want string }{
		{"", "", fmt.Sprintf(`^lease\.test(\.exe)?\[%d\]$`, os.Getpid())}, {"8080", "", "^8080$"}, {"", "web-1", "^web-1$"},
	} {
		t.Setenv("JPAAS_HTTP_PORT", c.detected)
		s := newStage(t, 1)
		assert.Equal(t, "host", assign(t, newAssigner(t, s, lease.Config{Host: "host", Port: c.given})).Host)
		assert.Equal(t, "host", s.get(0).Host)
		assert.Regexp(t, c.want, s.get(0).Port)
	}
}
