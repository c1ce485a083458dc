// Package batch draws many IDs from any generator, for one shard or for none, and holds
// them in little memory.
//
// Any n consecutive IDs hold exactly one of each of n shards. So a batch needs nothing
// but Fill: it draws n IDs for each that it wants, and keeps those that fit.
package batch

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/uidgen/uidgen/internal/text/decimal"
	"github.com/uidgen/uidgen/uid"
)

// A Shard is the IDs for which id % Of == Index.
type Shard struct{ Index, Of int64 }

// AnyShard has every ID.
var AnyShard = Shard{0, 1}

// NewShard checks two optional settings by the rules of NextInShard. With neither, it
// returns [AnyShard].
func NewShard(shard, shards *int64, l uid.Layout) (Shard, error) {
	switch most := int64(1) << l.SeqBits / 2; {
	case shard == nil && shards == nil:
		return AnyShard, nil
	case shard == nil || shards == nil:
		return Shard{}, errors.New("give both shard and shards, or neither")
	case *shards < 1 || *shards > most:
		return Shard{}, fmt.Errorf("shards is %d; want 1 to %d, which is half of the IDs in a tick of this layout", *shards, most)
	case *shard < 0 || *shard >= *shards:
		return Shard{}, fmt.Errorf("shard is %d; want 0 to %d, since shards is %d", *shard, *shards-1, *shards)
	}
	return Shard{*shard, *shards}, nil
}

// A Batch collects IDs of a shard.
type Batch struct {
	Shard Shard
	Left  int64 // the IDs that it still wants

	// Within a run, IDs are Shard.Of apart. Generators issue long stretches of
	// consecutive IDs, so there are few runs.
	runs []decimal.Run
}

// Cost returns how many IDs the generator must give to complete the batch.
func (b *Batch) Cost() int64 { return b.Left * b.Shard.Of }

// Draw takes IDs from g, as many as fit in buf or as the batch still costs.
func (b *Batch) Draw(ctx context.Context, g uid.Generator, buf []uid.ID) error {
	step := b.Shard.Of
	if b.Left <= int64(len(buf))/step { // for a larger batch, Cost could overflow
		buf = buf[:b.Cost()]
	}
	if err := g.Fill(ctx, buf); err != nil {
		return err
	}
	var room [4]decimal.Run
	for _, drawn := range decimal.AppendRuns(room[:0], buf) {
		if skip := (b.Shard.Index + step - drawn.First%step) % step; skip < drawn.Count && b.Left > 0 {
			b.keep(decimal.Run{First: drawn.First + skip, Count: min((drawn.Count-skip-1)/step+1, b.Left)})
		}
	}
	return nil
}

func (b *Batch) keep(run decimal.Run) {
	if last := len(b.runs) - 1; last >= 0 && run.First-b.runs[last].First == b.runs[last].Count*b.Shard.Of {
		b.runs[last].Count += run.Count
	} else {
		b.runs = append(b.runs, run)
	}
	b.Left -= run.Count
}

// Runs yields the batch's IDs in ascending order, as runs of consecutive ones.
func (b *Batch) Runs() iter.Seq[decimal.Run] {
	return func(yield func(decimal.Run) bool) {
		for _, run := range b.runs {
			length := run.Count
			if b.Shard != AnyShard {
				length = 1
			}
			for i := int64(0); i < run.Count; i += length {
				if !yield(decimal.Run{First: run.First + i*b.Shard.Of, Count: length}) {
					return
				}
			}
		}
	}
}

// Forget drops the IDs that the batch holds. It still wants as many more.
func (b *Batch) Forget() { b.runs = b.runs[:0] }
