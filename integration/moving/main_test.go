package moving

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer mysqltest.Shutdown()
	defer clitest.Remove()
	m.Run()
}

// A site is one adopter: a database with an orders table, and every ID ever issued there.
type site struct {
	t     *testing.T
	db    *mysqltest.DB
	store string // the address in UIDGEN_STORE
	ids   idlog.Log
	vars  map[string]string // what the page calls $HIGHEST_ID and the like
}

func newSite(t *testing.T) *site {
	_, err := clitest.Build() // now, so that no scenario waits for the compiler halfway
	require.NoError(t, err)
	s := &site{t: t, db: mysqltest.Any(t).NewDB(t), vars: map[string]string{}}
	s.store = s.db.URL()
	s.db.Run("CREATE TABLE orders (id BIGINT PRIMARY KEY)")
	return s
}

// withAndWithout wants no duplicate with the recipe, and some without it.
func withAndWithout(t *testing.T, scenario func(t *testing.T, s *site, recipe bool)) {
	t.Run("with", func(t *testing.T) {
		s := newSite(t)
		scenario(t, s, true)
		s.ids.Check(t)
	})
	t.Run("without", func(t *testing.T) {
		s := newSite(t)
		scenario(t, s, false)
		duplicates, _ := s.ids.Audit()
		assert.Positive(t, duplicates)
		t.Logf("%d duplicates among %d IDs", duplicates, s.ids.Issued())
	})
}

func snippet(t *testing.T, marker string) string {
	t.Helper()
	return doctest.Snippet(t, "docs/moving-in.md", marker)
}

// requireSnippetIn checks that a test file has the page's Go code that contains marker.
func requireSnippetIn(t *testing.T, file, marker string) {
	source, err := os.ReadFile(file)
	require.NoError(t, err)
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	require.Contains(t, squeeze(string(source)), squeeze(snippet(t, marker)), "the page has other code than this test")
}

// shell has the store's address and the page's variables. Its generators may lead by a
// day, so that no test waits for the clock.
func (s *site) shell() *clitest.Shell {
	env := []string{"UIDGEN_MAX_LEAD=24h"}
	for name, value := range s.vars {
		env = append(env, name+"="+value)
	}
	return clitest.OnStore(s.t, s.store, env...)
}

// run runs a script, and keeps the address that it leaves in UIDGEN_STORE.
func (s *site) run(script string) (output string) {
	r := clitest.Finish(s.t, s.shell().Script("set -u\n"+script+"\necho \"store: $UIDGEN_STORE\""))
	require.Zero(s.t, r.Status, "%s: %s", script, r.Stderr)
	output, store, _ := strings.Cut(r.Stdout, "store: ")
	s.store = strings.TrimSpace(store)
	return output
}

// follow runs the page's block that contains marker.
func (s *site) follow(marker string) { s.run(snippet(s.t, marker)) }

// followPlan runs the page's plan that contains marker, and then what it prints.
func (s *site) followPlan(marker string) {
	s.run(s.run(snippet(s.t, marker)))
}

// layout returns the store's layout.
func (s *site) layout() uid.Layout {
	store, err := uidgen.Connect(s.t.Context(), s.store)
	require.NoError(s.t, err)
	require.NoError(s.t, store.Close())
	return store.Layout()
}

// narrowTo makes the store lease only one worker ID, so that a test meets the worst case.
func (s *site) narrowTo(worker int64) {
	s.run(fmt.Sprintf("uidgen init --first-id %d --id-count 1", worker))
}

// backfillOver has a backfill aim at an old ID: it takes that ID's worker ID, and asks for
// half of that ID's tick. It records what it gets, and returns the error that stopped it.
func (s *site) backfillOver(old uid.ID) error {
	l := s.layout()
	target := decompose(s.t, l, old)
	s.narrowTo(target.Worker)
	store, err := uidgen.Connect(s.t.Context(), s.store)
	require.NoError(s.t, err)
	defer func() { _ = store.Close() }()
	b, err := uid.NewBackfill(s.t.Context(), store, l)
	if err != nil {
		return err
	}
	ids := make([]uid.ID, 1<<l.SeqBits/2)
	for i := range ids {
		if ids[i], err = b.At(target.Time); err != nil {
			return err
		}
	}
	s.record(ids)
	return nil
}

// requireFloorIf checks that the floor stopped a backfill if the recipe was followed, and that
// nothing did otherwise.
func requireFloorIf(t *testing.T, recipe bool, err error) {
	t.Helper()
	if recipe {
		require.ErrorContains(t, err, "before the store's floor")
	} else {
		require.NoError(t, err)
	}
}

func (s *site) highest() uid.ID {
	id := uid.ID(s.db.Int(snippet(s.t, "SELECT MAX(id)")))
	s.vars["HIGHEST_ID"] = id.String()
	return id
}

// record logs one source's IDs, and stores the last of them as an order.
func (s *site) record(ids []uid.ID) []uid.ID {
	s.ids.Add(fmt.Sprint("source ", s.ids.Sources()), ids...)
	_, err := s.db.ExecContext(s.t.Context(), "REPLACE INTO orders VALUES (?)", ids[len(ids)-1])
	require.NoError(s.t, err)
	return ids
}

// next starts the command, and records n IDs of it.
func (s *site) next(shell *clitest.Shell, n int) []uid.ID {
	return s.record(clitest.ParseIDs(s.t, shell.OK(fmt.Sprint("next -n ", n))))
}

// draw records n IDs of g.
func (s *site) draw(g uid.Generator, n int) []uid.ID {
	ids := make([]uid.ID, n)
	require.NoError(s.t, g.Fill(s.t.Context(), ids))
	return s.record(ids)
}

// startAt starts a generator whose clock stands still, so that a test decides
// which ticks it uses.
func (s *site) startAt(a worker.Assigner, l uid.Layout, now time.Time) uid.Generator {
	g, err := uid.NewCached(s.t.Context(), a, uid.CachedConfig{Layout: l, Now: func() time.Time { return now }})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = g.Close() })
	return g
}

func (s *site) disposable() worker.Assigner {
	a, err := assigner.NewDisposable(s.db.DB, assigner.DisposableConfig{})
	require.NoError(s.t, err)
	return a
}

func decompose(t *testing.T, l uid.Layout, id uid.ID) uid.Parts {
	t.Helper()
	p, err := l.Decompose(id)
	require.NoError(t, err)
	return p
}
