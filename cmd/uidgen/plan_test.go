package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runPlan(t *testing.T, line string) (string, error) {
	t.Helper()
	c, _, err := parseLine(t, "plan "+line)
	require.NoError(t, err, line)
	return c.Plan.plan(time.Date(2026, 6, 1, 15, 0, 0, 0, time.UTC))
}

func TestPlanSinceAndShards(t *testing.T) {
	for line, want := range map[string]string{
		"--since 2025-01-01T00:00:00Z":                     "^UIDGEN_LAYOUT=standard\n",
		"--since 2025-01-01T00:00:00+08:00":                `^UIDGEN_LAYOUT=30/\d+/\d+/1s@2024-12-31T00:00:00Z`,
		"UIDGEN_SINCE=2015-03-01T12:00:00Z --nodes 2":      `^UIDGEN_LAYOUT=31/\d+/\d+/1s@2015-03-01T00:00:00Z`,
		"--since 1955-11-05T06:00:00Z":                     `^UIDGEN_LAYOUT=32/\d+/\d+/1s@1955-11-05T00:00:00Z`,
		"--since 1602-03-20T00:00:00Z":                     `^UIDGEN_LAYOUT=34/\d+/\d+/1s@1602-03-20T00:00:00Z`,
		"--since 1999-01-01T00:00:00Z --js-safe --nodes 2": "^UIDGEN_LAYOUT=mini\n",
		"--since 1955-11-05T00:00:00Z --js-safe":           "@1955-11-05T00:00:00Z, 53 bits",
		"--since 2015-01-01T00:00:00Z --layout twitter":    "reaches back to 2015-01-01T00:00:00Z",
		"--since 2015-01-01T00:00:00Z --above 4000000":     "larger than 4000000 from 2015-01-01T00:00:00Z on",

		"--shards 8":                    "^UIDGEN_LAYOUT=standard\n(?s:.*)leaves 1,024 a second",
		"UIDGEN_SHARDS=1024":            "^UIDGEN_LAYOUT=wide\nUIDGEN_ASSIGNER=leased\n\n(?s:.*)leaves 8,192 a second",
		"--shards 4096 --rate 0":        "^UIDGEN_LAYOUT=standard\n",
		"--shards 4097 --rate 0":        "^UIDGEN_LAYOUT=wide\n",
		"--shards 3 --rate 2730":        "^UIDGEN_LAYOUT=standard\n",
		"--shards 3 --rate 2730.5":      "^UIDGEN_LAYOUT=wide\n",
		"--shards 16 --layout standard": "leaves 512 a second(?s:.*)grows by 57.2 minutes an hour(?s:.*)does not fit: the rate",
	} {
		text, err := runPlan(t, line)
		require.NoError(t, err, line)
		assert.Regexp(t, want, text, line)
		assert.NotContains(t, text, "UIDGEN_SHARDS", "next would read it, and want a shard")
	}
}

func TestPlanFailsIfNothingFits(t *testing.T) {
	for line, want := range map[string]string{
		"--since 2015-01-01T00:00:00Z UIDGEN_LAYOUT=standard":                       "does not reach back to 2015-01-01T00:00:00Z\n.*unset UIDGEN_LAYOUT",
		"--since 2025-02-01T00:00:00Z --layout standard --above 270892177293320193": "a backfill could repeat a stored ID",
		"--since 1000-01-01T00:00:00Z --js-safe --nodes 500":                        "a later --since, or drop --js-safe",
		"--shards 1000000": "lower --rate, --shards",
		"--shards 1000000 --above 8135485820400533581": "--rate, --shards and --nodes need 30 sequence bits",
	} {
		text, err := runPlan(t, line)
		require.Error(t, err, line)
		assert.Regexp(t, want, text+err.Error(), line)
	}
}

func TestPlanUsage(t *testing.T) {
	for line, cause := range map[string]string{
		"--shards 0":                           "want 1 to",
		"--shards -4":                          "want 1 to",
		"--shards 2000000000":                  "want 1 to",
		"UIDGEN_SHARDS=2049 --layout twitter":  "allows 1 to 2048",
		"--shards 4097 UIDGEN_LAYOUT=standard": "unset UIDGEN_LAYOUT",
		"--since +1h":                          "up to now",
		"--since 0001-01-01T00:00:00Z":         "from the year 2",
		"--since 2015-01-01":                   "write 2015-01-01T00:00:00Z for UTC",
		"UIDGEN_SINCE=":                        "set but blank",
	} {
		_, _, err := parseLine(t, "plan "+line)
		assert.ErrorContains(t, err, cause, line)
	}
}
