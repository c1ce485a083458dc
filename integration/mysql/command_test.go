package mysql_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
)

func TestCommandOnMySQL(t *testing.T) {
	db := mysqltest.Any(t).NewDB(t)
	s := clitest.New(t, "UIDGEN_DSN="+db.DSN())
	clitest.Refuses(t, s.Run("next"), "uidgen schema --apply")
	clitest.Refuses(t, s.Run("workers"), "uidgen schema --apply")

	db.Run(originalTable)
	assert.Regexp(t, `^\S+ level=INFO msg="uid: worker ID taken" worker=1 host=web-1 .*\n$`, s.Run("next --verbose --node-host web-1").Stderr)
	assert.Regexp(t, `(?s)\n1 +disposable +web-1 .*1 of 16 worker IDs used \(6\.2%\)`, s.OK("workers --layout mini"))

	assert.Contains(t, s.Run("workers").Stderr, "the standard one is assumed")

	s.OK("schema --apply")
	s.OK("next --assigner leased")
	assert.Regexp(t, `(?s)\n2 +free .*2 of 1,048,576 worker IDs`, s.OK("workers"))
}

func TestCommandOnMySQLByURLAndOtherTables(t *testing.T) {
	db := mysqltest.Any(t).NewDB(t)
	cfg, err := mysql.ParseDSN(db.DSN())
	require.NoError(t, err)
	const password = "p@ss/w:rd?#% hunter2"
	db.Run(fmt.Sprintf("CREATE USER %[1]s IDENTIFIED BY '%[2]s'; GRANT ALL ON %[1]s.* TO %[1]s", cfg.DBName, password))
	t.Cleanup(func() { db.Run("DROP USER " + cfg.DBName) })
	secret := filepath.Join(t.TempDir(), "dsn")
	u := url.URL{Scheme: "mysql", User: url.UserPassword(cfg.DBName, password), Host: cfg.Addr, Path: cfg.DBName}
	require.NoError(t, os.WriteFile(secret, []byte(u.String()+"\n"), 0o600))

	s := clitest.New(t, "UIDGEN_DSN=", "UIDGEN_DSN_FILE="+secret, "UIDGEN_TABLE=id-nodes", "UIDGEN_LEASE_TABLE=id_leases", "UIDGEN_LAYOUT=genidjs")
	assert.NotContains(t, s.OK("schema"), "EXISTS WORKER_NODE")
	assert.Equal(t, "id-nodes and id_leases are in place\n", s.OK("schema --apply"))
	s.OK("next --assigner leased")
	assert.Equal(t, assigner.StateFree, s.Workers()[0].State)
	assert.Empty(t, s.Run("workers").Stderr)

	// Disposable starts would use up the 15 worker IDs that the leases depend on.
	r := s.Run("next")
	assert.Zero(t, r.Status)
	assert.Contains(t, r.Stderr, "--assigner leased")

	u.User = url.UserPassword(cfg.DBName, "hunter2")
	r = clitest.New(t).Run("next --dsn " + u.String())
	clitest.Refuses(t, r, "Access denied")
	assert.NotContains(t, r.Stderr, "hunter2")
}

func TestNextEndsCleanly(t *testing.T) {
	for name, status := range map[string]int{"closed pipe": 0, "Ctrl-C on a full pipe": 130} {
		t.Run(name, func(t *testing.T) {
			s := clitest.New(t, "UIDGEN_ASSIGNER=leased", "UIDGEN_DSN="+newStore(t, mysqltest.Any(t)).DSN())
			s.OK("next") // the first start warns that the store is new
			var stderr strings.Builder
			cmd := s.Command("next -n 1000000000")
			cmd.Stderr = &stderr
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			require.True(t, bufio.NewScanner(stdout).Scan())
			held := slices.IndexFunc(s.Workers(), func(w assigner.Worker) bool { return w.State == assigner.StateHeld })
			require.GreaterOrEqual(t, held, 0)

			if status == 0 {
				require.NoError(t, stdout.Close())
			} else {
				require.NoError(t, cmd.Process.Signal(os.Interrupt))
			}
			_ = cmd.Wait()
			assert.Equal(t, status, cmd.ProcessState.ExitCode())
			assert.Empty(t, clitest.Warnings(stderr.String()))
			assert.Equal(t, assigner.StateFree, s.Workers()[held].State)
		})
	}
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	shell := clitest.New(t, "UIDGEN_ASSIGNER=leased", "UIDGEN_DSN="+newStore(t, mysqltest.Any(t)).DSN())
	s := shell.Serve("--listen 127.0.0.1:0 --generator default")
	slow := make(chan clitest.Answer, 1)
	go func() {
		defer close(slow)
		slow <- s.Get("/ids?count=25000") // about four seconds' worth
	}()
	poll.Until(t, "the request is under way", func() bool {
		return !strings.Contains(s.Get("/metrics").Body, "uidgen_ids_issued_total 0\n")
	})
	require.NoError(t, s.Cmd.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, 25000-1, strings.Count((<-slow).Body, ","))
	require.NoError(t, s.Cmd.Wait())
	assert.Equal(t, assigner.StateFree, shell.Workers()[0].State)
}

func TestTwoServersOnOneMySQL(t *testing.T) {
	shell := clitest.New(t, "UIDGEN_LISTEN=127.0.0.1:0", "UIDGEN_DSN="+newStore(t, mysqltest.Any(t)).DSN())
	servers := []clitest.Service{shell.Serve("--assigner leased"), shell.Serve("--assigner disposable")}
	var ids idlog.Log
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			for range 100 {
				var got struct {
					ID  uid.ID
					IDs []uid.ID
				}
				for _, path := range []string{"/ids?count=999", "/"} {
					assert.NoError(t, json.Unmarshal([]byte(servers[client%2].Get(path).Body), &got))
				}
				ids.Add(fmt.Sprint("client ", client), append(got.IDs, got.ID)...)
			}
		})
	}
	clients.Wait()
	ids.Check(t)
	assert.EqualValues(t, 800_000, ids.Issued())
}
