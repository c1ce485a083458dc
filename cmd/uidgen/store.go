package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

// Flags that name a store of worker IDs.

type storeFlags struct {
	Store     setting `placeholder:"ADDRESS" help:"The store of worker IDs: mysql://user:password@host:3306/database, postgres://user:password@host:5432/database, kubernetes://NAMESPACE/NAME, file:PATH, or local for this user on this machine."`
	StoreFile setting `placeholder:"FILE" help:"A file that holds the store's address, such as a mounted secret."`
}

// hasStore is also true of a blank one, which address then refuses.
func (f storeFlags) hasStore() bool { return f.Store.given || f.StoreFile.given }

func (f storeFlags) address() (a address.Address, err error) {
	switch {
	case f.Store.set() && f.StoreFile.set():
		err = fmt.Errorf("give %s, or %s, not both", bothNames("store"), bothNames("store-file"))
	case f.Store.set():
		a, err = address.Parse(f.Store.text)
	case f.StoreFile.set():
		if a, err = address.ReadFile(f.StoreFile.String()); err != nil {
			err = fmt.Errorf("--store-file: %w", err)
		}
	case f.Store.given:
		err = fmt.Errorf("%s is set but blank, as a missing secret leaves it; give it the store's address", bothNames("store"))
	case f.StoreFile.given:
		err = fmt.Errorf("%s is set but blank; give it the name of a file", bothNames("store-file"))
	default:
		err = errors.New("no store is named; give its address in --store or UIDGEN_STORE, or use --store local, which is for this machine alone")
	}
	if err == nil && a.Kind == address.Files {
		err = needVolume(a)
	}
	return a, asUsage(err)
}

// withStore runs use on the store, and closes it.
func (f storeFlags) withStore(cfg lease.Config, use func(*backend.Store) error) error {
	a, err := f.address()
	if err != nil {
		return err
	}
	return withAddress(a, cfg, use)
}

// quiet is for a read that the store's warnings do not concern, or that a start follows.
var quiet = slog.New(slog.DiscardHandler)

// readStore is withStore for a use that takes no worker ID, and so need not trust the server with one.
func (f storeFlags) readStore(log *slog.Logger, use func(*backend.Store) error) error {
	a, err := f.address()
	if err != nil {
		return err
	}
	a.AllowUnsafeFlush = true
	return withAddress(a, lease.Config{Logger: log}, use)
}

func withAddress(a address.Address, cfg lease.Config, use func(*backend.Store) error) error {
	s, err := backend.Open(a, cfg)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	return use(s)
}

// counterOf returns the tables of a store that has a counter of disposable worker IDs.
func counterOf(s *backend.Store) (*mysqlstore.Store, bool) {
	tables, ok := s.Records.(*mysqlstore.Store)
	return tables, ok
}

// storedLayoutFlags give the layout of a command that only reads IDs.
type storedLayoutFlags struct {
	storeFlags
	layoutFlag
}

// readLayout takes the layout from the store, if one is named.
func (f *storedLayoutFlags) readLayout(ctx context.Context) error {
	if !f.hasStore() && !f.given() {
		return usagef("an ID does not tell its layout; give --store, as in --store local, or --layout, as in --layout standard")
	} else if !f.hasStore() {
		return nil
	}
	return f.readStore(quiet, func(s *backend.Store) error {
		state, err := s.State(ctx)
		if err == nil && state.Layout == (uid.Layout{}) && !f.given() {
			// This sets local up, since the first "uidgen next" of a pipeline may not have yet.
			state.Layout, err = s.Layout(ctx)
		}
		if errors.Is(err, lease.ErrNotSetUp) {
			return fmt.Errorf("%s records no layout; give --layout, or run `uidgen init` if the store is new", s)
		} else if err != nil {
			return fmt.Errorf("%w; to do without the store, unset UIDGEN_STORE and give --layout", err)
		}
		return f.adopt(state.Layout)
	})
}
