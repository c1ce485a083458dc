package uid

import (
	"fmt"
	"time"
)

// Parts are the fields of an ID.
type Parts struct {
	ID       ID        `json:"id"`
	Time     time.Time `json:"time"` // the start of the ID's tick, in the epoch's zone
	Worker   int64     `json:"worker"`
	Sequence int64     `json:"sequence"`
}

// BaiduJSON returns, byte for byte, what parseUID returns in Baidu's Java
// uid-generator on a JVM in the epoch's zone.
func (p Parts) BaiduJSON() string {
	return fmt.Sprintf(`{"UID":"%d","timestamp":"%s","workerId":"%d","sequence":"%d"}`,
		p.ID, p.Time.Format(time.DateTime), p.Worker, p.Sequence)
}

// Decompose splits id into its parts. An ID that is negative, or has more bits
// than l, is an [ErrInvalidID].
func (l Layout) Decompose(id ID) (Parts, error) {
	s, err := l.scale()
	if err != nil {
		return Parts{}, err
	}
	if id < 0 {
		return Parts{}, invalidText(id.String(), whyNegative)
	}
	tick := s.tickOf(int64(id))
	if tick >= s.ticks {
		return Parts{}, invalidText(id.String(), fmt.Sprintf("it has more bits than layout %v; is it of another layout?", l))
	}
	return Parts{
		ID:       id,
		Time:     s.start(tick),
		Worker:   int64(id) >> s.seqBits & s.maxWorker,
		Sequence: int64(id) & s.maxSeq,
	}, nil
}

// Compose is the inverse of [Layout.Decompose]. It ignores p.ID, and takes the
// tick that holds p.Time. A part that does not fit is an [ErrInvalidID].
func (l Layout) Compose(p Parts) (ID, error) {
	s, err := l.scale()
	if err != nil {
		return 0, err
	}
	switch {
	case p.Time.Before(l.Epoch) || !p.Time.Before(s.end()):
		return 0, fmt.Errorf("%w: time %s is outside the layout; want from %s to before %s",
			ErrInvalidID, stamp(p.Time), stamp(l.Epoch), stamp(s.end()))
	case p.Worker < 0 || p.Worker > s.maxWorker:
		return 0, fmt.Errorf("%w: worker is %d; want 0 to %d", ErrInvalidID, p.Worker, s.maxWorker)
	case p.Sequence < 0 || p.Sequence > s.maxSeq:
		return 0, fmt.Errorf("%w: sequence is %d; want 0 to %d", ErrInvalidID, p.Sequence, s.maxSeq)
	}
	return ID(s.id(s.tickAt(p.Time.UnixMilli()), p.Worker, p.Sequence)), nil
}

// Bounds returns the lowest and highest ID of a time range, for SQL's BETWEEN.
// The ticks of both ends are included, and both must lie within the layout.
//
// An ID that was issued on borrowed time falls later than the moment of its use.
func (l Layout) Bounds(from, to time.Time) (lo, hi ID, err error) {
	if lo, err = l.Compose(Parts{Time: from}); err != nil {
		return 0, 0, err
	}
	if hi, err = l.Compose(Parts{Time: to}); err != nil {
		return 0, 0, err
	}
	if to.Before(from) {
		return 0, 0, fmt.Errorf("%w: the range ends at %s, before it starts at %s; swap the two",
			ErrInvalidID, stamp(to), stamp(from))
	}
	return lo, hi | (1<<(l.WorkerBits+l.SeqBits) - 1), nil
}
