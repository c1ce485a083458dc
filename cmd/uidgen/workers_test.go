package main

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

func asJSON(t *testing.T, c census) string {
	text, err := json.Marshal(c)
	require.NoError(t, err)
	return string(text)
}

func TestWorkersStaysShortWithManyFreeRecords(t *testing.T) {
	var found mysqlstore.Survey
	for id := range int64(258) {
		found.Leases = append(found.Leases, lease.Record{ID: id, ReservedUntilMs: 1000 * id})
	}
	found.Leases[0].Token, found.Leases[1].Token = lease.RetiredToken, "HOLDER"
	all := newCensus(lease.State{Layout: uid.Wide(), Count: 512, Floor: time.Now().Add(17 * time.Hour)}, found)
	assert.Regexp(t, `^ID .*\n0 +retired .*\n1 +held .*\n256 +free .*\n257 +free .*\n\nNot shown: 254 more free .*\n`+
		`.* worker IDs 0 to 511\.\nThe floor is .* 17.0 hours ahead.*\n258 of 512 worker IDs used .*\n$`, all.text(2))
}

func TestWorkersShowsTheQuarantineAndWhoHoldsASpare(t *testing.T) {
	state := lease.State{Layout: uid.Milli(), FirstID: 4, Count: 4, Spares: 2, QuarantineUntil: time.Now().Add(time.Hour).UTC()}
	found := mysqlstore.Survey{Leases: []lease.Record{
		{ID: lease.LayoutID, Token: "setup1from4to7"},
		{ID: 5, Token: "A"}, {ID: 6, Token: "B", Host: "web-2"}, {ID: 7},
		{ID: 8, Token: "C"}, // of a range that was wider
	}}
	all := newCensus(state, found)
	assert.Regexp(t, `\n5 +held +-.*\n6 +held \(spare\) +web-2.*\n7 +free +-.*\n8 +held +-.*\n\n.*\nThose from 6 on are spare.*\n`+
		`The store is in quarantine until `+stamp(state.QuarantineUntil)+`.*\n3 of 4 worker IDs used`, all.text(20))
	assert.JSONEq(t, `{"layout":"40/10/13/1ms@2024-01-01T00:00:00Z","range":{"firstID":4,"count":4,"spares":2},
		"quarantineUntil":"`+stamp(state.QuarantineUntil)+`","used":3,"total":4,"workers":[{"id":5,"state":"held"},
		{"id":6,"state":"held","spare":true,"host":"web-2"},{"id":7,"state":"free"},{"id":8,"state":"held"}]}`, asJSON(t, all))

	state.QuarantineUntil = time.Now().Add(-time.Second)
	over := newCensus(state, found)
	assert.NotContains(t, over.text(20)+asJSON(t, over), "quarantine")
}

func TestWorkersGuessesNoLayoutForACounter(t *testing.T) {
	found := mysqlstore.Survey{Counter: 1000, Disposable: []mysqlstore.Node{{ID: 1000}}}
	all := newCensus(lease.State{}, found)
	assert.Contains(t, all.text(20), "\n1,000 worker IDs used. The store records no layout, so give --layout")
	assert.JSONEq(t, `{"used":1000,"workers":[{"id":1000,"state":"disposable"}]}`, asJSON(t, all))
	assert.Contains(t, newCensus(lease.State{Layout: uid.Twitter()}, found).text(20), "1,000 of 1,024 worker IDs used (97.7%)")
}
