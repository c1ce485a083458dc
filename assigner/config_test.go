package assigner

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/worker"
)

func TestBadConfigs(t *testing.T) {
	db := new(sql.DB) // constructors must not use it
	for cause, cfg := range map[string]LeasedConfig{
		"Table is \"a`; DROP":     {Table: "a`; DROP TABLE b"},
		`LeaseTable is "db.t"`:    {LeaseTable: "db.t"},
		"TTL is 60ns":             {TTL: 60},
		"TTL is 25h":              {TTL: 25 * time.Hour},
		`Host is "主机"`:            {Host: "主机"},
		"at most 64 printable AS": {Port: strings.Repeat("8", 65)},
	} {
		_, err := NewLeased(db, cfg)
		assert.ErrorContains(t, err, cause)
	}
	_, err := NewDisposable(nil, DisposableConfig{})
	require.ErrorContains(t, err, "db is nil")
	_, err = NewFile(FileConfig{})
	require.ErrorContains(t, err, "Dir is empty")

	for _, a := range []worker.Assigner{Static(64), Static(-1)} {
		_, err := a.Assign(t.Context(), worker.Request{MaxID: 63, Layout: "30/6/13/1s@2025-01-01T00:00:00Z"})
		assert.ErrorContains(t, err, "0 to 63")
	}
}
