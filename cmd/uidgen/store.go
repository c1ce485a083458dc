package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/internal/store/backend"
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
		err = errors.New("no store is named; give --store or UIDGEN_STORE an address, or try it out on this machine alone with --store local")
	}
	if err == nil && a.Kind == address.Files {
		err = needVolume(a.Dir, !a.Local)
	}
	return a, asUsage(err)
}

// withStore runs use on the store, and closes it.
func (f storeFlags) withStore(cfg lease.Config, use func(*backend.Store) error) error {
	a, err := f.address()
	if err != nil {
		return err
	}
	s, err := backend.Open(a, cfg)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	return use(s)
}

// storedLayoutFlags give the layout of a command that only reads IDs.
type storedLayoutFlags struct {
	storeFlags
	layoutFlag
}

// readLayout takes the layout from the store, if one is named.
func (f *storedLayoutFlags) readLayout(ctx context.Context) error {
	if !f.hasStore() && !f.given() {
		return usageError{errors.New("an ID does not tell its layout; give --store, as in --store local, or --layout, as in --layout standard")}
	} else if !f.hasStore() {
		return nil
	}
	return f.withStore(lease.Config{Logger: slog.New(slog.DiscardHandler)}, func(s *backend.Store) error {
		if err := s.SetUpLocal(ctx, f.Layout); err != nil {
			return err
		}
		state, err := s.State(ctx)
		if err != nil {
			return fmt.Errorf("%w; to do without the store, unset UIDGEN_STORE and give --layout", err)
		}
		if state.Layout.TimeBits == 0 && !f.given() {
			return fmt.Errorf("%s records no layout; run `uidgen init` if it is new, or give --layout", s)
		}
		f.Layout, err = f.agreeWith(state.Layout)
		return err
	})
}

// agreeWith returns the layout that a store records, which may be none, unless the flag has another.
func (f layoutFlag) agreeWith(recorded uid.Layout) (uid.Layout, error) {
	if recorded.TimeBits != 0 && f.given() && !f.Layout.Equal(recorded) {
		return recorded, fmt.Errorf("--layout is %v, but the store has %v; leave the flag out, and unset UIDGEN_LAYOUT", f.Layout, recorded)
	}
	return cmp.Or(recorded, f.layout()), nil
}
