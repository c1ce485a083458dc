package uid

import (
	"math/rand/v2"

	"github.com/uidgen/uidgen/uid/internal/tickgate"
)

// A packer builds and splits the IDs of a valid Layout.
type packer struct {
	ticks              tickgate.Ticks
	maxWorker, maxSeq  int64
	timeShift, seqBits int
}

func (l Layout) packer() (packer, error) {
	if err := l.Validate(); err != nil {
		return packer{}, err
	}
	return packer{
		ticks: tickgate.Ticks{
			EpochMs: l.Epoch.UnixMilli(), TickMs: l.tick().Milliseconds(), Count: 1 << l.TimeBits, Zone: l.Epoch.Location(),
		},
		maxWorker: 1<<l.WorkerBits - 1,
		maxSeq:    1<<l.SeqBits - 1,
		timeShift: l.WorkerBits + l.SeqBits,
		seqBits:   l.SeqBits,
	}, nil
}

func (s *packer) id(tick, worker, seq int64) int64 {
	return tick<<s.timeShift | worker<<s.seqBits | seq
}

// tickOf returns the tick of an ID. For -1, which stands for no ID, it returns -1.
func (s *packer) tickOf(id int64) int64 { return id >> s.timeShift }

func (s *packer) workerOf(id int64) int64 { return id >> s.seqBits & s.maxWorker }

// randomStart returns the first sequence number for a tick, when the tick before was not used up.
// Starting at zero would send all of a quiet node's IDs to shard 0 of id % n.
func (s *packer) randomStart() int64 { return rand.Int64N(s.maxRandomStart() + 1) }

// scatteredStart is a cheaper randomStart: a multiplicative hash of a clock reading.
func (s *packer) scatteredStart(ns int64) int64 {
	h := uint64(ns) * 0x9e3779b97f4a7c15
	return int64((h^h>>32)*0x9e3779b97f4a7c15>>32) & s.maxRandomStart()
}

// maxRandomStart keeps the start within the first eighth of a tick.
func (s *packer) maxRandomStart() int64 { return s.maxSeq / 8 }
