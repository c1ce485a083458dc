// Package uidgen issues unique, time-ordered 64-bit IDs, given only the address of a store.
//
// An ID holds a time, a worker ID and a sequence number. The store lends each process a worker
// ID, and remembers which times were used under it, so that no restart, pause or wrong clock can
// repeat an ID. Set the store up once, with [Init] or the command "uidgen init". Then each
// process calls [Open]:
//
//	gen, err := uidgen.Open(ctx, os.Getenv("UIDGEN_STORE"), uid.CachedConfig{})
//	if err != nil {
//		return err
//	}
//	defer gen.Close()
//
//	id, err := gen.Next()
//
// # Addresses
//
//	mysql://user:password@host:3306/database
//	postgres://user:password@host:5432/database
//	kubernetes://NAMESPACE/NAME   the defaults are the pod's own namespace, and "uidgen"
//	file:PATH                     a folder, for the processes of one machine
//	local                         this user's own folder, which sets itself up; for development and tests
//
// docs/addresses.md has the options, such as those for TLS and for a password in a file.
//
// This package links the drivers of all four stores. A program that needs only one, or that
// wants a disposable worker ID, can use packages uid and assigner directly.
package uidgen

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

// Setup is what must be the same in every process, and so is kept in the store.
type Setup = lease.Setup

// Init creates the store's tables or folder, and records the setup there. Call it once, and not on
// every start. [lease.Assigner.Init] has the rules. A bad address gives a [uid.ErrInvalidConfig].
func Init(ctx context.Context, store string, setup Setup) error {
	b, err := open(store, nil)
	if err != nil {
		return err
	}
	defer func() { _ = b.Close() }()
	return b.Init(ctx, setup)
}

// A Generator is a cached generator that has its own connection to a store. It is safe for
// concurrent use.
type Generator struct {
	*uid.CachedGenerator
	store *backend.Store
}

// Open leases a worker ID from a store that [Init] has set up, and returns a generator. It is
// [uid.NewCached] on that store: a zero Layout means the store's, and callers that want more IDs
// than the layout's rate wait once the IDs are 2 s ahead of the clock.
//
// ctx bounds the start and nothing after it. While the store is unavailable, Open waits.
func Open(ctx context.Context, store string, cfg uid.CachedConfig) (*Generator, error) {
	b, err := open(store, cfg.Logger)
	if err != nil {
		return nil, err
	}
	g := &Generator{store: b}
	if err = b.SetUpLocal(ctx, cfg.Layout); err == nil {
		g.CachedGenerator, err = uid.NewCached(ctx, b, cfg)
	}
	if err != nil {
		_ = b.Close()
		return nil, err
	}
	return g, nil
}

// Close closes the generator, which gives its worker ID back, and then the connection. It may be
// called more than once.
func (g *Generator) Close() error { return errors.Join(g.CachedGenerator.Close(), g.store.Close()) }

// A Store is a connection to a store that is set up. It is a [worker.Assigner], for
// [uid.NewDefault] and [uid.NewBackfill], and is safe for concurrent use.
type Store struct {
	backend *backend.Store
	layout  uid.Layout
}

// Connect opens a store that [Init] has set up, and waits for it as [Open] does. It takes no worker ID.
func Connect(ctx context.Context, store string) (*Store, error) {
	b, err := open(store, nil)
	if err != nil {
		return nil, err
	}
	s := &Store{backend: b}
	s.layout, err = retry.Await(ctx, slog.Default(), b.Layout)
	if err != nil {
		_ = b.Close()
		return nil, err
	}
	return s, nil
}

// Layout returns the store's layout.
func (s *Store) Layout() uid.Layout { return s.layout }

// StoreLayout implements [worker.LayoutSource]. Generators call it.
func (s *Store) StoreLayout(ctx context.Context) (string, error) { return s.backend.StoreLayout(ctx) }

// Assign leases a worker ID from the store's range. Generators call it.
func (s *Store) Assign(ctx context.Context, req worker.Request) (worker.Grant, error) {
	return s.backend.Assign(ctx, req)
}

// Close closes the connection. Close the generators that use it first.
func (s *Store) Close() error { return s.backend.Close() }

func open(store string, log *slog.Logger) (*backend.Store, error) {
	a, err := address.Parse(store)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", uid.ErrInvalidConfig, err)
	}
	return backend.Open(a, lease.Config{Logger: log})
}
