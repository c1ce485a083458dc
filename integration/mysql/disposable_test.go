package mysql_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestDisposable64AtOnce(t *testing.T) {
	a := newDisposable(t, newStore(t, mysqltest.Any(t)))
	assert.ElementsMatch(t, sequence(1, 64), atOnce(t, 64, uid.Standard(), func(int) worker.Assigner { return a }))
}

func TestOriginalTableAndInsertOnlyUser(t *testing.T) {
	db := mysqltest.Any(t).NewDB(t)
	db.Run(originalTable)
	t.Setenv("JPAAS_HOST", "主机'; --"+strings.Repeat("x", 100))
	t.Setenv("JPAAS_HTTP_PORT", "8080")
	g := assign(t, newDisposable(t, db.As("INSERT ON WORKER_NODE")), request(20))
	assert.Equal(t, worker.Grant{ID: 1, Disposable: true}, g)

	require.NoError(t, schema.Apply(t.Context(), db.DB), "keeps the table and its rows")
	assert.EqualValues(t, 1, db.Int(`SELECT COUNT(*) FROM WORKER_NODE WHERE TYPE = 1 AND PORT = '8080'
		AND HOST_NAME = CONCAT('??''; --', REPEAT('x', 57)) AND CREATED > NOW() - INTERVAL 1 MINUTE`))
}

func TestDisposableConfigNamesTableAndNode(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	db.Run("RENAME TABLE WORKER_NODE TO `my-nodes`")
	a, err := assigner.NewDisposable(db.DB, assigner.DisposableConfig{Table: "my-nodes", Host: "web'1", Port: "80"})
	require.NoError(t, err)
	assign(t, a, request(20))
	assert.EqualValues(t, 1, db.Int("SELECT COUNT(*) FROM `my-nodes` WHERE HOST_NAME = 'web''1' AND PORT = '80'"))
}

func TestDisposableIDsRunOut(t *testing.T) {
	a := newDisposable(t, newStore(t, mysqltest.Any(t)))
	for range 3 {
		start(t, a, uid.CachedConfig{Layout: withWorkerBits(2)})
	}
	_, err := uid.NewCached(t.Context(), a, uid.CachedConfig{Layout: withWorkerBits(2)})
	require.ErrorIs(t, err, worker.ErrExhausted)
	assert.ErrorContains(t, err, "leases")
}

func TestDatabaseErrorsSayWhatToDo(t *testing.T) {
	type db = *mysqltest.DB
	after := func(script string) func(db) db { return func(d db) db { d.Run(script); return d } }
	named := func(name string) func(db) db {
		return func(d db) db { return d.With(func(c *mysql.Config) { c.DBName = name }) }
	}
	const noCounter = "ALTER TABLE WORKER_NODE MODIFY ID BIGINT NOT NULL"
	for _, tt := range []struct {
		hint  string
		spoil func(db) db
	}{
		{"schema.Apply", after("DROP TABLE WORKER_NODE")},
		{"ENGINE = InnoDB", after("ALTER TABLE WORKER_NODE ENGINE = MEMORY")},
		{"must be AUTO_INCREMENT", after(noCounter)},
		{"gave ID 0", func(d db) db { return after(noCounter)(d).WithParam("sql_mode", "''") }},
		{"create the database", named("uidgen_absent")},
		{"name a database", named("")},
		{"GRANT", func(d db) db { return d.As("SELECT ON *") }},
		{"GRANT", func(d db) db { return d.As() }},
		{"check the user and the password", func(d db) db { return d.As().With(func(c *mysql.Config) { c.Passwd = "hunter2" }) }},
	} {
		t.Run(tt.hint, func(t *testing.T) {
			d := tt.spoil(newStore(t, mysqltest.Any(t)))
			for _, a := range []worker.Assigner{newDisposable(t, d), newLeased(t, d, assigner.LeasedConfig{})} {
				_, err := a.Assign(t.Context(), request(20))
				require.ErrorContains(t, err, tt.hint)
				assert.NotContains(t, err.Error(), "hunter2")
			}
			_, _, err := openMySQLStore(t, d).Mint(t.Context(), lease.Record{}, time.Minute, 99)
			assert.True(t, retry.IsPermanent(err), "it is not tried again: %v", err)
		})
	}
}

func TestUnsafeServersAreRefused(t *testing.T) {
	db := newStore(t, &mysqltest.Own(t).Server)
	t.Cleanup(func() { db.Run("SET GLOBAL read_only = 0, GLOBAL innodb_flush_log_at_trx_commit = 1") })
	lease := assign(t, newLeased(t, db, assigner.LeasedConfig{}), request(20)).Lease

	for setting, cause := range map[string]string{
		"read_only = 1, GLOBAL innodb_flush_log_at_trx_commit = 1": "read-only", // root could write all the same
		"read_only = 0, GLOBAL innodb_flush_log_at_trx_commit = 0": "AllowUnsafeFlush",
	} {
		db.Run("SET GLOBAL " + setting)
		_, err := newDisposable(t, db).Assign(t.Context(), request(20))
		require.ErrorContains(t, err, cause)
		_, err = lease.Reserve(t.Context(), time.Now())
		require.ErrorContains(t, err, cause)
	}
	assert.EqualValues(t, 1, db.Int("SELECT COUNT(*) FROM WORKER_NODE"))

	for flush, allow := range map[string]bool{"0": true, "2": false} {
		db.Run("SET GLOBAL read_only = 0, GLOBAL innodb_flush_log_at_trx_commit = " + flush)
		var log bytes.Buffer
		a, err := assigner.NewDisposable(db.DB, assigner.DisposableConfig{AllowUnsafeFlush: allow, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		require.NoError(t, err)
		assign(t, a, request(20))
		assert.Contains(t, log.String(), "innodb_flush_log_at_trx_commit="+flush)
	}
}

func TestGrantsSurviveAServerCrash(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	server := mysqltest.New(t)
	db := newStore(t, &server.Server).WithParam("autocommit", "0")
	disposable, leased := newDisposable(t, db), newLeased(t, db, assigner.LeasedConfig{TTL: time.Millisecond})
	until, err := assign(t, leased, request(20)).Lease.Reserve(t.Context(), time.Now())
	require.NoError(t, err)
	before := assign(t, disposable, request(20))

	server.Kill()
	_, err = disposable.Assign(t.Context(), request(20))
	server.Restart(t)
	require.ErrorContains(t, err, "check that the server runs", "retries are bounded")

	assert.Greater(t, assign(t, disposable, request(20)).ID, before.ID)
	assert.Equal(t, until, assign(t, leased, request(20)).Lease.Start())
}

func TestFrozenServerHonoursTheContext(t *testing.T) {
	server := mysqltest.Own(t)
	db := newStore(t, &server.Server)
	atCommit := onSend(db, "COMMIT", func() { server.Freeze(t) }, func() {})
	thaw := time.AfterFunc(20*time.Second, func() { server.Thaw(t) })

	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := newDisposable(t, atCommit).Assign(ctx, request(20))
	server.Thaw(t)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.True(t, thaw.Stop(), "Assign waited for the server")
}
