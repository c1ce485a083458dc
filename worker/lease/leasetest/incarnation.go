package leasetest

// The rules about a store's incarnation.

import (
	"context"
	"errors"
	"fmt"

	"github.com/uidgen/uidgen/worker/lease"
)

// readIncarnation reads the layout record alone, as a start does.
func (c *checker) readIncarnation(ctx context.Context) (string, error) {
	records, err := c.list(ctx, lease.LayoutID, lease.LayoutID, 1)
	if err != nil || len(records) == 0 {
		return "", err
	}
	return records[0].Incarnation, nil
}

// sameIncarnation comes after the rules that race and wait. So it finds an incarnation that is made
// of the time, of the writes, or of the connection that happens to be used.
func (c *checker) sameIncarnation(ctx context.Context) error {
	stored, err := c.all(ctx)
	for _, id := range c.ids() {
		if got := stored[id].Incarnation; got != "" && id != lease.LayoutID {
			return fmt.Errorf("record %d has the Incarnation %q", id, got)
		}
	}
	if err == nil {
		err = c.putEach(ctx, sample(lease.LayoutID))
	}
	if err != nil {
		return err
	}
	_, err = race(lease.Record{}, func(*lease.Record) error {
		got, err := c.readIncarnation(ctx)
		if err == nil && got != c.incarnation {
			err = fmt.Errorf("it was %q, and is now %q", c.incarnation, got)
		}
		return err
	})
	return err
}

func (c *checker) newIncarnation(ctx context.Context) error {
	store, ok := c.store.(interface {
		LoseData(ctx context.Context) error
	})
	if !ok {
		return nil
	}
	if err := store.LoseData(ctx); err != nil {
		return fmt.Errorf("LoseData failed: %w", err)
	}
	stored, err := c.all(ctx)
	if err != nil {
		return err
	}
	// The layout record may be among what was lost, so write it again.
	c.written = map[int64]lease.Record{lease.LayoutID: stored[lease.LayoutID]}
	if _, err := c.put(ctx, sample(lease.LayoutID), longTTL); err != nil {
		return err
	}
	switch got, err := c.readIncarnation(ctx); {
	case err != nil:
		return err
	case got == "":
		return errors.New("the store gives none")
	case got == c.incarnation:
		return fmt.Errorf("it is still %q", got)
	}
	return nil
}
