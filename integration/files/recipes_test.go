package files_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/drill"
	"github.com/uidgen/uidgen/uid"
)

func TestRecoveryOfALostFolder(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "ids")
	drill.RecoverAnEmptiedStore(t, clitest.OnStore(t, "file:"+dir), func() { require.NoError(t, os.RemoveAll(dir)) })
}

func TestRecipeForFindingTheProcessOfAnID(t *testing.T) {
	t.Parallel()
	shell, logs := clitest.OnStore(t, "file:"+t.TempDir()), t.TempDir()
	console := func(marker string) (got, page string) {
		command, page, _ := strings.Cut(doctest.Snippet(t, "docs/operations.md", marker), "\n")
		cmd := shell.Script(strings.TrimPrefix(command, "$ "))
		cmd.Dir = logs
		return strings.TrimSpace(clitest.Finish(t, cmd).Stdout), strings.TrimSpace(page)
	}
	shell.OK("init --layout milli --first-id 2 --id-count 1")
	got, page := console("$ uidgen parse")
	require.Equal(t, page, got)

	var ids []uid.ID
	for _, name := range []string{"a.log", "b.log"} {
		r := shell.Run("next --verbose")
		require.NoError(t, os.WriteFile(filepath.Join(logs, name), []byte(r.Stderr), 0o600))
		ids = append(ids, clitest.ParseIDs(t, r.Stdout)...)
	}
	got, page = console("$ grep")
	taken := regexp.MustCompile(`level=INFO msg="uid: worker ID taken" worker=2 host=\S+ pid=\d+ from=(\S+) until=\S+`)
	require.Len(t, taken.FindAllString(page, -1), 2)
	lines := taken.FindAllStringSubmatch(got, -1)
	require.Len(t, lines, 2, got)
	for issuer, id := range ids {
		parts, err := uid.Milli().Decompose(id)
		require.NoError(t, err)
		for process, line := range lines {
			from, err := time.Parse(time.RFC3339, line[1])
			require.NoError(t, err)
			require.Equal(t, process > issuer, from.After(parts.Time), "process %d and the ID of %d", process, issuer)
		}
	}
}
