package mysql_test

import (
	"bytes"
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/drill"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/worker"
)

func TestADumpIsRestored(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	db := mysqltest.Own(t).NewDB(t)
	drill.Mishap{Address: db.URL(), Prepare: func() func() { return dump(t, db) }, Forgets: true}.Run(t)
}

func TestTheServerEnds(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	server := mysqltest.New(t)
	for name, end := range map[string]func(){"kill -9": server.Kill, "a plain restart": func() { server.Stop(syscall.SIGTERM) }} {
		t.Run(name, func(t *testing.T) {
			classic := newStore(t, &server.Server).WithParam("autocommit", "0")
			a := newDisposable(t, classic)
			before := assign(t, a, standard)
			drill.Mishap{Address: server.NewDB(t).URL(), Prepare: func() func() {
				return func() {
					end()
					require.NotErrorIs(t, before.Check(t.Context()), worker.ErrDisplaced)
					server.Restart(t)
				}
			}}.Run(t)
			require.NoError(t, before.Check(t.Context()))
			assertSkip(t, before.ID, assign(t, a, standard).ID)
		})
	}
}

// The replica has had nothing since the setup, and the old primary goes on taking writes.
func TestAReplicaIsPromoted(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	primary, replica := mysqltest.Replicated(t)
	db, name := primary.NewDB(t), drill.NewSwitch(t, primary.Addr())
	drill.Mishap{
		Address: db.With(func(c *mysql.Config) { c.Addr = name.Addr() }).URL(),
		Prepare: func() func() {
			standby := db.With(func(c *mysql.Config) { c.Addr = replica.Addr() })
			const header = "SELECT COALESCE(MAX(VERSION), 0) FROM WORKER_NODE_LEASE"
			poll.Until(t, "the replica has the setup", func() bool {
				var version int64
				return standby.QueryRowContext(t.Context(), header).Scan(&version) == nil && version == db.Int(header)
			})
			standby.Run("STOP REPLICA")
			return func() {
				standby.Run("SET GLOBAL read_only = 0")
				name.Move(replica.Addr())
			}
		},
		Forgets: true,
	}.Run(t)
}

// dump backs a database up with mysqldump.
func dump(t *testing.T, db *mysqltest.DB) (restore func()) {
	// MariaDB has no column statistics, and its client does not know the option.
	script := runClient(t, db, nil, "mysqldump", "--single-transaction", "--loose-column-statistics=0")
	return func() { runClient(t, db, script, "mysql") }
}

// runClient runs one of MySQL's programs on db, whose user has no password.
func runClient(t *testing.T, db *mysqltest.DB, input []byte, program string, options ...string) []byte {
	cfg, err := mysql.ParseDSN(db.DSN())
	require.NoError(t, err)
	host, port, err := net.SplitHostPort(cfg.Addr)
	require.NoError(t, err)
	cmd := proc.Command(program, "--no-defaults", "--protocol=tcp", "--host="+host, "--port="+port, "--user="+cfg.User)
	var stderr bytes.Buffer
	cmd.Args, cmd.Stdin, cmd.Stderr = append(append(cmd.Args, options...), cfg.DBName), bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		testserver.Need(t, fmt.Errorf("%s: %w\n%s", program, err, &stderr))
	}
	return out
}

func TestACallerOutlastsADeadConnection(t *testing.T) {
	t.Parallel()
	db, proxy := throughProxy(t, newStore(t, mysqltest.Any(t)))
	drill.Thaw(t, leasing(t, db), proxy.Silence)
}

func TestAStartPassesOverALockedRow(t *testing.T) {
	testsize.LongOnly(t)
	t.Parallel()
	db := newStore(t, mysqltest.Any(t))
	drill.LockedRecord(t, leasing(t, db), func(id int64) {
		hold(t, db, "START TRANSACTION", fmt.Sprintf("SELECT * FROM WORKER_NODE_LEASE WHERE WORKER_ID = %d FOR UPDATE", id))
	})
}
