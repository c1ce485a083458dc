package command_test

// The commands that take no worker ID: parse, bounds and plan.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/uid/publicid"
)

func TestTheManualsPartitionBounds(t *testing.T) {
	for _, step := range strings.Split("\n"+doctest.Snippet(t, "docs/sharding.md", "--half-open"), "\n$ uidgen ")[1:] {
		args, want, _ := strings.Cut(step, "\n")
		assert.Equal(t, clitest.Result{Stdout: want + "\n"}, clitest.New(t).Run(args), args)
	}
}

func TestParseWithTheManualsKeyFile(t *testing.T) {
	s, dir := clitest.OnStore(t, "local"), t.TempDir()
	makeKey := s.Script(doctest.Snippet(t, "docs/public-ids.md", "openssl"))
	makeKey.Dir = dir
	require.Equal(t, clitest.Result{}, clitest.Finish(t, makeKey))
	path := filepath.Join(dir, "public-id.keys")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	keys, err := publicid.ParseKeys(string(text))
	require.NoError(t, err)
	orders, err := publicid.New("ord", keys...)
	require.NoError(t, err)

	id := clitest.ParseIDs(t, s.OK("next"))[0]
	assert.Equal(t, s.OK("parse "+id.String()), s.OK("parse --key-file "+path+" "+orders.Encode(id)))
	clitest.Refuses(t, s.Run("parse "+orders.Encode(id)), "--key-file")

	r := s.Run("parse --key-file " + string(text) + " 1")
	assert.Equal(t, 2, r.Status)
	assert.NotContains(t, r.Stderr, string(text[:16]))
}

func TestParsesAdviceForATableWorks(t *testing.T) {
	s := clitest.New(t, "UIDGEN_LAYOUT=standard")
	const ids = "270892177293320193 270892177293320194"
	want := s.OK("parse " + ids)
	for _, table := range []string{
		"+----+\n| id |\n+----+\n| %s |\n| %s |\n+----+\n2 rows in set (0.00 sec)\n", // mysql
		"+-----+----+\n| Ann | %s |\n| Bob | %s |\n+-----+----+\n",                   // mysql -t -N
		" id | name\n----+-----\n %s | Ann\n %s | Bob\n(2 rows)\n\n",                 // psql
	} {
		path := filepath.Join(t.TempDir(), "table")
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, table, ids[:18], ids[19:]), 0o600))
		first, _, _ := strings.Cut(clitest.Finish(t, s.Script("uidgen parse < "+path)).Stderr, "\n")
		_, advice, _ := strings.Cut(first, "pick its column: ")
		assert.Equal(t, clitest.Result{Stdout: want}, clitest.Finish(t, s.Script(strings.Replace(advice, "FILE", path, 1))), first)
	}
}

func TestAPlannedLayoutIssuesIDs(t *testing.T) {
	for _, args := range []string{"--since 1955-11-05T00:00:00Z", "--since 1602-03-20T00:00:00Z --js-safe --order 1s", "--since -3650d --above 8135485820400533581"} {
		layout := "UIDGEN_LAYOUT=" + strings.Fields(clitest.New(t).OK("plan " + args))[3]
		s := clitest.OnStore(t, "local", layout)
		s.OK("plan " + args)
		id, hour := clitest.ParseIDs(t, s.OK("next"))[0], clitest.ParseIDs(t, strings.Replace(s.OK("bounds --half-open --from -1h --to +1h"), " ", "\n", 1))
		assert.True(t, hour[0] <= id && id < hour[1], "%s: %d is outside %d", layout, id, hour)
	}
	s := clitest.New(t, "UIDGEN_LAYOUT=standard")
	assert.Equal(t, 1, s.Run("plan --since 2015-01-01T00:00:00Z").Status)
	assert.Equal(t, 2, s.Run("plan --shards 4097").Status)
}
