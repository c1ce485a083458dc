package postgres

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
)

func TestCommandOnAnotherTable(t *testing.T) {
	db := pgtest.Any(t).NewDB(t)
	db.Run("CREATE SCHEMA ids")
	s := clitest.OnStore(t, db.DSN())
	assert.Equal(t, clitest.New(t).OK("schema --dialect postgres"), s.OK("schema"))
	for _, table := range []string{`ids."Printed"`, "created"} {
		s := clitest.OnStore(t, db.WithParam("x-lease-table", table).DSN())
		if table != "created" {
			db.Run(s.OK("schema"))
		}
		s.OK("init")
		s.OK("next")
		assert.EqualValues(t, 1, db.Int("SELECT count(*) FROM "+table+" WHERE worker_id >= 0"))
	}
}

// With one session behind PgBouncer, a second run would meet the first one's prepared statements.
func TestCommandThroughPgBouncer(t *testing.T) {
	u, err := url.Parse(pgtest.Own(t).NewDB(t).ThroughPgBouncer(1).DSN())
	require.NoError(t, err)
	u.RawQuery = "sslmode=disable" // and no option that helps the driver
	s := clitest.OnStore(t, u.String())
	s.OK("init")
	var ids idlog.Log
	for i := range 3 {
		r := s.Run("next -n 20000")
		require.Zero(t, r.Status, r.Stderr)
		require.Empty(t, clitest.Warnings(r.Stderr))
		ids.Add(fmt.Sprint("run ", i), clitest.ParseIDs(t, r.Stdout)...)
	}
	ids.Check(t)
	assert.Contains(t, s.OK("workers"), " free ")
}
