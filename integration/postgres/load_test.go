package postgres

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/storebench"
	"github.com/uidgen/uidgen/worker/lease"
)

// measuredStore opens pools with each driver in turn, and has the server count the rows
// that are written.
func measuredStore(isolation string) func(testing.TB) storebench.Store {
	return func(t testing.TB) storebench.Store {
		db := withEmptyTable(t, pgtest.Any(t)).WithParam("default_transaction_isolation", isolation)
		opened, startCounting := 0, sync.OnceFunc(func() { logCommits(db) })
		return storebench.Store{
			Open: func() *lease.Assigner {
				opened++
				return newAssigner(t, db.Through(drivers[opened%len(drivers)]), postgres.Config{})
			},
			Writes: func() int64 {
				startCounting()
				return db.Int("SELECT count(*) FROM commits")
			},
		}
	}
}

func BenchmarkPostgreSQL(b *testing.B) { storebench.Run(b, measuredStore("read committed")) }

func BenchmarkPostgreSQLOpen(b *testing.B) { storebench.Open(b, pgtest.Any(b).NewDB(b).DSN()) }

func TestOneWriteForEachRenewal(t *testing.T) {
	t.Parallel()
	writes, _ := storebench.Renew(t, measuredStore("read committed")(t), 10)
	assert.EqualValues(t, 10, writes)
}

// Under serializable, writes of different rows can fail each other too.
func TestGeneratorsStartAtOnce(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"read committed", "serializable"} {
		t.Run(isolation, func(t *testing.T) { storebench.StartAtOnce(t, measuredStore(isolation)(t), 20) })
	}
}
