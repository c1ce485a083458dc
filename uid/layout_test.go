package uid_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

// Stored IDs depend on these values.
func TestPresets(t *testing.T) {
	for _, tt := range []struct {
		preset          uid.Layout
		name, long, end string
	}{
		{uid.Milli(), "milli", "40/10/13/1ms@2024-01-01T00:00:00Z", "2058-11-03T19:53:47.776Z"},
		{uid.Standard(), "standard", "30/20/13/1s@2025-01-01T00:00:00Z", "2059-01-10T13:37:04Z"},
		{uid.Wide(), " Wide\r\n", "30/10/23/1s@2025-01-01T00:00:00Z", "2059-01-10T13:37:04Z"},
		{uid.Baidu(), `"BAIDU"`, "28/22/13/1s@2016-05-20T00:00:00+08:00", "2024-11-20T21:24:16+08:00"},
		{uid.Twitter(), "twitter", "41/10/12/1ms@2010-11-04T01:42:54.657Z", "2080-07-10T17:30:30.209Z"},
		{uid.GenIDJS(), "GenIDJS", "41/4/8/1ms@2010-01-01T00:00:00Z", "2079-09-07T15:47:35.552Z"},
		{uid.Mini(), "mini", "34/4/15/1s@1970-01-01T00:00:00Z", "2514-05-30T01:53:04Z"},
	} {
		assert.Equal(t, tt.long, tt.preset.String())
		assert.Equal(t, tt.end, tt.preset.End().Format(time.RFC3339Nano))
		assert.True(t, tt.preset.Equal(layout(t, tt.name)), tt.name)
		assert.True(t, tt.preset.Equal(layout(t, tt.long)), tt.long)
	}
	assert.True(t, uid.Baidu().Equal(layout(t, " 28 / 22 / 13 @ 2016-05-19 16:00:00z")))
}

// Milli's IDs grow a little more slowly, so the end of its time is the closest case.
func TestMilliLiesAboveWideAndStandard(t *testing.T) {
	for _, old := range []uid.Layout{uid.Wide(), uid.Standard()} {
		for _, at := range []time.Time{old.Epoch, uid.Milli().End().Add(-time.Millisecond)} {
			below, err := old.Compose(uid.Parts{Time: at.Add(time.Second)})
			require.NoError(t, err)
			id, err := uid.Milli().Compose(uid.Parts{Time: at})
			require.NoError(t, err)
			assert.Greater(t, id, below)
		}
	}
}

func TestParseLayoutNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                       "want one of baidu, genidjs, milli, mini, standard, twitter, wide",
		"29/21/13":                               "no epoch",
		"29/21/13@2016-09-20":                    "2016-09-20T00:00:00Z for UTC, or 2016-09-20T00:00:00+08:00",
		"29/21/13@2016-09-20 08:30:00":           "2016-09-20T08:30:00Z",
		"29/21/13@yesterday":                     "not a time",
		"29/x/13@2016-09-20T00:00:00Z":           `"x" is not a number`,
		"29/21/13/0s@2016-09-20T00:00:00Z":       "not a tick",
		"29/21/13/1@2016-09-20T00:00:00Z":        "not a tick",
		"29/21/13/1500us@2016-09-20T00:00:00Z":   "Tick is 1.5ms",
		"30/21/13@2016-09-20T00:00:00Z":          "64 bits",
		"30/0/13@2016-09-20T00:00:00Z":           "WorkerBits is 0",
		"29/21/13@2016-09-20T00:00:00.0001Z":     "whole milliseconds",
		"41/10/12@2016-09-20T00:00:00Z":          "past the year 9999",
		"61/1/1/2000000h@2016-09-20T00:00:00Z":   "past the year 9999",
		"1/1/1@9999-12-31T23:59:58.000Z":         "past the year 9999",
		"29/21/13@0001-01-01T00:00:00.000+00:00": "Epoch is not set",
	} {
		_, err := uid.ParseLayout(text)
		require.ErrorIs(t, err, uid.ErrInvalidConfig, text)
		assert.ErrorContains(t, err, cause)
	}
}

func TestConfigsLoadFromJSON(t *testing.T) {
	var cfg uid.CachedConfig
	require.NoError(t, json.Unmarshal([]byte(`{"layout":"wide","boostPower":4,"maxLead":2000000000}`), &cfg))
	assert.Equal(t, uid.CachedConfig{Layout: uid.Wide(), BoostPower: 4, MaxLead: 2 * time.Second}, cfg)

	out, err := json.Marshal(uid.Config{})
	require.NoError(t, err)
	assert.JSONEq(t, `{"layout":"","maxWait":0}`, string(out))
	require.NoError(t, json.Unmarshal(out, &cfg))
	assert.Zero(t, cfg.Layout)

	_, err = json.Marshal(uid.Layout{TimeBits: 3})
	assert.ErrorIs(t, err, uid.ErrInvalidConfig)
}

func FuzzParseLayout(f *testing.F) {
	for _, s := range []string{"mini", "29/21/13@2016-09-20T00:00:00+08:00", "41/10/12/1ms@2020-01-01T00:00:00.001Z", "1/1/1@0000-12-31T23:00:00-02:00"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		l, err := uid.ParseLayout(s)
		if err != nil {
			require.ErrorIs(t, err, uid.ErrInvalidConfig)
			return
		}
		require.True(t, l.Equal(layout(t, l.String())))
		require.True(t, l.End().After(l.Epoch) && l.End().Year() <= 9999)
		id, err := l.Compose(uid.Parts{Time: l.End().Add(-1)})
		require.NoError(t, err)
		require.Positive(t, id)
	})
}
