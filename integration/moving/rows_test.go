package moving

// Moving in from AUTO_INCREMENT, and IDs for old rows.

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
)

func TestAutoIncrement(t *testing.T) {
	const duplicateKey, outOfRange, noDefault = 1062, 1264, 1364
	for name, tt := range map[string]struct {
		change string
		want   []uint16 // MySQL's errors for a new ID, an old writer, and the next new ID
	}{
		"with":         {snippet(t, "MODIFY id"), []uint16{0, noDefault, 0}},
		"only widened": {"ALTER TABLE orders MODIFY id BIGINT AUTO_INCREMENT", []uint16{0, 0, duplicateKey}},
		"left as INT":  {"ALTER TABLE orders MODIFY id INT NOT NULL", []uint16{outOfRange, noDefault, outOfRange}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.db.Run("ALTER TABLE orders MODIFY id INT AUTO_INCREMENT; INSERT INTO orders VALUES (2000000000), (NULL), (NULL);" + tt.change)
			highest := s.highest()
			s.follow("init --after")
			ids := clitest.ParseIDs(t, s.shell().OK("next -n 2"))
			assert.Greater(t, ids[0], highest)

			var got []uint16
			for _, values := range []string{ids[0].String(), "", ids[1].String()} {
				refusal := new(mysql.MySQLError)
				if _, err := s.db.ExecContext(t.Context(), "INSERT INTO orders VALUES ("+values+")"); err != nil {
					require.ErrorAs(t, err, &refusal)
				}
				got = append(got, refusal.Number)
			}
			assert.Equal(t, tt.want, got)
		})
	}
}

// backfillAt runs the page's backfill on the site's store.
//
//nolint:errcheck // the page leaves out what Close returns
func (s *site) backfillAt(ctx context.Context, createdAt time.Time) (uid.ID, error) {
	s.t.Setenv("UIDGEN_STORE", s.store)
	check := func(err error) { require.NoError(s.t, err) }
	requireSnippetIn(s.t, "rows_test.go", "uid.NewBackfill(")

	store, err := uidgen.Connect(ctx, os.Getenv("UIDGEN_STORE"))
	check(err)
	defer store.Close()
	backfill, err := uid.NewBackfill(ctx, store, store.Layout())
	check(err)
	id, err := backfill.At(createdAt) // or AtInShard(createdAt, shard, shards)

	return id, err
}

// The plan is a preset for the first, and has an epoch of its own for the others.
func TestAutoIncrementWithABackfill(t *testing.T) {
	for _, c := range []struct{ highest, oldest string }{
		{"2000000002", "2025-06-01T00:00:00Z"},
		{"2000000002", "2015-01-01T00:00:00Z"},
		{"2000000002", "2003-04-05T06:07:08Z"},
		{"900000000000000000", "2015-01-01T00:00:00Z"},
	} {
		t.Run(c.highest+" since "+c.oldest, func(t *testing.T) {
			s := newSite(t)
			s.db.Run("ALTER TABLE orders MODIFY id BIGINT AUTO_INCREMENT; INSERT INTO orders VALUES (" + c.highest + ")")
			highest := s.highest()
			s.db.Run("CREATE TABLE items (order_id BIGINT, CONSTRAINT items_order FOREIGN KEY (order_id) REFERENCES orders (id)); " +
				"INSERT INTO items VALUES (" + c.highest + ")")
			s.db.Run(snippet(t, "ADD COLUMN"))
			s.vars["OLDEST"] = c.oldest
			s.followPlan("--since $OLDEST")
			live := clitest.ParseIDs(t, s.shell().OK("next"))[0]
			s.db.Run("INSERT INTO orders (id) VALUES (" + live.String() + ")") // the old column numbers the row

			oldest, err := time.Parse(time.RFC3339, c.oldest)
			require.NoError(t, err)
			id, err := s.backfillAt(t.Context(), oldest)
			require.NoError(t, err)
			assert.True(t, decompose(t, s.layout(), id).Time.Equal(oldest))
			assert.Greater(t, id, highest)
			assert.Less(t, id, live)

			s.db.Run("UPDATE orders SET id = " + id.String() + " WHERE id IS NULL")
			s.db.Run(snippet(t, "DROP PRIMARY KEY"))
			assert.EqualValues(t, highest, s.db.Int("SELECT number FROM items JOIN orders ON orders.id = items.order_id"))

			s.db.Run("INSERT INTO orders (id) VALUES (" + (live + 1).String() + ")")
			assert.EqualValues(t, 1, s.db.Int("SELECT COUNT(*) FROM orders WHERE number IS NULL"), "the old column still counts")
		})
	}
}

func TestASecondStoreServesRowsOlderThanTheFloor(t *testing.T) {
	s := newSite(t)
	lastYear := time.Now().AddDate(-1, 0, 0)
	after, err := uid.Milli().Compose(uid.Parts{Time: time.Now().Add(-time.Minute)})
	require.NoError(t, err)
	s.run("uidgen init --after " + after.String())
	_, err = s.backfillAt(t.Context(), lastYear)
	require.ErrorContains(t, err, "before the store's floor")

	s.vars["SECOND"] = s.store + "?x-lease-table=BACKFILL"
	s.follow("$SECOND")
	assert.EqualValues(t, 960, s.shell().Census().Range.Count)
	s.store = s.vars["SECOND"]
	id, err := s.backfillAt(t.Context(), lastYear)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, decompose(t, uid.Milli(), id).Worker, int64(960))
}

// Beside Java there is no setup, and a backfill takes a disposable worker ID.
func TestDisposableBackfills(t *testing.T) {
	s := newSite(t)
	require.NoError(t, schema.Apply(t.Context(), s.db.DB))
	then := time.Now().Add(-time.Hour)
	s.draw(s.startAt(s.disposable(), uid.Standard(), then), 20_000)
	for range 2 {
		b, err := uid.NewBackfill(t.Context(), s.disposable(), uid.Standard())
		require.NoError(t, err)
		ids := make([]uid.ID, 20_000)
		for i := range ids {
			ids[i], err = b.At(then)
			require.NoError(t, err)
		}
		s.record(ids)
	}
	s.ids.Check(t)
}
