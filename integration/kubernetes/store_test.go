package kubernetes_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/internal/store/kubestore"
	"github.com/uidgen/uidgen/worker/lease/leasetest"
)

// A deleting store lets leasetest delete a record.
type deleting struct {
	*kubestore.Store
	remove func(name string)
}

func (d deleting) Delete(_ context.Context, id int64) error {
	d.remove(fmt.Sprint("uidgen-worker-", id))
	return nil
}

func TestStoreKeepsTheRules(t *testing.T) {
	s := kubetest.Shared(t)
	cfg := s.Config(t)
	remove := func(name string) { s.Do(t, http.MethodDelete, leasePath(cfg, name), "") }
	require.NoError(t, leasetest.TestStore(t.Context(), deleting{newStore(t, cfg), remove}))
}
