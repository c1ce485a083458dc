package leasetest

// The rules about calls that run at once.

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/uidgen/uidgen/worker/lease"
)

const (
	racers        = 8
	raceRecords   = 8
	racesOfRecord = 3 // one to create it, and the others to replace it
)

// race runs several writes of r at once, each with a token of its own. It returns the
// records that were acknowledged, and the errors that leave the outcome unknown.
func race(r lease.Record, write func(*lease.Record) error) (won []lease.Record, unknown error) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	start := make(chan struct{})
	for i := range racers {
		wg.Go(func() {
			next := r
			next.Token = fmt.Sprintf("%sR%d", r.Token, i)
			<-start
			err := write(&next)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				won = append(won, next)
			} else if !errors.Is(err, lease.ErrConflict) {
				unknown = err // as from a deadlock, which a database may answer a race with
			}
		})
	}
	close(start)
	wg.Wait()
	return won, unknown
}

func (c *checker) atomic(ctx context.Context) error {
	for range raceRecords {
		r := c.fresh()
		old := lease.Record{ID: r.ID}
		for round := range racesOfRecord {
			r.Token = fmt.Sprint("ROUND", round)
			won, unknown := race(r, func(next *lease.Record) (err error) {
				next.Version, err = c.store.Swap(ctx, old, *next, longTTL)
				return err
			})
			if len(won) == 0 && unknown != nil {
				return fmt.Errorf("none of %d Swaps of record %d succeeded: %w", racers, r.ID, unknown)
			}
			if len(won) != 1 {
				return fmt.Errorf("%d of %d Swaps of record %d with version %q succeeded", len(won), racers, r.ID, old.Version)
			}
			old, c.written[r.ID] = won[0], won[0]
			if err := c.verify(ctx, r.ID); err != nil {
				return err
			}
		}
	}
	return nil
}
