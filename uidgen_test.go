package uidgen_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// slow has 4 IDs a second, and begins before the clock of a synctest bubble does.
var slow = uid.Layout{TimeBits: 34, WorkerBits: 4, SeqBits: 2, Epoch: time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)}

func newStore(t *testing.T) (store, dir string) {
	dir = filepath.Join(t.TempDir(), "ids")
	return "file:" + dir, dir
}

func TestOpenWaitsAtALeadOfTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, _ := newStore(t)
		require.NoError(t, uidgen.Init(t.Context(), store, uidgen.Setup{Layout: slow}))
		g, err := uidgen.Open(t.Context(), store, uid.CachedConfig{})
		require.NoError(t, err)
		assert.True(t, g.Layout().Equal(slow))
		for range 100 {
			_, err := g.Next()
			require.NoError(t, err)
		}
		assert.Equal(t, 2*time.Second, g.Stats().Lead)

		require.NoError(t, g.Close())
		require.NoError(t, g.Close())
		_, err = g.Next()
		assert.ErrorIs(t, err, uid.ErrClosed)
	})
}

func TestOpenKeepsWhatTheConfigSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, _ := newStore(t)
		require.NoError(t, uidgen.Init(t.Context(), store, uidgen.Setup{Layout: slow}))
		_, err := uidgen.Open(t.Context(), store, uid.CachedConfig{Layout: uid.Mini()})
		require.ErrorIs(t, err, worker.ErrLayoutMismatch)

		g, err := uidgen.Open(t.Context(), store, uid.CachedConfig{Layout: slow, MaxLead: time.Minute, RejectedTake: func(r uid.Rejection) error { return r.Cause }})
		require.NoError(t, err)
		defer func() { _ = g.Close() }()
		require.ErrorIs(t, g.Fill(t.Context(), make([]uid.ID, 1000)), uid.ErrMaxLead)
		assert.Equal(t, time.Minute, g.Stats().Lead)
	})
}

func TestAStoreThatIsNotSetUpIsRefused(t *testing.T) {
	store, dir := newStore(t)
	refused := func() {
		t.Helper()
		_, err := uidgen.Open(t.Context(), store, uid.CachedConfig{})
		require.ErrorContains(t, err, "uidgen init")
		_, err = uidgen.Connect(t.Context(), store)
		require.ErrorContains(t, err, "uidgen init")
	}
	refused()
	require.NoDirExists(t, dir)

	require.NoError(t, uidgen.Init(t.Context(), store, uidgen.Setup{}))
	s, err := uidgen.Connect(t.Context(), store)
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(dir))
	_, err = uid.NewDefault(t.Context(), s, uid.Config{Layout: s.Layout()})
	require.ErrorContains(t, err, "uidgen recover", "the store has lost its setup since Connect")
	assert.NoDirExists(t, dir)
}

func TestEveryKindOfGeneratorTakesTheStoresLayout(t *testing.T) {
	address, dir := newStore(t)
	require.NoError(t, uidgen.Init(t.Context(), address, uidgen.Setup{Layout: slow}))
	connected, err := uidgen.Connect(t.Context(), address)
	require.NoError(t, err)
	files, err := assigner.NewFile(assigner.FileConfig{Dir: dir})
	require.NoError(t, err)
	for _, a := range []worker.Assigner{connected, files} {
		cached, err := uid.NewCached(t.Context(), a, uid.CachedConfig{})
		require.NoError(t, err)
		plain, err := uid.NewDefault(t.Context(), a, uid.Config{})
		require.NoError(t, err)
		assert.True(t, cached.Layout().Equal(slow) && plain.Layout().Equal(slow))
		assert.Equal(t, 2*time.Second, cached.Stats().MaxLead)
		require.NoError(t, errors.Join(cached.Close(), plain.Close()))
	}
}

// useLocal gives the address local a folder of the test's, and returns that.
func useLocal(t *testing.T) string {
	for _, name := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(name, t.TempDir())
	}
	dir, err := os.UserConfigDir()
	require.NoError(t, err)
	return filepath.Join(dir, "uidgen")
}

func TestEightFirstStartsSetLocalUp(t *testing.T) {
	useLocal(t)
	var started, ended sync.WaitGroup
	var workers sync.Map
	started.Add(8)
	for range 8 {
		ended.Go(func() {
			g, err := uidgen.Open(t.Context(), "local", uid.CachedConfig{})
			if started.Done(); assert.NoError(t, err) {
				_, shared := workers.LoadOrStore(g.Stats().Worker, true)
				assert.False(t, shared)
				assert.True(t, g.Layout().Equal(uid.Milli()))
				started.Wait()
				assert.NoError(t, g.Close())
			}
		})
	}
	ended.Wait()
}

func TestLocalWithOlderFilesMustBeAdopted(t *testing.T) {
	require.NoError(t, os.CopyFS(useLocal(t), fstest.MapFS{"worker-0.json": {Data: []byte(
		`{"version":1,"layout":"30/6/13/1s@2025-01-01T00:00:00Z","worker":0,"reservedUntilMs":4102444800000,"crc32":"ea4d88f4"}`)}}))
	_, err := uidgen.Open(t.Context(), "local", uid.CachedConfig{})
	require.ErrorContains(t, err, "uidgen init --store local --layout")
	require.ErrorIs(t, uidgen.Init(t.Context(), "local", uidgen.Setup{Layout: uid.Standard()}), worker.ErrLayoutMismatch)

	layout, err := uid.ParseLayout("30/6/13/1s@2025-01-01T00:00:00Z")
	require.NoError(t, err)
	require.NoError(t, uidgen.Init(t.Context(), "local", uidgen.Setup{Layout: layout}))
	s, err := uidgen.Connect(t.Context(), "local")
	require.NoError(t, err)
	assert.True(t, s.Layout().Equal(layout))
}

func TestABlankAddressNamesNoDatabase(t *testing.T) {
	t.Setenv("PGHOST", t.TempDir())
	_, err := uidgen.Open(t.Context(), "", uid.CachedConfig{})
	require.ErrorIs(t, err, uid.ErrInvalidConfig)
	assert.ErrorContains(t, err, "is blank")
	assert.ErrorIs(t, uidgen.Init(t.Context(), " \n", uidgen.Setup{}), uid.ErrInvalidConfig)
}

func TestARefusedOpenLeavesNoConnection(t *testing.T) {
	closed := make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"apiVersion":"coordination.k8s.io/v1","kind":"LeaseList","items":[]}`)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			close(closed)
		}
	}
	server.Start()
	defer server.Close()

	_, err := uidgen.Open(t.Context(), "kubernetes://shop?x-kube-server="+server.URL, uid.CachedConfig{})
	require.ErrorContains(t, err, "is not set up")
	select {
	case <-closed:
	case <-time.After(30 * time.Second): // an idle connection would last 90 s
		t.Error("the connection is still open")
	}
}
