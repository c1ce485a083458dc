// Package sharding picks the IDs of one shard out of consecutive ones. Any n consecutive IDs
// hold exactly one of each of n shards.
package sharding

import "fmt"

// A Shard is the IDs for which id % Of == Index.
type Shard struct{ Index, Of int64 }

// All has every ID.
var All = Shard{0, 1}

// New returns the shard, without a check.
func New(index, of int) Shard { return Shard{int64(index), int64(of)} }

// Gap returns how many IDs from id on come before the first that is in s.
func (s Shard) Gap(id int64) int64 {
	if s.Of&(s.Of-1) == 0 { // a division would cost more than the rest of a take
		return (s.Index - id) & (s.Of - 1)
	}
	return (s.Index + s.Of - id%s.Of) % s.Of
}

// Most returns how many shards ticks of perTick IDs allow. Half a tick is the limit, so
// that a tick whose start is skipped still has every shard.
func Most(perTick int64) int64 { return perTick / 2 }

// Check refuses a shard that is out of range for ticks of perTick IDs.
func (s Shard) Check(perTick int64) error {
	if s.Index >= 0 && s.Index < s.Of && s.Of <= Most(perTick) {
		return nil
	}
	return rangeError{s, Most(perTick)} // formatting here would keep Check from being inlined
}

type rangeError struct {
	Shard
	most int64
}

func (e rangeError) Error() string {
	if e.Of < 1 || e.Of > e.most {
		return fmt.Sprintf("shards is %d; want 1 to %d, which is half of the IDs in a tick of this layout", e.Of, e.most)
	}
	return fmt.Sprintf("shard is %d; want 0 to %d, since shards is %d", e.Index, e.Of-1, e.Of)
}
