package kubestore

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/worker/lease"
)

func TestTheTTLIsRoundedUp(t *testing.T) {
	for ttl, seconds := range map[time.Duration]int64{time.Millisecond: 1, time.Second: 1, 1001 * time.Millisecond: 2, 24 * time.Hour: 86400} {
		o, err := space("a").encode("", lease.Record{}, time.Now(), ttl)
		require.NoError(t, err)
		require.Equal(t, seconds, o.Spec.LeaseDurationSeconds)
	}
}

func TestNoTwoWritesAreEqual(t *testing.T) {
	now := time.Now()
	first, _ := space("a").encode(existing.Version, lease.Record{}, now, time.Minute)
	second, _ := space("a").encode(existing.Version, lease.Record{}, now, time.Minute)
	require.NotEqual(t, first, second)
}

// Whatever decodes as a record must come back the same after it is written again.
func FuzzLease(f *testing.F) {
	for _, id := range []int64{lease.LayoutID, 0, 7} {
		o, err := space("a").encode(existing.Version, lease.Record{ID: id, Token: "T", ReservedUntilMs: 5}, time.Now(), time.Minute)
		require.NoError(f, err)
		o.Metadata.Labels["team"] = "ids"
		text, err := json.Marshal(o)
		require.NoError(f, err)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var o object
		_ = json.Unmarshal(text, &o)
		r, err := space("a").decode(o)
		if err != nil {
			return
		}
		written, err := space("a").encode(r.Version, r, time.Now(), time.Minute)
		require.NoError(t, err)
		require.Equal(t, o.Metadata.Name, written.Metadata.Name)
		again, err := space("a").decode(written)
		require.NoError(t, err)
		again.Expires = r.Expires
		require.Equal(t, r, again)
	})
}

func TestTheClockBoundsTheServersTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c serverClock
		earliest, latest := c.now()
		require.Equal(t, []time.Time{time.Now(), time.Now()}, []time.Time{earliest, latest}, "with no Date")

		for _, skew := range []time.Duration{-time.Hour, -1500 * time.Millisecond, 0, 1500 * time.Millisecond, time.Hour} {
			time.Sleep(170 * time.Millisecond)
			c.observe(time.Now().Add(skew).Truncate(time.Second))
			time.Sleep(20 * time.Second)
			earliest, latest := c.now()
			require.WithinRange(t, time.Now().Add(skew), earliest, latest)
			require.LessOrEqual(t, latest.Sub(earliest), min(skew.Abs(), time.Second))
		}
	})
}
