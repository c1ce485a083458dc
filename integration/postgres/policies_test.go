package postgres

// Row-level security on the lease table.

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/worker/lease"
)

// underPolicies turns row-level security on, and returns a role with the rights that leases
// need. In a policy, SERVICE stands for that role.
func underPolicies(db *pgtest.DB, policies ...string) *pgtest.DB {
	service := db.As("SELECT, INSERT, UPDATE ON worker_node_lease")
	db.Run("ALTER TABLE worker_node_lease ENABLE ROW LEVEL SECURITY")
	for i, policy := range policies {
		db.Run("CREATE POLICY p" + strings.Repeat("p", i) + " ON worker_node_lease " +
			strings.ReplaceAll(policy, "SERVICE", service.Text("SELECT current_user")))
	}
	return service
}

func TestPoliciesThatStopAStartAreNamed(t *testing.T) {
	t.Parallel()
	const maySelect, mayInsert = "FOR SELECT USING (true)", "FOR INSERT WITH CHECK (true)"
	for name, c := range map[string]struct {
		policies []string
		want     string
	}{
		"none":                  {nil, "no policy lets this role select"},
		"another role's":        {[]string{"TO pg_monitor USING (true)"}, "no policy lets this role select"},
		"only restrictive":      {[]string{"AS RESTRICTIVE USING (true)"}, "no policy lets this role select"},
		"none for updates":      {[]string{maySelect, mayInsert}, "no policy lets this role update"},
		"none for inserts":      {[]string{maySelect, "FOR UPDATE USING (true)"}, "new row violates"},
		"a free row is hidden":  {[]string{"USING (worker_id <> 0 OR token <> '')"}, "keeps this role from row 0"},
		"a free row is guarded": {[]string{"USING (true)", "AS RESTRICTIVE FOR UPDATE USING (token <> '')"}, "keeps this role from row 0"},
	} {
		t.Run(name, func(t *testing.T) {
			db := withTable(t, pgtest.Any(t))
			narrow(t, db, 1)
			if name != "none for inserts" {
				require.NoError(t, assign(t, db, postgres.Config{}).Lease.Release(t.Context(), time.Unix(1, 0)))
			}
			service := underPolicies(db, c.policies...)
			for _, driver := range drivers {
				_, err := newAssigner(t, service.Through(driver), postgres.Config{}).Assign(t.Context(), request)
				require.ErrorContains(t, err, c.want)
				assert.ErrorContains(t, err, "or disable row-level security")
			}
			assert.Zero(t, db.Int("SELECT count(*) FROM worker_node_lease WHERE token <> '' AND worker_id >= 0"), "a refused start holds nothing")
		})
	}
}

// The store then looks new, but cannot be set up again.
func TestAPolicyThatHidesTheLayoutIsNamed(t *testing.T) {
	t.Parallel()
	shell := clitest.OnStore(t, underPolicies(withTable(t, pgtest.Any(t)), "USING (worker_id >= 0) WITH CHECK (true)").DSN())
	clitest.Refuses(t, shell.Run("next"), "row-level security")
	clitest.Refuses(t, shell.Run("init"), "row-level security")
}

func TestPoliciesThatAllowEverythingAreAccepted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		policies []string
		warnings int
	}{
		"for everyone":     {[]string{"USING (true)"}, 0},
		"for each command": {[]string{"FOR SELECT TO SERVICE USING (true)", "FOR INSERT WITH CHECK (true)", "FOR UPDATE TO SERVICE USING (true)"}, 0},
		"on a condition":   {[]string{"USING (current_user = 'SERVICE')"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			db := withTable(t, pgtest.Any(t))
			service := underPolicies(db, c.policies...)
			var log strings.Builder
			grant := assign(t, service, postgres.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
			require.NoError(t, renew(t, grant))
			assert.Equal(t, c.warnings, strings.Count(log.String(), "row-level security"))

			// A lost race is still a lost race.
			store := newStore(t, service)
			records, err := store.List(t.Context(), grant.ID, grant.ID, 1)
			require.NoError(t, err)
			require.NoError(t, renew(t, grant))
			for _, stale := range []lease.Record{records[0], {ID: grant.ID}} {
				_, err = store.Swap(t.Context(), stale, stale, time.Minute)
				assert.ErrorIs(t, err, lease.ErrConflict)
			}
		})
	}
}

func TestPoliciesBindOnlyTheRolesThatTheyApplyTo(t *testing.T) {
	t.Parallel()
	db := withTable(t, pgtest.Any(t))
	owner := underPolicies(db)
	db.Run("ALTER TABLE worker_node_lease OWNER TO " + owner.Text("SELECT current_user"))
	grant := assign(t, owner, postgres.Config{})

	db.Run("ALTER TABLE worker_node_lease FORCE ROW LEVEL SECURITY")
	err := renew(t, grant)
	require.ErrorContains(t, err, "row-level security")
	assert.True(t, retry.IsPermanent(err))
	assign(t, db, postgres.Config{}) // a superuser

	db.Run("CREATE POLICY monitors ON worker_node_lease TO pg_monitor USING (true); GRANT pg_monitor TO " + owner.Text("SELECT current_user"))
	assert.NoError(t, renew(t, grant), "through a group")
}

func TestWorkersUnderPolicies(t *testing.T) {
	t.Parallel()
	db := withTable(t, pgtest.Any(t))
	clitest.OnStore(t, db.DSN()).OK("next")
	s := clitest.OnStore(t, underPolicies(db).DSN())
	clitest.Refuses(t, s.Run("workers"), "row-level security")

	db.Run("CREATE POLICY p ON worker_node_lease FOR SELECT USING (false)")
	assert.Contains(t, s.Run("workers").Stderr, "row-level security")

	db.Run("ALTER POLICY p ON worker_node_lease USING (true)")
	assert.Len(t, s.Workers(), 1, "reading needs no policy for writes")
}
