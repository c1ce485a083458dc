package mysql_test

// The assigners on a pool that the application uses too.

import (
	"context"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

func oneConnection(db *mysqltest.DB) *mysqltest.DB {
	one := db.With(func(*mysql.Config) {})
	one.SetMaxOpenConns(1)
	return one
}

func isMariaDB(db *mysqltest.DB) bool { return db.Int("SELECT VERSION() LIKE '%MariaDB%'") == 1 }

func TestAConnectionGoesBackAsItCame(t *testing.T) {
	t.Parallel()
	for _, setting := range [][2]string{{"completion_type", "'CHAIN'"}, {"completion_type", "'RELEASE'"}, {"autocommit", "0"}, {"wait_timeout", "1234"}} {
		t.Run(setting[0]+"="+setting[1], func(t *testing.T) {
			t.Parallel()
			db := mysqltest.Any(t).NewDB(t)
			shared := oneConnection(db.WithParam(setting[0], setting[1]))
			id := shared.Int("SELECT CONNECTION_ID()")
			after := func(step string, err error) {
				t.Helper()
				require.NoError(t, err, step)
				assert.Equal(t, id, shared.Int("SELECT CONNECTION_ID()"), "the connection is kept after %s", step)
				assert.EqualValues(t, 1, shared.Int("SELECT @@"+setting[0]+" = "+setting[1]), step)
				_, err = shared.ExecContext(t.Context(), "SET TRANSACTION READ WRITE") // refused inside a transaction
				require.NoError(t, err, "after %s", step)
			}
			after("creating the tables", schema.Apply(t.Context(), shared.DB))
			after("finding the tables", schema.Apply(t.Context(), shared.DB))
			_, err := newDisposable(t, shared).Assign(t.Context(), standard)
			after("a disposable start", err)
			db.Run("DROP TABLE WORKER_NODE_LEASE")
			_, err = newDisposable(t, shared).Assign(t.Context(), standard)
			after("a disposable start with no lease table", err)
			db.Run(schema.SQL())
			a := leasing(t, shared)
			after("a setup", a.Init(t.Context(), lease.Setup{Layout: uid.Standard(), FirstID: 100}))
			g, err := a.Assign(t.Context(), standard)
			after("a leased start", err)
			_, err = g.Lease.Reserve(t.Context(), time.Now())
			after("a renewal", err)
			after("a release", g.Lease.Release(t.Context(), time.Now()))
			_, err = openMySQLStore(t, shared).Survey(t.Context(), 1)
			after("a listing", err)
		})
	}
}

func TestAConnectionThatComesInsideATransaction(t *testing.T) {
	shared := oneConnection(setUpStore(t, mysqltest.Any(t), 1).WithParam("completion_type", "'CHAIN'"))
	tx, err := shared.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, tx.Commit())
	assign(t, leasing(t, shared), standard)
}

func TestAFailedStartLeavesNoTransaction(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	db.Run("ALTER TABLE WORKER_NODE ENGINE = MEMORY; CREATE TABLE ORDERS (ID BIGINT PRIMARY KEY)")
	shared := oneConnection(db)
	_, err := newDisposable(t, shared).Assign(t.Context(), standard)
	require.Error(t, err)
	_, err = shared.ExecContext(t.Context(), "INSERT INTO ORDERS VALUES (1)")
	require.NoError(t, err)
	assert.EqualValues(t, 1, db.Int("SELECT COUNT(*) FROM ORDERS"))
}

func TestAnExhaustedPoolIsNamed(t *testing.T) {
	t.Parallel()
	shared := oneConnection(setUpStore(t, mysqltest.Any(t), 2))
	a := leasing(t, shared)
	held := assign(t, a, standard).Lease
	tx, err := shared.BeginTx(t.Context(), nil)
	require.NoError(t, err)

	for name, call := range map[string]func(context.Context) error{
		"renewal": func(ctx context.Context) error { _, err := held.Reserve(ctx, time.Now()); return err },
		"leased":  func(ctx context.Context) error { _, err := a.Assign(ctx, standard); return err },
		"disposable": func(ctx context.Context) error {
			_, err := newDisposable(t, shared).Assign(ctx, standard)
			return err
		},
		"schema": func(ctx context.Context) error { return schema.Apply(ctx, shared.DB) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		err := call(ctx)
		cancel()
		require.ErrorContains(t, err, "SetMaxOpenConns", name)
		assert.NotContains(t, err.Error(), "server runs", name)
	}

	require.NoError(t, tx.Rollback())
	_, err = held.Reserve(t.Context(), time.Now())
	require.NoError(t, err)
}
