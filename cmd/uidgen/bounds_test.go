package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

func TestBounds(t *testing.T) {
	const january, february, march, tick = 270892177293312000, 293899458104524800, 314680227869491200, 1 << 33
	for line, want := range map[string][2]uid.ID{
		"--from 2026-01-01T00:00:00Z --to 2026-02-01T00:00:00Z":                    {january, february + tick - 1},
		"--from 2026-01-01T00:00:00Z --to 2026-02-01T00:00:00Z --half-open":        {january, february},
		"--from 2026-02-01T00:00:00Z --to 2026-03-01T00:00:00Z UIDGEN_HALF_OPEN=1": {february, march},
		"--from 2026-01-01T00:00:00.5Z --to 2026-02-01T00:00:00.5Z --half-open":    {january + tick, february + tick},
		"--from 2026-01-01T00:00:00Z --to 2026-01-01T00:00:00Z --half-open":        {january, january},

		// Outside the layout:
		"--from 2020-01-01T00:00:00Z --to 2100-01-01T00:00:00Z":                           {0, math.MaxInt64},
		"--from 1960-01-01T00:00:00Z --to 2600-01-01T00:00:00Z --half-open --layout mini": {0, 1 << 53},
		"--from 2020-01-01T00:00:00Z --to 2020-02-01T00:00:00Z --half-open":               {0, 0},
		"--from 2100-01-01T00:00:00Z --to 2100-02-01T00:00:00Z --half-open":               {math.MaxInt64, math.MaxInt64},
	} {
		c, _, err := parseLine(t, "bounds UIDGEN_LAYOUT=standard "+line)
		require.NoError(t, err, line)
		lo, hi, err := c.Bounds.bounds()
		require.NoError(t, err, line)
		assert.Equal(t, want, [2]uid.ID{lo, hi}, line)
	}
	for line, cause := range map[string]string{
		"--from now --to -1h --half-open":                       "swap the two",
		"--from 2020-01-01T00:00:00Z --to 2020-02-01T00:00:00Z": "outside layout",
		"--from 2059-01-10T13:37:04Z --to 2100-01-01T00:00:00Z": "outside layout",
	} {
		c, _, err := parseLine(t, "bounds UIDGEN_LAYOUT=standard "+line)
		require.NoError(t, err, line)
		_, _, err = c.Bounds.bounds()
		assert.ErrorAs(t, err, new(usageError), line)
		assert.ErrorContains(t, err, cause)
	}
}
