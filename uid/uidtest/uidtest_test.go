package uidtest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidtest"
)

func ExampleNew() {
	g := uidtest.New()
	fmt.Println(g.Next())
	fmt.Println(g.Next())
	// Output:
	// 270892177293320192 <nil>
	// 270892177293320193 <nil>
}

func ExampleNewAt() {
	g, err := uidtest.NewAt(uid.Twitter(), time.Date(2030, 5, 1, 12, 0, 0, 0, time.UTC))
	if err != nil {
		log.Fatal(err)
	}
	id, _ := g.Next()
	p, _ := g.Layout().Decompose(id)
	fmt.Println(p.Time, p.Worker, p.Sequence)
	// Output: 2030-05-01 12:00:00 +0000 UTC 1 0
}

func ExampleGenerator_Fail() {
	g, err := uidtest.NewAt(uid.Standard(), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	if err != nil {
		log.Fatal(err)
	}
	g.Fail(uid.ErrBufferEmpty)
	fmt.Println(g.Next())
	g.Fail(nil)
	fmt.Println(g.Next())
	// Output:
	// 0 uid: buffer is empty
	// 270892177293320192 <nil>
}

func TestFailureSpendsNoIDs(t *testing.T) {
	g, err := uidtest.NewAt(uid.Layout{}, time.Date(2026, 1, 1, 0, 0, 0, 999, time.UTC))
	require.NoError(t, err)
	down, got, want := errors.New("down"), make([]uid.ID, 10_000), make([]uid.ID, 10_000)
	g.Fail(down)
	require.ErrorIs(t, g.Fill(t.Context(), got), down)
	g.Fail(nil)

	plain := uidtest.New()
	require.NoError(t, g.Fill(t.Context(), got))
	require.NoError(t, plain.Fill(t.Context(), want))
	assert.Equal(t, want, got)
	assert.Equal(t, plain.Stats(), g.Stats())
	assert.Equal(t, (1<<30-365*24*60*60)*time.Second, g.Stats().Remaining)
}

func TestStaysWithinTheLayout(t *testing.T) {
	l := uid.Twitter()
	for _, start := range []time.Time{{}, l.Epoch.Add(-1), l.End()} {
		_, err := uidtest.NewAt(l, start)
		require.ErrorIs(t, err, uid.ErrInvalidConfig)
		require.ErrorContains(t, err, "outside the layout")
	}
	_, err := uidtest.NewAt(uid.Layout{TimeBits: 41}, l.Epoch)
	require.ErrorContains(t, err, "WorkerBits")

	g, err := uidtest.NewAt(l, l.End().Add(-2*l.Tick))
	require.NoError(t, err)
	ids := make([]uid.ID, 2<<l.SeqBits+1)
	require.ErrorIs(t, g.Fill(t.Context(), ids), uid.ErrTimeExhausted)
	require.NoError(t, g.Fill(t.Context(), ids[1:]))
	assert.IsIncreasing(t, ids)
	_, err = g.Next()
	assert.ErrorIs(t, err, uid.ErrTimeExhausted)
}

func TestCrossesTicksAndCloses(t *testing.T) {
	g, ids := uidtest.New(), make([]uid.ID, 8193)
	require.NoError(t, g.Fill(t.Context(), ids))
	assert.IsIncreasing(t, ids)
	p, err := g.Layout().Decompose(ids[8192])
	require.NoError(t, err)
	assert.Contains(t, p.BaiduJSON(), `"timestamp":"2026-01-01 00:00:01","workerId":"1","sequence":"0"`)
	assert.EqualValues(t, 8193, g.Stats().Issued)

	require.NoError(t, g.Close())
	_, err = g.Next()
	assert.ErrorIs(t, err, uid.ErrClosed)
}

func TestNextContextEndsWithItsContext(t *testing.T) {
	g, err := uidtest.NewAt(uid.Wide(), uid.Wide().Epoch)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	id, err := g.NextContext(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 1<<23, id)
	cancel()
	_, err = g.NextContext(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestNextInShard(t *testing.T) {
	l := uid.Layout{TimeBits: 2, WorkerBits: 1, SeqBits: 3, Epoch: time.Unix(0, 0)}
	g, err := uidtest.NewAt(l, l.Epoch)
	require.NoError(t, err)
	var ids []uid.ID
	for err == nil {
		var id uid.ID
		id, err = g.NextInShard(t.Context(), 1, 3)
		ids = append(ids, id)
	}
	require.ErrorIs(t, err, uid.ErrTimeExhausted)
	assert.Equal(t, []uid.ID{10, 13, 25, 28, 31, 40, 43, 46, 58, 61, 0}, ids)

	for _, bad := range [][2]int{{0, 0}, {-1, 2}, {2, 2}, {0, 5}} {
		_, err := g.NextInShard(t.Context(), bad[0], bad[1])
		assert.ErrorIs(t, err, uid.ErrInvalidConfig)
	}
}
