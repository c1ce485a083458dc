package uid_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// The lease's error need not be ErrLeaseLost yet, since it may still have to raise the floor.
func TestADisplacedHolderStopsAtOnce(t *testing.T) {
	forBoth(t, func(t *testing.T, k kind) {
		l := &fakeLease{span: time.Hour}
		g := k.start(t, grant(worker.Grant{ID: 1, Lease: l, RenewEvery: time.Millisecond}), uid.CachedConfig{Layout: layout(t, "30/4/8/1s@1999-01-01T00:00:00Z")})
		takers := []func() (uid.ID, error){g.Next}
		if cached, ok := g.(*uid.CachedGenerator); ok {
			take(t, g, 100, uid.Parts{}) // makes it busy, so that a handle gets a block
			takers = []func() (uid.ID, error){cached.Local().Next, g.Next}
		}
		for _, next := range takers {
			_, err := next()
			require.NoError(t, err)
		}
		l.failWith(worker.ErrDisplaced)
		idle(2 * time.Millisecond)
		for _, next := range takers {
			_, err := next()
			require.ErrorIs(t, err, uid.ErrStore)
			assert.ErrorContains(t, err, "another process may have the worker ID")
		}
	})
}
