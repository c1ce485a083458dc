package tools

import (
	"context"
	"database/sql"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/uid"
)

func TestSQLX(t *testing.T) { forBoth(t, testSQLX[typedID], testSQLX[OrderID]) }

func testSQLX[ID anyID](t *testing.T) {
	for driver, pool := range map[string]*sql.DB{
		"mysql":    mysqltest.Any(t).NewDB(t).DB,
		"pgx":      pgtest.Any(t).NewDB(t).DB,
		"postgres": pgtest.Any(t).NewDB(t).Through("postgres").DB,
	} {
		db, ctx := sqlx.NewDb(pool, driver), t.Context()
		want, ids := twoOrders[ID]()
		db.MustExecContext(ctx, createOrders)
		_, err := db.NamedExecContext(ctx, "INSERT INTO orders (id, replaces) VALUES (:id, :replaces)", want)
		require.NoError(t, err, driver)

		var count int
		require.NoError(t, db.GetContext(ctx, &count, countOrders), driver)
		assert.Equal(t, 2, count, driver)

		query, args, err := sqlx.In("SELECT * FROM orders WHERE id IN (?) ORDER BY id", ids)
		require.NoError(t, err)
		var got []order[ID]
		require.NoError(t, db.SelectContext(ctx, &got, db.Rebind(query), args...), driver)
		assert.Equal(t, want, got, driver)

		// database/sql alone. With no argument, MySQL sends numbers as text.
		var id ID
		var replaces sql.Null[ID]
		require.NoError(t, pool.QueryRowContext(ctx, "SELECT id, replaces FROM orders ORDER BY id").Scan(&id, &replaces), driver)
		assert.Equal(t, ids[0], id, driver)
		assert.False(t, replaces.Valid, driver)

		_, err = db.ExecContext(ctx, db.Rebind("DELETE FROM orders WHERE id = ?"), unchecked)
		assert.ErrorIs(t, err, uid.ErrInvalidID, driver)

		if driver != "mysql" {
			_, err = db.ExecContext(ctx, "DELETE FROM orders WHERE id = ANY($1)", pq.Array([]OrderID{unchecked}))
			assert.ErrorIs(t, err, uid.ErrInvalidID, driver)

			var back []ID
			require.NoError(t, pool.QueryRowContext(ctx, "SELECT array_agg(id ORDER BY id) FROM orders WHERE id = ANY($1)", pq.Array(ids)).Scan(pq.Array(&back)), driver)
			assert.Equal(t, ids, back, driver)
		}
	}
}

func TestPGX(t *testing.T) {
	t.Run("plain", testPGX[uid.ID])
	forBoth(t, testPGX[typedID], testPGX[OrderID])
}

func testPGX[ID anyID](t *testing.T) {
	db, ctx := pgtest.Any(t).NewDB(t), t.Context()
	db.Run(createOrders)
	want, ids := twoOrders[ID]()
	for _, mode := range []string{"cache_statement", "exec", "simple_protocol"} {
		conn, err := pgx.Connect(ctx, db.WithParam("default_query_exec_mode", mode).DSN())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		if mode != "cache_statement" {
			conn.TypeMap().RegisterDefaultPgType([]uid.ID{}, "_int8")
			conn.TypeMap().RegisterDefaultPgType([]typedID{}, "_int8")
			conn.TypeMap().RegisterDefaultPgType([]OrderID{}, "_int8")
		}

		db.Run("DELETE FROM orders")
		_, err = conn.CopyFrom(ctx, pgx.Identifier{"orders"}, []string{"id", "replaces"}, pgx.CopyFromRows([][]any{{want[0].ID, want[0].Replaces}}))
		require.NoError(t, err, mode)
		_, err = conn.Exec(ctx, "INSERT INTO orders VALUES ($1, $2)", want[1].ID, want[1].Replaces)
		require.NoError(t, err, mode)
		assert.EqualValues(t, 2, db.Int(countOrders), mode)

		rows, _ := conn.Query(ctx, "SELECT * FROM orders WHERE id = ANY($1) ORDER BY id", ids)
		got, err := pgx.CollectRows(rows, pgx.RowToStructByName[order[ID]])
		require.NoError(t, err, mode)
		assert.Equal(t, want, got, mode)

		var back []ID
		require.NoError(t, conn.QueryRow(ctx, "SELECT array_agg(id ORDER BY id) FROM orders").Scan(&back), mode)
		assert.Equal(t, ids, back, mode)

		_, err = conn.Exec(ctx, "DELETE FROM orders WHERE id = $1", unchecked)
		assert.ErrorIs(t, err, uid.ErrInvalidID, mode)
		_, err = conn.Exec(ctx, "DELETE FROM orders WHERE id = ANY($1)", []OrderID{unchecked})
		assert.ErrorIs(t, err, uid.ErrInvalidID, mode)
		_, err = conn.CopyFrom(ctx, pgx.Identifier{"orders"}, []string{"id", "replaces"}, pgx.CopyFromRows([][]any{{1, unchecked}}))
		assert.Error(t, err, mode)
		assert.EqualValues(t, 2, db.Int("SELECT COUNT(*) FROM orders"), mode)
	}
}
