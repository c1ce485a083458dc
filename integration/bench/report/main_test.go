package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRatiosAreTakenWithinARound(t *testing.T) {
	r, err := read(strings.NewReader(`
BenchmarkNext/goroutines=1/of=bwmarrin21-2 100 2 ns/op
BenchmarkNext/goroutines=1/of=default-2 100 2.2 ns/op
BenchmarkNext/goroutines=1/of=bwmarrin21-2 100 10 ns/op
BenchmarkNext/goroutines=1/of=default-2 100 15 ns/op
`))
	require.NoError(t, err)
	assert.Contains(t, r.summary(), "neither at a ceiling, goroutines: 1 | 1.3 | 1.1 to 1.5 |")
	assert.ErrorContains(t, r.missing, "no sec/op for Fill/of=loop")
}

func TestHeapIsReportedInMegabytes(t *testing.T) {
	r, err := read(strings.NewReader("BenchmarkBackfill/of=backfill-2 1 400 ns/op 258 heap-MB\n"))
	require.NoError(t, err)
	assert.Contains(t, r.summary(), "ten million rows, MB | 258 |")
}
