package main

// How a generator gets its worker ID.

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

type assignerFlags struct {
	storeFlags
	Disposable bool   `help:"MySQL: take a new worker ID from WORKER_NODE, as Baidu's uid-generator does, and lease none."`
	NodeHost   string `placeholder:"HOST" help:"The host to record in the store. Default: detected."`
	NodePort   string `placeholder:"PORT" help:"The port to record in the store. Default: detected."`
}

// with settles the layout of g, and runs use on the assigner. It takes no worker ID itself, and
// keeps the store open until use returns.
func (f assignerFlags) with(ctx context.Context, g *generatorFlags, use func(worker.Assigner) error) error {
	if f.Disposable {
		if !g.given() {
			g.Layout = uid.Standard()
		}
		return f.withCounter(use)
	}
	if g.MaxLead != nil && *g.MaxLead <= 0 {
		return usagef("%s is %v, but a lease needs a cap, since its next holder inherits the lead; give 1ms or more, or leave it out for 2s",
			bothNames("max-lead"), *g.MaxLead)
	}
	return f.withStore(lease.Config{Host: f.NodeHost, Port: f.NodePort}, func(s *backend.Store) error {
		if err := s.SetUpLocal(ctx, g.Layout); err != nil {
			return err
		}
		text, err := retry.Await(ctx, slog.Default(), s.StoreLayout)
		if _, isMySQL := counterOf(s); isMySQL && errors.Is(err, lease.ErrNotSetUp) {
			return fmt.Errorf("%w; for a worker ID from WORKER_NODE, add --disposable", err)
		} else if err != nil {
			return err
		}
		recorded, err := uid.ParseLayout(text)
		if err == nil {
			err = g.adopt(recorded)
		}
		if err != nil {
			return err
		}
		return use(s)
	})
}

func (f assignerFlags) withCounter(use func(worker.Assigner) error) error {
	a, err := f.address()
	if err != nil {
		return err
	}
	if a.Kind != address.MySQL {
		return usagef("only MySQL has disposable worker IDs; drop %s", bothNames("disposable"))
	}
	db, err := a.OpenDB()
	if err != nil {
		return usageError{err}
	}
	defer func() { _ = db.Close() }()
	workers, err := assigner.NewDisposable(db, assigner.DisposableConfig{
		Table: a.Table, LeaseTable: a.LeaseTable, Host: f.NodeHost, Port: f.NodePort, AllowUnsafeFlush: a.AllowUnsafeFlush,
	})
	if err != nil {
		return usageError{err}
	}
	return use(workers)
}
