// Package backend opens the store that an address names, for the library and for the command.
package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/internal/store/filestore"
	"github.com/uidgen/uidgen/internal/store/kubestore"
	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/internal/store/pgstore"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

// A Store is an open store of any kind. It is safe for concurrent use.
type Store struct {
	*lease.Assigner
	Records lease.Store

	local bool
	conns io.Closer // nil for a folder
}

// Open checks the address and cfg, whose TTL comes from the address. It does not contact the
// store. Its errors are [uid.ErrInvalidConfig].
func Open(a address.Address, cfg lease.Config) (*Store, error) {
	s := &Store{local: a.Local}
	err := s.connect(a, cfg.Logger)
	if cfg.TTL = a.TTL; a.Kind == address.Files {
		cfg.TTL = cmp.Or(a.TTL, filestore.DefaultTTL)
	}
	if err == nil {
		s.Assigner, err = lease.New(s.Records, cfg)
	}
	if err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("%w: %w", uid.ErrInvalidConfig, err)
	}
	return s, nil
}

func (s *Store) connect(a address.Address, log *slog.Logger) (err error) {
	switch a.Kind {
	case address.Files:
		s.Records, err = filestore.New(a.Dir)
		return err
	case address.Kubernetes:
		kube, err := kubestore.New(kubestore.Config{Name: a.Name, Namespace: a.Namespace, Server: a.Server, Logger: log})
		if err != nil {
			return fmt.Errorf("%w (an address has them as kubernetes://NAMESPACE/NAME?x-kube-server=URL)", err)
		}
		s.Records, s.conns = kube, kube
		return nil
	}
	db, err := a.OpenDB()
	if err != nil {
		return err
	}
	if s.conns = db; a.Kind == address.PostgreSQL {
		s.Records, err = pgstore.New(db, pgstore.Config{Table: a.LeaseTable, AllowUnsafeFlush: a.AllowUnsafeFlush, Logger: log})
	} else {
		s.Records, err = mysqlstore.New(db, mysqlstore.Config{
			Table: a.Table, LeaseTable: a.LeaseTable, AllowUnsafeFlush: a.AllowUnsafeFlush, Logger: log,
		})
	}
	return err
}

// Close closes the store's connections. Close its generators first.
func (s *Store) Close() error {
	if s.conns == nil {
		return nil
	}
	return s.conns.Close()
}

// Init is [lease.Assigner.Init]. But the address local shares its IDs with no other store, so
// adopting it needs no range.
func (s *Store) Init(ctx context.Context, setup lease.Setup) error {
	if s.local && setup.FirstID == 0 && setup.Count == 0 && setup.Layout.Validate() == nil {
		if state, err := s.State(ctx); err == nil && state.Count == 0 {
			setup.Count = 1 << setup.Layout.WorkerBits
		}
	}
	return s.Assigner.Init(ctx, setup)
}

// SetUpLocal sets the address local up with the layout, which may be zero, if its folder is empty.
// It leaves any other store alone.
func (s *Store) SetUpLocal(ctx context.Context, layout uid.Layout) error {
	if !s.local {
		return nil
	}
	state, err := s.State(ctx)
	if err != nil || state.Count > 0 {
		return err
	}
	// With no range, Init refuses a folder that is in use.
	err = s.Assigner.Init(ctx, lease.Setup{Layout: layout})
	if !errors.Is(err, lease.ErrInUse) {
		return err
	}
	name := "standard"
	if state.Layout.Validate() == nil && !state.Layout.Equal(uid.Standard()) {
		name = state.Layout.String()
	}
	return fmt.Errorf("%s is not set up, and has files of earlier runs; keep them, and run `uidgen init --store local --layout %s` once", s, name)
}

// Layout returns the layout of a store that is set up, or that sets itself up.
func (s *Store) Layout(ctx context.Context) (uid.Layout, error) {
	if err := s.SetUpLocal(ctx, uid.Layout{}); err != nil {
		return uid.Layout{}, err
	}
	state, err := s.State(ctx)
	if err == nil && state.Count == 0 {
		err = fmt.Errorf("reading %s: %w", s, lease.ErrNotSetUp)
	}
	return state.Layout, err
}
