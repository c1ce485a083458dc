package mysql_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestSchemaUnderOldTimestampDefaults(t *testing.T) {
	db := mysqltest.Any(t).NewDB(t).WithParam("explicit_defaults_for_timestamp", "0")
	db.Run(schema.SQL())
	require.NoError(t, schema.Apply(t.Context(), db.DB))
	assert.EqualValues(t, 1, assign(t, newDisposable(t, db), standard).ID)
}

func TestSchemaLooksFirst(t *testing.T) {
	db := newStore(t, &mysqltest.Own(t).Server)
	require.NoError(t, schema.Apply(t.Context(), db.As("INSERT ON WORKER_NODE", "SELECT ON WORKER_NODE_LEASE").DB), "with no CREATE right")

	if isMariaDB(db) {
		hold(t, db, "BACKUP STAGE START", "BACKUP STAGE BLOCK_DDL")
	} else {
		hold(t, db, "LOCK INSTANCE FOR BACKUP")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	require.NoError(t, schema.Apply(ctx, db.DB), "during a backup")
}

func TestSchemaIsNotMisledByAnotherCase(t *testing.T) {
	db := mysqltest.Any(t).NewDB(t)
	if db.Int("SELECT @@lower_case_table_names") == 0 {
		db.Run("CREATE TABLE worker_node (ID INT PRIMARY KEY)")
	}
	require.NoError(t, schema.Apply(t.Context(), db.DB))
	assign(t, newDisposable(t, db), standard)
}

func TestSchemaUnderOtherNames(t *testing.T) {
	t.Parallel()
	script, err := schema.SQLNamed("my-nodes", "WORKER_NODE")
	require.NoError(t, err)
	applied, scripted := mysqltest.Any(t).NewDB(t), mysqltest.Any(t).NewDB(t)
	require.NoError(t, schema.ApplyNamed(t.Context(), applied.DB, "my-nodes", "WORKER_NODE"))
	scripted.Run(script)
	for _, db := range []*mysqltest.DB{applied, scripted} {
		a := newLeased(t, db, assigner.LeasedConfig{Table: "my-nodes", LeaseTable: "WORKER_NODE"})
		require.NoError(t, a.Init(t.Context(), lease.Setup{Layout: uid.Standard()}))
		assign(t, a, standard)
		assert.EqualValues(t, 2, db.Int("SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()"))
	}
}
