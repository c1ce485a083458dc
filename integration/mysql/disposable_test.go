package mysql_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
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
	g := assign(t, newDisposable(t, db.As("INSERT ON WORKER_NODE")), standard)
	assert.Equal(t, worker.Grant{ID: 1, Disposable: true, Host: "??'; --" + strings.Repeat("x", 57)}, g)

	require.NoError(t, schema.Apply(t.Context(), db.DB), "keeps the table and its rows")
	assert.EqualValues(t, 1, db.Int(`SELECT COUNT(*) FROM WORKER_NODE WHERE TYPE = 1 AND PORT = '8080'
		AND HOST_NAME = CONCAT('??''; --', REPEAT('x', 57)) AND CREATED > NOW() - INTERVAL 1 MINUTE`))
}

func TestDisposableConfigNamesTableAndNode(t *testing.T) {
	db := newStore(t, mysqltest.Any(t))
	db.Run("RENAME TABLE WORKER_NODE TO `my-nodes`")
	a, err := assigner.NewDisposable(db.DB, assigner.DisposableConfig{Table: "my-nodes", Host: "web'1", Port: "80"})
	require.NoError(t, err)
	assign(t, a, standard)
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
		{"it is a view", after("RENAME TABLE WORKER_NODE TO NODES; CREATE VIEW WORKER_NODE AS SELECT * FROM NODES")},
		{"ENGINE = InnoDB", after("ALTER TABLE WORKER_NODE ENGINE = MEMORY")},
		{"must be AUTO_INCREMENT", after(noCounter)},
		{"must be AUTO_INCREMENT", func(d db) db { return after(noCounter)(d).WithParam("sql_mode", "''") }},
		{"gave ID 0", after("ALTER TABLE WORKER_NODE MODIFY ID BIGINT NULL, DROP PRIMARY KEY")},
		{"create the database", named("uidgen_absent")},
		{"name a database", named("")},
		{"GRANT", func(d db) db { return d.As("SELECT ON *") }},
		{"GRANT", func(d db) db { return d.As() }},
		{"check the user and the password", func(d db) db { return d.As().With(func(c *mysql.Config) { c.Passwd = "hunter2" }) }},
	} {
		t.Run(tt.hint, func(t *testing.T) {
			d := tt.spoil(newStore(t, mysqltest.Any(t)))
			_, err := newDisposable(t, d).Assign(t.Context(), standard)
			require.ErrorContains(t, err, tt.hint)
			require.NotErrorIs(t, err, uid.ErrStore, "a start does not wait for it to pass")
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestUnsafeServersAreRefused(t *testing.T) {
	db := setUpStore(t, &mysqltest.Own(t).Server, 1)
	t.Cleanup(func() { db.Run("SET GLOBAL read_only = 0, GLOBAL innodb_flush_log_at_trx_commit = 1") })
	held := assign(t, leasing(t, db), standard).Lease

	for setting, cause := range map[string]string{
		"read_only = 1, GLOBAL innodb_flush_log_at_trx_commit = 1": "read-only", // root could write all the same
		"read_only = 0, GLOBAL innodb_flush_log_at_trx_commit = 0": "AllowUnsafeFlush",
	} {
		db.Run("SET GLOBAL " + setting)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := bothKinds(t, db)[0].Assign(ctx, standard)
		cancel()
		require.ErrorContains(t, err, cause)
		assert.Equal(t, cause == "read-only", errors.Is(err, uid.ErrStore), "a start waits only for a failover")
		_, err = held.Reserve(t.Context(), time.Now())
		require.ErrorContains(t, err, cause)
	}
	assert.Zero(t, db.Int("SELECT COUNT(*) FROM WORKER_NODE"))
}

func TestFrozenServerHonoursTheContext(t *testing.T) {
	server := mysqltest.Own(t)
	db := newStore(t, &server.Server)
	atCommit := onSend(db, "COMMIT", func() { server.Freeze(t) }, func() {})
	thaw := time.AfterFunc(20*time.Second, func() { server.Thaw(t) })

	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := newDisposable(t, atCommit).Assign(ctx, standard)
	server.Thaw(t)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.True(t, thaw.Stop(), "Assign waited for the server")
}
