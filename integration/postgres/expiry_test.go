package postgres

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
)

func TestExpiriesAtTheEndsOfTime(t *testing.T) {
	t.Parallel()
	eachDriver(t, pgtest.Any(t), func(t *testing.T, db *pgtest.DB) {
		narrow(t, db, 2)
		s := clitest.OnStore(t, db.DSN())
		for set, want := range map[string]string{
			"expires_at = 'infinity'":               "held",
			"expires_at = 'infinity', token = ''":   "retired",
			"expires_at = '294276-12-31 00:00+00'":  "held",
			"expires_at = '-infinity'":              "free",
			"expires_at = '4713-01-01 00:00+00 BC'": "free",
		} {
			db.Run("DELETE FROM worker_node_lease WHERE worker_id >= 0")
			a := newAssigner(t, db, postgres.Config{})
			_, err := a.Assign(t.Context(), request)
			require.NoError(t, err)
			db.Run("UPDATE worker_node_lease SET " + set + " WHERE worker_id = 0")
			db.Run("UPDATE worker_node_lease SET expires_at = (SELECT expires_at FROM worker_node_lease WHERE worker_id = 0)") // the layout's too

			listed := s.Workers()[0]
			assert.Equal(t, want, listed.State, set)
			assert.Equal(t, want == "held", listed.Expires.After(time.Now().AddDate(1000, 0, 0)), set)
			next, err := a.Assign(t.Context(), request)
			require.NoError(t, err, set)
			assert.Equal(t, want == "free", next.ID == 0, set)
		}
	})
}
