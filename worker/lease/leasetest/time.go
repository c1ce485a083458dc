package leasetest

// The rules about time. None compares the store's clock with this machine's, and each
// leaves room for a store that counts whole seconds and for a machine that is busy.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/uidgen/uidgen/worker/lease"
)

const (
	shortTTL   = time.Second
	expiryWait = 30 * time.Second // how far a store may round a ttl up
)

func (c *checker) expiry(ctx context.Context) error {
	// One record's last write shortens its life, and the other's lengthens it.
	short, long := c.fresh(), c.fresh()
	began := time.Now()
	for _, w := range []struct {
		record lease.Record
		ttl    time.Duration
	}{{short, longTTL}, {long, shortTTL}, {long, longTTL}, {short, shortTTL}} {
		if _, err := c.put(ctx, w.record, w.ttl); err != nil {
			return err
		}
	}
	written := time.Now()
	for {
		waited := time.Since(written)
		stored, err := c.all(ctx)
		if err != nil {
			return err
		}
		s, exists := stored[short.ID]
		gap := stored[long.ID].Expires.Sub(s.Expires)
		switch {
		case stored[long.ID].Expired:
			return fmt.Errorf("a record with a ttl of %v expired within %v", longTTL, time.Since(began))
		case exists && !s.Expired && (gap-longTTL).Abs() > expiryWait+written.Sub(began):
			return fmt.Errorf("the ttls %v and %v gave Expires of %v and %v", shortTTL, longTTL, s.Expires, stored[long.ID].Expires)
		case s.Expired || !exists: // the next rule checks what is left of it
			c.expired = c.written[short.ID]
			delete(c.written, short.ID)
			return nil
		case waited > expiryWait:
			return fmt.Errorf("a record with a ttl of %v has not expired after %v", shortTTL, waited)
		}
		time.Sleep(shortTTL / 10)
	}
}

func (c *checker) outlast(ctx context.Context) error {
	r := c.expired
	c.written[r.ID] = r
	if err := c.verify(ctx, r.ID); err != nil {
		return err
	}
	if err := c.refuse(ctx, lease.Record{ID: r.ID}); err != nil {
		return err
	}
	if _, err := c.put(ctx, r, longTTL); err != nil {
		return err
	}
	stored, err := c.all(ctx)
	if stored[r.ID].Expired {
		return errors.New("the record is still expired after a new write")
	}
	return err
}

func (c *checker) cancelled(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	r := c.fresh()
	if _, err := c.store.List(ctx, r.ID, r.ID, 1); err == nil {
		return errors.New("a List with a cancelled context gave no error")
	}
	if _, err := c.store.Swap(ctx, lease.Record{ID: r.ID}, r, longTTL); err == nil || errors.Is(err, lease.ErrConflict) {
		return fmt.Errorf("a Swap with a cancelled context gave %s", outcome(err))
	}
	return nil
}
