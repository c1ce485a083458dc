package mysql_test

// The command's flags that only MySQL has a use for.

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
)

// onCounter returns a shell on a new database that gives out disposable worker IDs.
func onCounter(t *testing.T) *clitest.Shell {
	s := clitest.OnStore(t, mysqltest.Any(t).NewDB(t).DSN(), "UIDGEN_DISPOSABLE=true")
	s.OK("schema --apply")
	return s
}

func TestTheCommandKeepsAccountOfTheCounter(t *testing.T) {
	t.Parallel()
	s := onCounter(t)
	clitest.Refuses(t, s.Run("next --disposable=false"), "add --disposable")
	clitest.Refuses(t, s.Run("next --shard 0 --shards 4097"), "want 1 to 4096")
	id := s.OK("next")
	assert.Contains(t, s.OK("parse --layout standard "+id), " worker=1 ", "the refusals spent no worker ID")
	clitest.Refuses(t, s.Run("parse "+id), "give --layout")
	assert.Contains(t, s.OK("workers"), "\n1 worker IDs used. The store records no layout")

	clitest.Refuses(t, s.Run("recover --max-lead 2s --layout standard"), "--highest-worker")
	s.OK("recover --highest-worker 5000 --layout standard")
	assert.Contains(t, s.OK("parse --layout standard "+s.OK("next")), " worker=5002 ")

	s.OK("init --layout standard --first-id 6000")
	clitest.Refuses(t, s.Run("next"), "uidgen init")
	clitest.Refuses(t, s.Run("recover --highest-worker 7000"), "gives out none")
}

func TestTheLeadOfADisposableWorkerID(t *testing.T) {
	t.Parallel()
	s := onCounter(t)
	// Four IDs an hour, so 24 hours of lead give 100.
	s.Env = append(s.Env, "UIDGEN_LISTEN=127.0.0.1:0", "UIDGEN_LAYOUT=20/4/2/1h@"+time.Now().Add(-time.Minute).Format(time.RFC3339))
	assert.Len(t, clitest.ParseIDs(t, s.OK("next -n 1000")), 1000)
	assert.Equal(t, http.StatusOK, s.Serve("--max-lead 0").Get("/ids?count=1000").Status)

	capped := s.Serve("")
	assert.Equal(t, http.StatusOK, capped.Get("/ids?count=100").Status)
	a := capped.Get("/")
	assert.Equal(t, http.StatusServiceUnavailable, a.Status)
	assert.Contains(t, a.Body, "MaxLead reached")
}

func TestCommandsThatOnlyReadAcceptUnsafeFlush(t *testing.T) {
	db := mysqltest.Own(t).NewDB(t)
	s := clitest.OnStore(t, db.DSN())
	s.OK("init")
	id := s.OK("next")
	db.Run("SET GLOBAL innodb_flush_log_at_trx_commit = 0")
	defer db.Run("SET GLOBAL innodb_flush_log_at_trx_commit = 1")
	clitest.Refuses(t, s.Run("next"), "allow-unsafe-flush")
	for _, args := range []string{"parse " + id, "bounds --from -1h --to now", "workers"} {
		r := s.Run(args)
		assert.Equal(t, clitest.Result{Stdout: r.Stdout}, r, args)
	}
}
