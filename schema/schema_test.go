package schema_test

// The tests that need a server are in the integration module.

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/schema"
)

func TestEmptyNamesAreTheDefaults(t *testing.T) {
	script, err := schema.SQLNamed("", "")
	require.NoError(t, err)
	assert.Equal(t, schema.SQL(), script)
}

func TestBadNames(t *testing.T) {
	for names, cause := range map[[2]string]string{
		{"a`; DROP TABLE b", ""}: "want 1 to 64 letters",
		{"", "db.leases"}:        `LeaseTable is "db.leases"`,
		{"t", "t"}:               "both tables are named t",
		{"", "WORKER_NODE"}:      "both tables are named WORKER_NODE",
	} {
		_, err := schema.SQLNamed(names[0], names[1])
		assert.ErrorContains(t, err, cause)
		assert.ErrorContains(t, schema.ApplyNamed(t.Context(), new(sql.DB), names[0], names[1]), cause)
	}
}
