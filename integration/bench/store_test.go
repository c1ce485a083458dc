package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// BenchmarkStore draws flat out under a worker ID from a real server. Any error
// fails it, from the first call on.
func BenchmarkStore(b *testing.B) {
	for _, l := range layouts {
		for _, kind := range []string{"disposable", "leased"} {
			b.Run("layout="+l.name+"/of="+kind, func(b *testing.B) {
				db := mysqltest.Any(b).NewDB(b)
				require.NoError(b, schema.Apply(b.Context(), db.DB))
				var a worker.Assigner
				var err error
				if kind == "leased" {
					a, err = assigner.NewLeased(db.DB, assigner.LeasedConfig{})
				} else {
					a, err = assigner.NewDisposable(db.DB, assigner.DisposableConfig{})
				}
				require.NoError(b, err)
				run := cachedLoop(newCached(b, a, uid.CachedConfig{Layout: l.Layout}))
				during(b, time.Second, run) // the reservations grow to the demand

				const window = 2 * time.Second
				writes := func() int64 { return db.Int("SELECT COALESCE(SUM(VERSION), 0) FROM WORKER_NODE_LEASE") }
				before := writes()
				b.ReportMetric(1e9/during(b, window, run), "ns/op")
				b.ReportMetric(float64(writes()-before)/window.Seconds(), "writes/s")
			})
		}
	}
}
