package main

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

func TestOlderFlagsMustAgreeWithTheAddress(t *testing.T) {
	const my, pg, kube = "UIDGEN_STORE=mysql://app:pw@db/ids", "UIDGEN_STORE=postgres://app:pw@db/ids", "UIDGEN_STORE=kubernetes://shop"
	for line, cause := range map[string]string{
		my + " UIDGEN_DSN= --assigner leased --table WORKER_NODE --lease-ttl 5s --first-id 1 --id-count 2": "",
		my + "?x-lease-table=t&x-lease-ttl=5s --dsn mysql://app:pw@db/ids --lease-table t --lease-ttl 5s":  "",
		pg + " --table worker_node_lease": "",
		kube + " --kube-name uidgen --kube-namespace shop --kube-server http://127.0.0.1:1": "",
		"--store file:ids --state-dir ./ids --worker-id 3":                                  "",

		"UIDGEN_STORE=":                          "UIDGEN_STORE is set but blank",
		"UIDGEN_STORE=␣ --dsn app@tcp(db)/ids":   "UIDGEN_STORE is set but blank",
		"UIDGEN_STORE_FILE=":                     "UIDGEN_STORE_FILE is set but blank",
		my + " --store-file secret":              "not both",
		my + " --dsn mysql://app:pw@db/other":    "UIDGEN_DSN disagrees",
		my + " UIDGEN_ASSIGNER=disposable":       "UIDGEN_ASSIGNER disagrees",
		my + " --lease-table t":                  "UIDGEN_LEASE_TABLE disagrees",
		my + " --state-dir ids":                  "UIDGEN_STATE_DIR disagrees",
		my + " --kube-name uidgen":               "UIDGEN_KUBE_NAME disagrees",
		my + "?x-lease-ttl=5s --lease-ttl 6s":    "UIDGEN_LEASE_TTL disagrees",
		pg + " --table t":                        "UIDGEN_TABLE disagrees",
		kube + " --kube-namespace other":         "UIDGEN_KUBE_NAMESPACE disagrees",
		"--store file:ids --state-dir other":     "UIDGEN_STATE_DIR disagrees",
		"--store file:ids --dsn app@tcp(db)/ids": "UIDGEN_DSN disagrees",
	} {
		if _, _, err := parseLine(t, "next "+line); cause == "" {
			assert.NoError(t, err, line)
		} else {
			assert.ErrorContains(t, err, cause, line)
		}
	}
}

func TestRepairsDoNotGuess(t *testing.T) {
	for line, cause := range map[string]string{
		"UIDGEN_AFTER=5 UIDGEN_MAX_LEAD=2s recover": "must not guess",
		"recover --max-lead 0":                      "0 means no cap",
		"recover --max-lead 2s":                     "no store is named",
		"retire 1":                                  "no store is named",
		"init":                                      "no store is named",
		"UIDGEN_LAYOUT= init":                       "UIDGEN_LAYOUT is set but blank",
	} {
		_, command, err := parseLine(t, line)
		if err == nil {
			command.BindTo(t.Context(), (*context.Context)(nil))
			err = command.Run()
		}
		assert.ErrorContains(t, err, cause, line)
	}
}

func TestWorkersStaysShortWithManyFreeRecords(t *testing.T) {
	found := backend.Survey{Header: storekit.Header{
		Layout: uid.Wide().String(), Setup: storekit.Range{Count: 512}, FloorMs: time.Now().Add(17 * time.Hour).UnixMilli(),
	}}
	for id := range int64(258) {
		found.Leases = append(found.Leases, lease.Record{ID: id, ReservedUntilMs: 1000 * id})
	}
	found.Leases[0].Token, found.Leases[1].Token = "retired", "HOLDER"
	all, err := new(workersCmd).count(found)
	require.NoError(t, err)
	assert.Regexp(t, `^ID .*\n0 +retired .*\n1 +held .*\n256 +free .*\n257 +free .*\n\nNot shown: 254 more free .*\n`+
		`.* worker IDs 0 to 511\.\nThe floor is .* 17.0 hours ahead.*\n258 of 512 worker IDs used .*\n$`, all.text(2))
}
