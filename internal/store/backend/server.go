package backend

// An operator's writes to a store of leases. Like an assigner's, each is a Swap.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/internal/call"
	"github.com/uidgen/uidgen/internal/store/storekit"
	"github.com/uidgen/uidgen/worker/lease"
)

// retiredFor keeps a retired record held, also for builds that know nothing of retiring.
// Kubernetes allows no more than 68 years.
const retiredFor = 60 * 365 * 24 * time.Hour

type server struct {
	store lease.Store
	*lease.Assigner
}

func (s server) String() string { return fmt.Sprint(s.store) }

func (s server) Header(ctx context.Context) (storekit.Header, error) {
	r, err := call.Retry(ctx, func(ctx context.Context) (lease.Record, error) { return s.read(ctx, lease.LayoutID) })
	if err != nil {
		return storekit.Header{}, err
	}
	return headerOf(r)
}

func headerOf(r lease.Record) (storekit.Header, error) {
	setup, err := storekit.ParseSetup(r.Token)
	return storekit.Header{Layout: r.Layout, FloorMs: r.ReservedUntilMs, Setup: setup}, err
}

func (s server) Amend(ctx context.Context, change func(storekit.Header) (storekit.Header, error)) (h storekit.Header, err error) {
	err = s.update(ctx, lease.LayoutID, storekit.DefaultTTL, func(r *lease.Record) (err error) {
		if h, err = headerOf(*r); err != nil {
			return err
		}
		if h, err = change(h); err != nil {
			return err
		}
		r.Layout, r.ReservedUntilMs = h.Layout, h.FloorMs
		r.Token, err = h.SetupText()
		return err
	})
	return h, err
}

// Retire keeps the reservation, so a running holder finds no sign of a loss.
func (s server) Retire(ctx context.Context, layout string, id int64) error {
	return s.update(ctx, id, retiredFor, func(r *lease.Record) error {
		r.Layout, r.Token = layout, storekit.RetiredToken
		return nil
	})
}

// update changes a record, or creates it. It writes even if nothing changes, since a read does
// not prove that an earlier attempt's write is durable.
func (s server) update(ctx context.Context, id int64, ttl time.Duration, change func(*lease.Record) error) error {
	_, err := call.Retry(ctx, func(ctx context.Context) (string, error) {
		for losses := 0; ; losses++ {
			old, err := s.read(ctx, id)
			if err != nil {
				return "", err
			}
			next := lease.Record{ID: id, Layout: old.Layout, Token: old.Token, ReservedUntilMs: old.ReservedUntilMs, Host: old.Host, Port: old.Port}
			if err := change(&next); err != nil {
				return "", lease.Permanent(err)
			}
			version, err := call.Once(ctx, func(ctx context.Context) (string, error) { return s.store.Swap(ctx, old, next, ttl) })
			if !errors.Is(err, lease.ErrConflict) || losses == maxLosses {
				return version, err
			}
		}
	})
	return err
}

// maxLosses is how many races an update loses in a row before it pauses.
const maxLosses = 32

// read returns the record of id, with an empty version if there is none.
func (s server) read(ctx context.Context, id int64) (lease.Record, error) {
	records, err := call.Once(ctx, func(ctx context.Context) ([]lease.Record, error) { return s.store.List(ctx, id, id, 1) })
	if err != nil || len(records) == 0 {
		return lease.Record{ID: id}, err
	}
	return records[0], nil
}
