package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRatiosAreTakenWithinARound(t *testing.T) {
	r, err := read(strings.NewReader(`
BenchmarkNext/goroutines=1/of=atomic-2 100 2 ns/op
BenchmarkNext/goroutines=1/of=cached-2 100 2.2 ns/op
BenchmarkNext/goroutines=1/of=atomic-2 100 10 ns/op
BenchmarkNext/goroutines=1/of=cached-2 100 15 ns/op
`))
	require.NoError(t, err)
	assert.Contains(t, r.goals(), "1 goroutine | ≤ 1.25 | 1.30 | 1.10 to 1.50 | no |")
	assert.ErrorContains(t, r.missing, "no sec/op for Fill/of=loop")
}
