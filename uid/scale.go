package uid

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// A scale is a valid Layout in the form that arithmetic needs. Instants are Unix
// milliseconds, since Mini outlasts both time.Duration and UnixNano.
type scale struct {
	epochMs, tickMs    int64
	ticks              int64 // how many the layout holds
	maxWorker, maxSeq  int64
	timeShift, seqBits int
	zone               *time.Location
}

func (l Layout) scale() (scale, error) {
	if err := l.Validate(); err != nil {
		return scale{}, err
	}
	return scale{
		epochMs:   l.Epoch.UnixMilli(),
		tickMs:    l.tick().Milliseconds(),
		ticks:     1 << l.TimeBits,
		maxWorker: 1<<l.WorkerBits - 1,
		maxSeq:    1<<l.SeqBits - 1,
		timeShift: l.WorkerBits + l.SeqBits,
		seqBits:   l.SeqBits,
		zone:      l.Epoch.Location(),
	}, nil
}

// tickAt returns the tick that holds an instant, or -1 before the epoch.
func (s *scale) tickAt(ms int64) int64 {
	if ms < s.epochMs {
		return -1
	}
	return (ms - s.epochMs) / s.tickMs
}

// tickFrom returns the first tick that begins at or after an instant.
func (s *scale) tickFrom(ms int64) int64 { return s.tickAt(ms-1) + 1 }

func (s *scale) startMs(tick int64) int64 { return s.epochMs + tick*s.tickMs }

func (s *scale) start(tick int64) time.Time { return time.UnixMilli(s.startMs(tick)).In(s.zone) }

func (s *scale) end() time.Time { return s.start(s.ticks) }

func (s *scale) id(tick, worker, seq int64) int64 {
	return tick<<s.timeShift | worker<<s.seqBits | seq
}

// tickOf returns the tick of an ID. It keeps -1, which stands for none.
func (s *scale) tickOf(id int64) int64 { return id >> s.timeShift }

// scatter returns where to start in a tick that the clock, not demand, led to.
// Starting at zero would send all of a quiet node's IDs to shard 0 of id % n.
func (s *scale) scatter() int64 {
	return rand.Int64N(max(1, min(1024, (s.maxSeq+1)/8)))
}

func (s *scale) errEnded() error {
	return fmt.Errorf("%w: its end is %s; move to a layout that lasts longer", ErrTimeExhausted, stamp(s.end()))
}
