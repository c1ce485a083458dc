package leasetest

// The rules that one caller can check without waiting.

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/uidgen/uidgen/worker/lease"
)

func (c *checker) empty(ctx context.Context) error {
	stored, err := c.all(ctx)
	if len(stored) > 0 {
		return fmt.Errorf("it has %d", len(stored))
	}
	return err
}

func (c *checker) create(ctx context.Context) error { return c.putEach(ctx, c.fresh(), c.fresh()) }

func (c *checker) replace(ctx context.Context) error {
	first := c.fresh()
	second := first
	second.Token, second.ReservedUntilMs, second.Host, second.Port = "SECOND", 2*first.ReservedUntilMs, "other", "9090"
	return c.putEach(ctx, first, second)
}

func (c *checker) exact(ctx context.Context) error {
	var ascii strings.Builder
	for b := byte(' '); b <= '~'; b++ {
		ascii.WriteByte(b)
	}
	text := strings.Repeat(ascii.String(), 2)
	odd := c.fresh()
	odd.Layout, odd.Token, odd.Host, odd.Port = text[:128], strings.Repeat("aZ09", 8), text[:64], text[32:96]
	records := []lease.Record{odd}
	odd.Host, odd.Port = "", "007"
	// A reservation can fall, since a holder gives back the time that it did not use.
	for _, odd.ReservedUntilMs = range []int64{1_800_000_000_001, 1<<53 + 1, 1_800_000_000_999, 0} {
		records = append(records, odd)
	}
	return c.putEach(ctx, records...)
}

func (c *checker) release(ctx context.Context) error {
	held := c.fresh()
	free := held
	free.Token, free.ReservedUntilMs = "", held.ReservedUntilMs/2
	return c.putEach(ctx, held, free, held, free)
}

func (c *checker) layout(ctx context.Context) error {
	r := sample(lease.LayoutID)
	r.Token, r.ReservedUntilMs = "", 0
	err := c.putEach(ctx, r)
	if err == nil {
		c.incarnation, err = c.readIncarnation(ctx)
	}
	return err
}

// createOnce tries every record so far: held, released, and the layout's.
func (c *checker) createOnce(ctx context.Context) error {
	for _, id := range c.ids() {
		if err := c.refuse(ctx, lease.Record{ID: id}); err != nil {
			return err
		}
	}
	return nil
}

// history writes one record many times, with the same content now and then, and returns
// all its states. The writes follow each other closely, to catch versions made of the time.
func (c *checker) history(ctx context.Context, r lease.Record) ([]lease.Record, error) {
	var states []lease.Record
	for _, r.Token = range []string{r.Token, r.Token, r.Token, "", r.Token, "OTHER", r.Token, r.Token, r.Token, r.Token, r.Token, r.Token} {
		written, err := c.put(ctx, r, longTTL)
		if err != nil {
			return nil, err
		}
		states = append(states, written)
	}
	return states, nil
}

func (c *checker) newVersion(ctx context.Context) error {
	states, err := c.history(ctx, c.fresh())
	for i, r := range states {
		if j := slices.Index(states, r); j < i {
			return fmt.Errorf("writes %d and %d both gave %s", j+1, i+1, show(r))
		}
	}
	return err
}

func (c *checker) oldVersion(ctx context.Context) error {
	states, err := c.history(ctx, c.fresh())
	if err != nil {
		return err
	}
	return c.refuseEach(ctx, states[:len(states)-1])
}

func (c *checker) refuseEach(ctx context.Context, states []lease.Record) error {
	for _, old := range states {
		if err := c.refuse(ctx, old); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) deleted(ctx context.Context) error {
	old, err := c.put(ctx, c.fresh(), longTTL)
	if err != nil {
		return err
	}
	missing := old
	missing.ID = c.fresh().ID
	if err := c.refuse(ctx, missing); err != nil {
		return err
	}
	store, ok := c.store.(interface {
		Delete(ctx context.Context, id int64) error
	})
	if !ok {
		return nil
	}
	if err := store.Delete(ctx, old.ID); err != nil {
		return fmt.Errorf("deleting record %d: %w", old.ID, err)
	}
	delete(c.written, old.ID)
	if err := c.refuse(ctx, old); err != nil {
		return err
	}
	again := old
	again.Token = "SECOND"
	if _, err := c.put(ctx, again, longTTL); err != nil {
		return err
	}
	return c.refuse(ctx, old)
}

func (c *checker) ranges(ctx context.Context) error {
	// As text these have another order, and the last two are one float64.
	for _, id := range []int64{100, 2, 0, 11, 9, 1, 10, 1 << 32, 1<<60 + 1, 1 << 60} {
		if _, err := c.put(ctx, sample(id), longTTL); err != nil {
			return err
		}
	}
	for _, r := range [][2]int64{
		{-1, -1}, {-1, 0}, {0, 0}, {0, 1}, {1, 2}, {2, 10}, {3, 8}, {9, 100}, {10, 10}, {11, 99}, {101, 1 << 32},
		{1 << 60, 1 << 60}, {1<<60 + 1, math.MaxInt64}, {0, math.MaxInt64}, {-1, math.MaxInt64},
	} {
		if err := c.lists(ctx, r[0], r[1], 1000); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) limit(ctx context.Context) error {
	for _, first := range []int64{-1, 0, 2, 10} {
		for _, limit := range []int{1, 2, 5} {
			if err := c.lists(ctx, first, math.MaxInt64, limit); err != nil {
				return err
			}
		}
	}
	return nil
}

// lists checks the IDs of one List.
func (c *checker) lists(ctx context.Context, first, last int64, limit int) error {
	records, err := c.list(ctx, first, last, limit)
	if err != nil {
		return err
	}
	var got []int64
	for _, r := range records {
		got = append(got, r.ID)
	}
	want := slices.DeleteFunc(c.ids(), func(id int64) bool { return id < first || id > last })
	if want = want[:min(len(want), max(len(got), limit))]; !slices.Equal(got, want) {
		return fmt.Errorf("List(%d, %d, %d) gave the IDs %v; want %v", first, last, limit, got, want)
	}
	return nil
}
