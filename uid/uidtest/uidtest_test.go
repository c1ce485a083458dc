package uidtest_test

import (
	"fmt"
	"testing"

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
