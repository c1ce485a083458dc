package pgstore

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseTable(t *testing.T) {
	longest := strings.Repeat("x", 63)
	for text, want := range map[string]string{
		"":                      `"worker_node_lease"`,
		"WORKER_NODE_LEASE":     `"worker_node_lease"`,
		" Ids.Leases-2\r\n":     `"ids"."leases-2"`,
		`"Ids"."Leases"`:        `"Ids"."Leases"`,
		longest + "." + longest: `"` + longest + `"."` + longest + `"`,
	} {
		got, err := parseTable(text)
		require.NoError(t, err)
		assert.Equal(t, want, got.quoted())
	}
	for _, text := range []string{" ", longest + "x", longest + "x.a", "a.b.c", ".a", "a.", `"a`, `""`, `"a.b"`, `a"; DROP TABLE b`, "a b", "é"} {
		_, err := parseTable(text)
		assert.ErrorContains(t, err, "1 to 63", "%q", text)
	}
}

func FuzzParseTable(f *testing.F) {
	f.Add(`"Ids".leases`)
	f.Add("A$1")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseTable(text)
		if err != nil {
			return
		}
		assert.NotRegexp(t, `["'\\\s;.]`, parsed.schema+parsed.name)
		for _, spelling := range []string{parsed.String(), parsed.quoted()} {
			again, err := parseTable(spelling)
			require.NoError(t, err)
			assert.Equal(t, parsed, again)
		}
	})
}
