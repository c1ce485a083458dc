package holder_test

import (
	"context"
	"log/slog"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/internal/holder"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

// Holders of one worker ID follow each other, each with wrong hints or none.
func TestHintsDoNotMoveALease(t *testing.T) {
	quiet := slog.New(slog.DiscardHandler)
	for name, open := range map[string]func(*testing.T) (worker.Assigner, error){
		"lease": func(*testing.T) (worker.Assigner, error) {
			return lease.New(new(leasetest.MemStore), lease.Config{Count: 1, Logger: quiet})
		},
		"file": func(t *testing.T) (worker.Assigner, error) {
			return assigner.NewFile(assigner.FileConfig{Dir: t.TempDir(), Count: 1, Logger: quiet})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				workers, err := open(t)
				require.NoError(t, err)
				wrongBy := func(d time.Duration, reachMs int64) context.Context {
					return holder.With(t.Context(), &holder.Holder{Now: func() time.Time { return time.Now().Add(d) }, ReachMs: reachMs})
				}
				const year = 365 * 24 * time.Hour
				used := time.UnixMilli(0)
				for i, ctx := range []context.Context{
					wrongBy(year, 0), wrongBy(-year, 0), t.Context(), wrongBy(year, math.MaxInt64), wrongBy(-year, math.MaxInt64), t.Context(),
				} {
					grant, err := workers.Assign(ctx, worker.Request{MaxID: 1023, Layout: uid.Wide().String()})
					require.NoError(t, err)
					assert.WithinDuration(t, used, grant.Lease.Start(), time.Second, "holder %d", i)
					assert.False(t, grant.Lease.Start().Before(used), "holder %d", i)

					used = time.Now().Add(time.Duration(i+1) * time.Hour)
					until, err := grant.Lease.Reserve(ctx, used)
					require.NoError(t, err)
					assert.WithinRange(t, until, used, used.Add(time.Hour), "holder %d", i)
					require.NoError(t, grant.Lease.Release(ctx, used))
				}
			})
		})
	}
}
