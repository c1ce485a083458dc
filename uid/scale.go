package uid

import (
	"math/rand/v2"

	"github.com/uidgen/uidgen/internal/tenure"
)

// A scale is a valid Layout in the form that arithmetic needs.
type scale struct {
	ticks              tenure.Ticks
	maxWorker, maxSeq  int64
	timeShift, seqBits int
}

func (l Layout) scale() (scale, error) {
	if err := l.Validate(); err != nil {
		return scale{}, err
	}
	return scale{
		ticks: tenure.Ticks{
			EpochMs: l.Epoch.UnixMilli(), TickMs: l.tick().Milliseconds(), Count: 1 << l.TimeBits, Zone: l.Epoch.Location(),
		},
		maxWorker: 1<<l.WorkerBits - 1,
		maxSeq:    1<<l.SeqBits - 1,
		timeShift: l.WorkerBits + l.SeqBits,
		seqBits:   l.SeqBits,
	}, nil
}

func (s *scale) id(tick, worker, seq int64) int64 {
	return tick<<s.timeShift | worker<<s.seqBits | seq
}

// tickOf returns the tick of an ID. It keeps -1, which stands for none.
func (s *scale) tickOf(id int64) int64 { return id >> s.timeShift }

// scatter returns where to start in a tick when the one before was not used up.
// Starting at zero would send all of a quiet node's IDs to shard 0 of id % n.
func (s *scale) scatter() int64 { return rand.Int64N(s.mostScatter() + 1) }

// mostScatter keeps the start within the first eighth of a tick.
func (s *scale) mostScatter() int64 { return s.maxSeq / 8 }
