package main

// Flags that say where worker IDs come from.

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/worker"
)

type dsnFlag struct {
	DSN string `placeholder:"DSN" help:"The MySQL database, as user:password@tcp(host:3306)/database."`
}

// withDB runs f on the database, and closes it.
func (d dsnFlag) withDB(f func(*sql.DB) error) error {
	if d.DSN == "" {
		return errors.New("no database is named; give --dsn or UIDGEN_DSN")
	}
	// The driver's errors can quote part of a password from a malformed DSN.
	cfg, err := mysql.ParseDSN(unquote(d.DSN))
	if err != nil || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, cfg.Net) {
		return errors.New("the DSN is malformed; want user:password@tcp(host:3306)/database?option=value, with no mysql:// or jdbc: prefix")
	}
	cfg.Logger = new(mysql.NopLogger) // its faults reach us as errors
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer func() { _ = db.Close() }()
	return f(db)
}

type storeFlags struct {
	dsnFlag
	Table      string `default:"WORKER_NODE" help:"The table of worker IDs."`
	LeaseTable string `default:"WORKER_NODE_LEASE" help:"The table of leases."`
	StateDir   string `placeholder:"DIR" help:"The file assigner's folder. Default: uidgen in your config folder."`
}

func (s storeFlags) file(firstID, count int64) (*assigner.File, string, error) {
	dir := s.StateDir
	if dir == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return nil, "", fmt.Errorf("%w; name a folder with --state-dir", err)
		}
		dir = filepath.Join(config, "uidgen")
	}
	f, err := assigner.NewFile(assigner.FileConfig{Dir: dir, FirstID: firstID, Count: count})
	return f, dir, err
}

type assignerFlags struct {
	storeFlags
	Assigner         word          `enum:"disposable,leased,file," default:"" placeholder:"KIND" help:"disposable, leased or file. Default: disposable with a DSN, else file."`
	WorkerID         *int64        `placeholder:"N" help:"File: use only this worker ID, on machines numbered by hand."`
	FirstID          int64         `placeholder:"N" help:"File, leased: the first worker ID of a range."`
	IDCount          int64         `placeholder:"N" help:"File, leased: how many worker IDs the range has."`
	LeaseTTL         time.Duration `default:"1m" help:"Leased: how long a silent holder keeps its ID."`
	NotBefore        instant       `placeholder:"TIME" help:"Leased: the IDs may have been used before this time."`
	NodeHost         string        `placeholder:"HOST" help:"The host to record in MySQL. Default: detected."`
	NodePort         string        `placeholder:"PORT" help:"The port to record in MySQL. Default: detected."`
	AllowUnsafeFlush bool          `help:"Accept innodb_flush_log_at_trx_commit=0, on which a crash can repeat a worker ID."`
}

// kind picks the assigner. It refuses a flag that would be ignored, since each of
// them is there to keep IDs apart.
func (a assignerFlags) kind() (word, error) {
	kind := a.Assigner
	if kind == "" && a.DSN != "" {
		kind = "disposable"
	} else if kind == "" {
		kind = "file"
	}
	ranged := a.FirstID != 0 || a.IDCount != 0
	switch {
	case a.WorkerID != nil && kind != "file":
		return "", fmt.Errorf("--worker-id pins the file assigner, not the %s one; add --assigner file, or drop it", kind)
	case a.WorkerID != nil && ranged:
		return "", errors.New("give --worker-id or a range (--first-id, --id-count), not both")
	case ranged && kind == "disposable":
		return "", errors.New("a range (--first-id, --id-count) needs --assigner leased or file")
	case !a.NotBefore.IsZero() && kind != "leased":
		return "", errors.New("--not-before needs --assigner leased")
	}
	return kind, nil
}

// with runs f on the assigner, and keeps its database open until f returns.
func (a assignerFlags) with(f func(worker.Assigner) error) error {
	kind, err := a.kind()
	if err != nil {
		return err
	}
	if kind == "file" {
		return a.withFile(f)
	}
	return a.withDB(func(db *sql.DB) (err error) {
		var chosen worker.Assigner
		if kind == "leased" {
			chosen, err = assigner.NewLeased(db, assigner.LeasedConfig{
				Table: a.Table, LeaseTable: a.LeaseTable, TTL: a.LeaseTTL,
				FirstID: a.FirstID, Count: a.IDCount, NotBefore: a.NotBefore.Time,
				Host: a.NodeHost, Port: a.NodePort, AllowUnsafeFlush: a.AllowUnsafeFlush,
			})
		} else {
			chosen, err = assigner.NewDisposable(db, assigner.DisposableConfig{
				Table: a.Table, Host: a.NodeHost, Port: a.NodePort, AllowUnsafeFlush: a.AllowUnsafeFlush,
			})
		}
		if err != nil {
			return err
		}
		return f(chosen)
	})
}

func (a assignerFlags) withFile(f func(worker.Assigner) error) error {
	first, count := a.FirstID, a.IDCount
	if a.WorkerID != nil {
		first, count = *a.WorkerID, 1
	}
	file, dir, err := a.file(first, count)
	if err != nil {
		return err
	}
	if count == 0 { // with a range, each machine can have its own
		fmt.Fprintf(os.Stderr, "uidgen: worker IDs come from files in %s; this is safe on one machine only\n", dir)
	}
	return f(worker.AssignerFunc(func(ctx context.Context, req worker.Request) (worker.Grant, error) {
		g, err := file.Assign(ctx, req)
		if errors.Is(err, worker.ErrLayoutMismatch) {
			err = fmt.Errorf("%w; IDs that will never meet those can have a --state-dir of their own", err)
		}
		return g, err
	}))
}
