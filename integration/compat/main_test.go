// Package compat checks that what the releases stored still opens whole, and that the last
// release can share a store with today's code during a rolling deploy.
package compat

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/kubetest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer mysqltest.Shutdown()
	defer pgtest.Shutdown()
	defer kubetest.Shutdown()
	defer clitest.Remove()
	m.Run()
	_ = os.RemoveAll(releaseDir)
}

// layout is that of every store here. It lasts until the year 4202, and has 16 IDs a second, so
// a few IDs take a generator far ahead of the clock.
var layout = uid.Layout{TimeBits: 36, WorkerBits: 6, SeqBits: 4, Tick: time.Second, Epoch: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)}

func partsOf(t *testing.T, id uid.ID) uid.Parts {
	t.Helper()
	parts, err := layout.Decompose(id)
	require.NoError(t, err)
	return parts
}

// A kind is a kind of store.
type kind struct {
	name   string
	sample string // the file or folder that holds a sample of it

	// create returns the address of a new store, and a function that loads the sample at a path into it.
	create func(t *testing.T) (address string, load func(path string))
}

var kinds = []kind{
	{"folder", "folder", func(t *testing.T) (string, func(string)) {
		dir := t.TempDir()
		return "file:" + dir, func(path string) { require.NoError(t, os.CopyFS(dir, os.DirFS(path))) }
	}},
	{"mysql", "mysql.sql", func(t *testing.T) (string, func(string)) {
		db := mysqltest.Any(t).NewDB(t)
		return db.URL(), func(path string) { db.Run(readFile(t, path)) }
	}},
	{"postgres", "postgres.sql", func(t *testing.T) (string, func(string)) {
		db := pgtest.Any(t).NewDB(t)
		return db.DSN(), func(path string) { db.Run(readFile(t, path)) }
	}},
	{"kubernetes", "kubernetes.jsonl", func(t *testing.T) (string, func(string)) {
		testsize.LongOnly(t)
		server := kubetest.Shared(t)
		namespace := server.Namespace(t)
		return "kubernetes://" + namespace + "?x-kube-server=" + server.Proxy(t, server.AdminToken), func(path string) {
			for object := range strings.Lines(readFile(t, path)) {
				server.Do(t, http.MethodPost, "/apis/coordination.k8s.io/v1/namespaces/"+namespace+"/leases", object)
			}
		}
	}},
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// A listing is what `uidgen workers --format json` prints.
type listing struct {
	Layout  string
	Range   idRange // zero unless the store is set up
	Floor   time.Time
	Workers []record
}

type idRange struct{ FirstID, Count int64 }

type record struct {
	ID                     int64
	State, Host, Port      string
	Started, ReservedUntil time.Time
}

func list(t *testing.T, shell *clitest.Shell) (l listing) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(shell.OK("workers --format json")), &l))
	return l
}
