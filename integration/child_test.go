package integration

import (
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

const (
	childEnv = "UIDGEN_TEST_CHILD"

	fleetIDs = 3 // half as many as processes
	fleetTTL = 600 * time.Millisecond
)

// A childSpec tells a copy of the test binary what service to be.
type childSpec struct {
	DSN, Dir string // one of the two
	Cached   bool
	Skew     time.Duration
}

// runChild draws IDs until SIGTERM, and writes their runs to standard output. Like a
// service, it keeps trying to start, and goes on after a call that fails.
func runChild(specJSON string) {
	var spec childSpec
	must(json.Unmarshal([]byte(specJSON), &spec))
	must(mysql.SetLogger(new(mysql.NopLogger)))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()

	a := spec.assigner()
	g, err := spec.generator(ctx, a)
	for ; err != nil; g, err = spec.generator(ctx, a) {
		if ctx.Err() != nil {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	defer func() { _ = g.Close() }()

	ids := make([]uid.ID, 64)
	if spec.Cached {
		ids = make([]uid.ID, 3000) // borrows some 300 seconds a second
	}
	var runs []run
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		runs = runs[:0]
		if id, err := g.Next(); err == nil {
			runs = append(runs, run{id, id})
		}
		if g.Fill(ctx, ids) == nil {
			runs = runsOf(runs, ids)
		}
		must(binary.Write(os.Stdout, binary.LittleEndian, runs))
	}
}

func (s childSpec) assigner() worker.Assigner {
	if s.DSN == "" {
		a, err := assigner.NewFile(assigner.FileConfig{Dir: s.Dir, Count: fleetIDs})
		must(err)
		return a
	}
	db, err := sql.Open("mysql", s.DSN)
	must(err)
	a, err := assigner.NewLeased(db, assigner.LeasedConfig{TTL: fleetTTL, Count: fleetIDs})
	must(err)
	return a
}

func (s childSpec) generator(ctx context.Context, a worker.Assigner) (uid.Generator, error) {
	quiet, now := slog.New(slog.DiscardHandler), func() time.Time { return time.Now().Add(s.Skew) }
	if s.Cached {
		return uid.NewCached(ctx, a, uid.CachedConfig{Logger: quiet, Now: now})
	}
	return uid.NewDefault(ctx, a, uid.Config{Logger: quiet, Now: now})
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
