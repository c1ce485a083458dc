package postgres_test

// The tests that need a server are in the integration module.

import (
	"database/sql"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
)

func TestBadConfigs(t *testing.T) {
	for want, cfg := range map[string]postgres.Config{
		"Table": {Table: strings.Repeat("x", 64)},
		"TTL":   {TTL: 60},
		"Host":  {Host: "a\x00"},
		"Port":  {Port: strings.Repeat("1", 65)},
	} {
		_, err := postgres.New(new(sql.DB), cfg)
		assert.ErrorContains(t, err, want)
	}
	_, err := postgres.New(nil, postgres.Config{})
	assert.ErrorContains(t, err, "db is nil")
	assert.ErrorContains(t, postgres.Apply(t.Context(), nil), "db is nil")
	_, err = postgres.SQLNamed(`a"; DROP TABLE b`)
	assert.ErrorContains(t, err, "1 to 63 letters")
	assert.ErrorContains(t, postgres.ApplyNamed(t.Context(), new(sql.DB), "a b"), "1 to 63 letters")
}

func TestConfigFromJSON(t *testing.T) {
	var cfg postgres.Config
	require.NoError(t, json.Unmarshal([]byte(`{"table":"a.b","ttl":1000000000,"host":"h","port":"p","allowUnsafeFlush":true}`), &cfg))
	assert.Equal(t, postgres.Config{
		Table: "a.b", TTL: time.Second, Host: "h", Port: "p", AllowUnsafeFlush: true,
	}, cfg)
}

func TestLinksNoDriver(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}").Output()
	require.NoError(t, err)
	assert.Subset(t, []string{"github.com/cenkalti/backoff/v5"}, strings.Fields(string(out)))
}
