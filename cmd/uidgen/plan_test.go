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
		"--nodes 10":                                                  "^uidgen init --layout milli\n",
		"--since 2024-01-01T00:00:00Z":                                "--layout milli\n",
		"--since 2024-01-01T00:00:00+08:00":                           `--layout 40/10/13/1ms@2023-12-31T00:00:00Z`,
		"--since 1955-11-05T06:00:00Z":                                `--layout 42/9/12/1ms@1955-11-05T00:00:00Z`,
		"--since 1602-03-20T00:00:00Z --order 1s":                     `--layout 34/16/13/1s@1602-03-20T00:00:00Z`,
		"--since 1999-01-01T00:00:00Z --js-safe --nodes 2 --order 1s": "--layout mini\n",
		"--since 1955-11-05T00:00:00Z --js-safe":                      "@1955-11-05T00:00:00Z, 53 bits",
		"--since 2015-01-01T00:00:00Z --layout twitter":               "reaches back to 2015-01-01T00:00:00Z",
		"--since 2015-01-01T00:00:00Z --above 4000000":                "larger than 4000000 from 2015-01-01T00:00:00Z on",

		"--shards 8":                    "--layout milli\n(?s:.*)leaves 1,024,000 a second",
		"--shards 4096 --rate 0":        "--layout milli\n",
		"--shards 4097 --order 1s":      "--layout wide\n",
		"--shards 3 --rate 2730000":     "--layout milli\n",
		"--shards 3 --rate 2730001":     "--layout 40/9/14/1ms@(?s:.*)the preset wide",
		"--shards 16 --layout standard": "leaves 512 a second(?s:.*)does not fit: the rate",
		"--layout wide":                 "Verdict +fits",
		"--layout wide --order 100ms":   "does not fit: its order is not as fine as 100ms",
	} {
		text, err := runPlan(t, line)
		require.NoError(t, err, line)
		assert.Regexp(t, want, text, line)
	}
}

func TestPlanFailsIfNothingFits(t *testing.T) {
	for line, want := range map[string]string{
		"--since 2015-01-01T00:00:00Z UIDGEN_LAYOUT=standard":                       "does not reach back to 2015-01-01T00:00:00Z\n.*unset UIDGEN_LAYOUT",
		"--since 2025-02-01T00:00:00Z --layout standard --above 270892177293320193": "a backfill could repeat a stored ID",
		"--since 1000-01-01T00:00:00Z --js-safe --nodes 500":                        "a later --since, or give --order 1s, or drop --js-safe",
		"--shards 1000000": "lower --rate, --shards",
		"--shards 1000000 --above 8135485820400533581": "--rate, --shards and --nodes need 21 sequence bits",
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
