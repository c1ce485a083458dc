package lease

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Stored data keeps opening, so these texts must never change their meaning.
func TestHeaderTexts(t *testing.T) {
	r := Record{ID: LayoutID, Layout: "any", Token: "setup1from512to1023", ReservedUntilMs: 90,
		Port: "seen af63fc4c860222ec until 120", Host: "spares from 30 under 90"}
	stored := r
	stored.Incarnation = "A"
	h, err := parseHeader(stored)
	require.NoError(t, err)
	assert.Equal(t, idRange{512, 512}, h.ids)
	assert.Equal(t, quarantine{seen: "af63fc4c860222ec", endMs: 120, spareFloorMs: 30}, h.quarantine)
	assert.False(t, h.isStale())
	assert.Equal(t, r, h.toRecord())

	for _, other := range []Record{
		{Port: "8080", Host: "web-1"}, // as a release that knows no quarantine writes them
		{Port: "seen x until 120 or so", Host: "spares from 30 under 89"},
		{Port: "seen x", Host: "spares from 91 under 90"},
	} {
		other.ReservedUntilMs = 90
		assert.Equal(t, quarantine{spareFloorMs: 90}, parseQuarantine(other), other)
	}
	for _, r.Token = range []string{"setup", "setup1from2to1", "setup1from01to2", "setup1from-1to2", "setup0from1to2", "setup1from1to2x"} {
		h, err := parseHeader(r)
		require.NoError(t, err)
		assert.ErrorContains(t, h.serves("any"), "damaged", r.Token)
	}
}

// Whatever is stored, a header is sound, and means the same once it has been written back.
func FuzzHeader(f *testing.F) {
	f.Add("setup1from0to1023", "seen af63fc4c860222ec until 120", "spares from 30 under 90", int64(90))
	f.Add("retired", "8080", "web-1", int64(0))
	f.Fuzz(func(t *testing.T, token, port, host string, floorMs int64) {
		h, err := parseHeader(Record{Layout: "any", Token: token, Port: port, Host: host, ReservedUntilMs: floorMs})
		if err != nil {
			return
		}
		r := h.toRecord()
		require.Contains(t, []string{"", token}, r.Token)
		require.Contains(t, []string{"", port}, r.Port)
		require.Contains(t, []string{"", host}, r.Host)
		require.LessOrEqual(t, h.spareFloorMs, floorMs)
		require.True(t, !h.isSetUp() || 0 <= h.ids.first && h.ids.first <= h.ids.last())

		again, err := parseHeader(r)
		require.NoError(t, err)
		again.record = h.record
		require.Equal(t, h, again)
	})
}
