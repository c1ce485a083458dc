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

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
)

func TestTheCommandOnTheClassicForm(t *testing.T) {
	db := mysqltest.Any(t).NewDB(t)
	s := clitest.OnStore(t, db.DSN())
	clitest.Refuses(t, s.Run("next --disposable"), "uidgen schema --apply")

	db.Run(originalTable)
	assert.Regexp(t, `^\S+ level=INFO msg="uid: worker ID taken" worker=1 host=web-1 .*\n$`, s.Run("next --disposable --verbose --node-host web-1").Stderr)
	assert.Regexp(t, `(?s)\n1 +disposable +web-1 .*1 of 16 worker IDs used \(6\.2%\)`, s.OK("workers --layout mini"))
	assert.Len(t, s.Workers(), 1, "the marker is no worker")
}

func TestCommandOnMySQLByURLAndOtherTables(t *testing.T) {
	t.Parallel()
	db := mysqltest.Any(t).NewDB(t)
	cfg, err := mysql.ParseDSN(db.DSN())
	require.NoError(t, err)
	const password = "p@ss/w:rd?#% hunter2"
	db.Run(fmt.Sprintf("CREATE USER %[1]s IDENTIFIED BY '%[2]s'; GRANT ALL ON %[1]s.* TO %[1]s", cfg.DBName, password))
	t.Cleanup(func() { db.Run("DROP USER " + cfg.DBName) })
	secret := filepath.Join(t.TempDir(), "dsn")
	u := url.URL{Scheme: "mysql", User: url.UserPassword(cfg.DBName, password), Host: cfg.Addr, Path: cfg.DBName, RawQuery: "x-table=id-nodes&x-lease-table=id_leases"}
	require.NoError(t, os.WriteFile(secret, []byte(u.String()+"\n"), 0o600))

	s := clitest.New(t, "UIDGEN_STORE_FILE="+secret)
	assert.NotContains(t, s.OK("schema"), "EXISTS WORKER_NODE")
	s.OK("schema --apply")
	assert.True(t, hasTable(db, "id-nodes"))
	s.OK("init")
	s.OK("next")
	assert.Equal(t, "free", s.Workers()[0].State)
	assert.Empty(t, s.Run("workers").Stderr)

	u.User = url.UserPassword(cfg.DBName, "hunter2")
	r := clitest.New(t).Run("next --store " + u.String())
	clitest.Refuses(t, r, "Access denied")
	assert.NotContains(t, r.Stderr, "hunter2")
}

func TestNextEndsCleanly(t *testing.T) {
	for name, status := range map[string]int{"closed pipe": 0, "Ctrl-C on a full pipe": 130} {
		t.Run(name, func(t *testing.T) {
			s := clitest.OnStore(t, setUpStore(t, mysqltest.Any(t), 1).DSN())
			var stderr strings.Builder
			cmd := s.Command("next -n 1000000000")
			cmd.Stderr = &stderr
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			require.True(t, bufio.NewScanner(stdout).Scan())
			held := slices.IndexFunc(s.Workers(), func(w clitest.Worker) bool { return w.State == "held" })
			require.GreaterOrEqual(t, held, 0)

			if status == 0 {
				require.NoError(t, stdout.Close())
			} else {
				require.NoError(t, cmd.Process.Signal(os.Interrupt))
			}
			_ = cmd.Wait()
			assert.Equal(t, status, cmd.ProcessState.ExitCode())
			assert.Empty(t, clitest.Warnings(stderr.String()))
			assert.Equal(t, "free", s.Workers()[held].State)
		})
	}
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	shell := clitest.OnStore(t, setUpStore(t, mysqltest.Any(t), 1).DSN())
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
	assert.Equal(t, "free", shell.Workers()[0].State)
}

func TestTwoServersOnOneMySQL(t *testing.T) {
	shell := clitest.OnStore(t, newStore(t, mysqltest.Any(t)).DSN(), "UIDGEN_LISTEN=127.0.0.1:0")
	servers := []clitest.Service{shell.Serve("--disposable"), shell.Serve("--disposable")}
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
