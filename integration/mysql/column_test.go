package mysql_test

import (
	"database/sql"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/uid"
)

func TestIDsThroughSQLX(t *testing.T) {
	store := newStore(t, mysqltest.Any(t))
	store.Run("CREATE TABLE orders (id BIGINT UNSIGNED PRIMARY KEY, parent BIGINT, note VARCHAR(20))")
	db := sqlx.NewDb(store.DB, "mysql")
	type order struct {
		ID, Note uid.ID
		Parent   sql.Null[uid.ID]
	}
	g, ids := start(t, newDisposable(t, store), uid.CachedConfig{}), make([]uid.ID, 2)
	require.NoError(t, g.Fill(t.Context(), ids))
	want := []order{{ID: ids[0], Note: ids[0]}, {ids[1], ids[1], sql.Null[uid.ID]{V: ids[0], Valid: true}}}
	_, err := db.NamedExecContext(t.Context(), "INSERT INTO orders (id, parent, note) VALUES (:id, :parent, :note)", want)
	require.NoError(t, err)

	lo, hi, err := g.Layout().Bounds(time.Now().Add(-time.Minute), time.Now())
	require.NoError(t, err)
	var prepared, plain []order
	require.NoError(t, db.SelectContext(t.Context(), &prepared, "SELECT * FROM orders WHERE id BETWEEN ? AND ? ORDER BY id", lo, hi))
	require.NoError(t, db.SelectContext(t.Context(), &plain, "SELECT * FROM orders ORDER BY id"))
	assert.Equal(t, want, prepared)
	assert.Equal(t, want, plain)
}
