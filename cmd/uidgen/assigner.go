package main

import (
	"context"
	"errors"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// Flags that say how a generator gets its worker ID.

type assignerFlags struct {
	storeFlags
	Disposable bool   `help:"MySQL: take a new worker ID from WORKER_NODE, as Baidu's uid-generator does, and lease none."`
	NodeHost   string `placeholder:"HOST" help:"The host to record in the store. Default: detected."`
	NodePort   string `placeholder:"PORT" help:"The port to record in the store. Default: detected."`
}

// with runs use on the assigner, and keeps its store open until use returns.
func (f assignerFlags) with(ctx context.Context, layout uid.Layout, use func(worker.Assigner) error) error {
	if !f.Disposable {
		return f.withStore(lease.Config{Host: f.NodeHost, Port: f.NodePort}, func(s *backend.Store) error {
			if err := s.SetUpLocal(ctx, layout); err != nil {
				return err
			}
			return use(s)
		})
	}
	a, err := f.address()
	if err != nil {
		return err
	}
	if a.Kind != address.MySQL {
		return usageError{errors.New("only MySQL has disposable worker IDs; drop --disposable, and unset UIDGEN_DISPOSABLE")}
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
