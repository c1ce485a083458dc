package uid

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"sync"
	"time"

	"github.com/uidgen/uidgen/internal/sharding"
	"github.com/uidgen/uidgen/uid/internal/tickgate"
	"github.com/uidgen/uidgen/worker"
)

// A Backfill gives old rows IDs of their own times, beside live generators.
//
// It owns the past of a worker ID that nobody has had, from the store's floor, if it has one,
// to the moment at which it was made. Generators may go on to lease that worker ID's future.
// So its IDs differ from all others of the store, also those of another Backfill: after a crash,
// make a new one, and serve the rows that still lack an ID.
//
// The floor is the time before which the store cannot say that any worker ID is unused. A setup
// with After sets it, and so does a loss of data.
//
// Its memory grows by about 25 bytes for each second that has rows. On [Milli], a second that
// has over a thousand can take that much for each of its ticks. It is safe for concurrent use,
// and needs no Close.
type Backfill struct {
	packer packer
	past   tickgate.Past
	seed   maphash.Seed

	mu    sync.Mutex
	used  map[counterKey]uint32 // how many of a counter's sequences are gone
	spill map[int64]int64       // for a full tick, a later one; all between them are full too
}

// A counterKey is an int64 in two halves. Beside a uint32 it needs no padding, as an int64 would.
type counterKey [2]uint32

// NewBackfill takes a worker ID that has never had a holder from a, and needs the store no
// longer once it returns. The zero Layout means what it does in [Config].
//
// It fails with [worker.ErrExhausted] if there is no such worker ID, or if the floor is in the
// future. A static worker ID is refused.
func NewBackfill(ctx context.Context, a worker.Assigner, layout Layout) (*Backfill, error) {
	layout, err := layout.orStores(ctx, a, nil)
	if err != nil {
		return nil, err
	}
	cfg, err := Config{Layout: layout}.resolve()
	if err != nil {
		return nil, err
	}
	b := &Backfill{seed: maphash.MakeSeed(), used: map[counterKey]uint32{}, spill: map[int64]int64{}}
	if b.packer, err = cfg.Layout.packer(); err != nil {
		return nil, err
	}
	if b.past, err = tickgate.TakePast(ctx, cfg.forManager(a, &b.packer)); err != nil {
		return nil, err
	}
	return b, nil
}

// At returns a new ID of t's tick. Times may come in any order. Once a tick is full, as when
// many rows have the same midnight, its rows get IDs of the next one that is not.
//
// A time before the layout's epoch or the floor, or after the backfill began, gives an
// [ErrInvalidID]. If all ticks from t to that moment are full, the error is an [ErrTimeExhausted].
func (b *Backfill) At(t time.Time) (ID, error) { return b.at(t, sharding.All) }

// AtInShard is [Backfill.At] for an ID with id % shards == shard. It takes up to shards
// IDs of the tick, and refuses the values that [CachedGenerator.NextInShard] refuses.
func (b *Backfill) AtInShard(t time.Time, shard, shards int) (ID, error) {
	s := sharding.New(shard, shards)
	if err := s.Check(b.packer.maxSeq + 1); err != nil {
		return 0, invalidConfig("%v", err)
	}
	return b.at(t, s)
}

func (b *Backfill) at(t time.Time, s sharding.Shard) (ID, error) {
	ticks := &b.packer.ticks
	t = t.Round(0) // IDs follow the wall clock
	switch {
	case t.Before(ticks.Start(0)):
		return 0, fmt.Errorf("%w: time %s is before the layout's epoch, %s; `uidgen plan --since` finds a layout that reaches back",
			ErrInvalidID, stamp(t), stamp(ticks.Start(0)))
	case t.Before(ticks.Start(b.past.First)):
		return 0, fmt.Errorf("%w: time %s is before the store's floor, %s, and IDs of earlier times may exist; "+
			"give such rows the floor's time, or use a store of their own with worker IDs that were never used", ErrInvalidID, stamp(t), stamp(ticks.Start(b.past.First)))
	case t.After(b.past.Present):
		return 0, fmt.Errorf("%w: time %s is after the backfill began, at %s; use a generator for new rows, or a new backfill",
			ErrInvalidID, stamp(t), stamp(b.past.Present))
	}
	first, last := ticks.At(t.UnixMilli()), ticks.At(b.past.Present.UnixMilli())

	b.mu.Lock()
	defer b.mu.Unlock()
	for tick := first; tick <= last; tick = b.pass(tick) {
		if id, ok := b.take(tick, s); ok {
			return id, nil
		}
	}
	return 0, fmt.Errorf("%w: all ticks from %s until the backfill began are full; go on with a new backfill", ErrTimeExhausted, stamp(t))
}

// take returns the tick's next ID that is in s, unless the tick is full.
//
// Short ticks would need a counter for nearly every row. So the ticks of one second share a counter
// for the first quarter of their sequences, and only when that is used up does each get its own,
// for the rest. No counter gives a sequence twice, and the two kinds have none in common.
func (b *Backfill) take(tick int64, s sharding.Shard) (ID, bool) {
	size, shared := b.packer.maxSeq+1, int64(0)
	if perSecond := 1000 / b.packer.ticks.TickMs; perSecond > 1 {
		shared = size / 4
		if id, ok := b.count(^(tick / perSecond), tick, 0, shared, s); ok { // negative, and so no tick's key
			return id, true
		}
	}
	return b.count(tick, tick, shared, size, s)
}

// count returns an ID of tick that is in s, with the next sequence of a counter that runs from
// about first to before end.
//
// It starts at a scattered sequence, or else rows that have a counter to themselves would
// all be in shard 0 of id % n. The sequences below it stay unused, so that a tick's IDs rise.
func (b *Backfill) count(counter, tick, first, end int64, s sharding.Shard) (ID, bool) {
	key := counterKey{uint32(counter >> 32), uint32(counter)}
	start := first + int64(maphash.Comparable(b.seed, counter)>>1)&b.packer.maxRandomStart()
	for n, size := int64(b.used[key]), min(end-start, math.MaxUint32); n < size; {
		id := b.packer.id(tick, b.past.Worker, start+n)
		switch skip := s.Gap(id); {
		case skip > 0:
			n += skip
		case id == 0:
			n++
		default:
			b.used[key] = uint32(n + 1)
			return ID(id), true
		}
	}
	b.used[key] = math.MaxUint32
	return 0, false
}

// pass notes that a tick is full, and returns the next one that may not be. It shortens the
// way for later calls, so that a million rows of one instant do not each walk all full ticks.
func (b *Backfill) pass(full int64) int64 {
	open := max(b.spill[full], full+1)
	for b.spill[open] != 0 {
		open = b.spill[open]
	}
	for tick := full; tick < open; {
		next := max(b.spill[tick], tick+1)
		b.spill[tick], tick = open, next
	}
	return open
}
