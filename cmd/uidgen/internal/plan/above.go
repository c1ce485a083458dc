package plan

// Layouts whose IDs lie above those of an earlier generator.

import (
	"fmt"
	"math"
	"time"

	"github.com/uidgen/uidgen/internal/text/human"
	"github.com/uidgen/uidgen/uid"
)

// usualSeqBits is the sequence of Standard and of Baidu's uid-generator. Layouts that
// share it and one WORKER_NODE cannot collide while the counter fits them both.
const usualSeqBits = 13

// isAbove reports whether every ID of now's tick, and so of every later one, is
// larger than id.
func isAbove(l uid.Layout, id uid.ID, now time.Time) bool {
	p, err := l.Decompose(id)
	return err == nil && !now.Before(p.Time.Add(l.Tick))
}

// layoutAbove returns the layout with the fewest time bits that fits. Each bit that
// time takes from the other fields halves the pace at which IDs grow. That doubles
// how long the numbers above n.Above last, and how far back the epoch must lie.
func (n Needs) layoutAbove(now time.Time) (uid.Layout, error) {
	if n.JSSafe && n.Above >= 1<<jsSafeBits {
		return uid.Layout{}, fmt.Errorf("no layout fits: %v is already past the %d bits of a JavaScript number; drop --js-safe and send IDs as strings",
			n.Above, jsSafeBits)
	}
	seqBits, workerBits := n.seqBits(), bitsFor(min(n.disposableIDs(), n.leasedIDs())+1)
	flags := "--rate and --nodes"
	if n.Shards > 1 {
		flags = "--rate, --shards and --nodes"
	}
	why := fmt.Sprintf("%s need %d sequence bits and %d worker bits", flags, seqBits, workerBits)
	longest := 0.0
	for timeBits := 1; timeBits+workerBits+seqBits <= n.bits(); timeBits++ {
		l := n.withTimeBits(timeBits, now)
		if l.Validate() != nil {
			why = "more time bits would put the epoch before the year 1"
			break
		}
		if longest = secondsLeft(l, now); longest >= n.seconds() {
			return l, nil
		}
	}

	left := fmt.Sprintf("%.3g%% of the %d-bit IDs are above %v", math.Ldexp(100*float64(math.MaxInt64>>(idBits-n.bits())-n.Above), -n.bits()), n.bits(), n.Above)
	const fallback = `let new IDs sort below the old ones, as "Moving in" in the manual shows for Java`
	if longest <= 0 {
		return uid.Layout{}, fmt.Errorf("no layout fits: %s, and no layout can start among them, since %s; plan for less, or %s", left, why, fallback)
	}
	return uid.Layout{}, fmt.Errorf("no layout fits: %s, and they last %s at most, since %s; %s, or %s",
		left, human.Span(longest), why, n.wayOut(), fallback)
}

// withTimeBits divides the other bits, and sets the epoch to the last midnight that puts
// every new ID above n.Above, a backfill's too: a lower one could equal a stored ID.
func (n Needs) withTimeBits(timeBits int, now time.Time) uid.Layout {
	rest, seqBits := n.bits()-timeBits, n.seqBits()
	workerBits := bitsFor(n.disposableIDs() + 1)
	if workerBits+seqBits > rest {
		workerBits = bitsFor(n.leasedIDs() + 1)
	}
	seqBits = max(seqBits, min(usualSeqBits, rest-workerBits))
	latest := time.Unix(n.first(now).Unix()-int64(n.Above)>>rest-1, 0)
	return uid.Layout{
		TimeBits: timeBits, WorkerBits: rest - seqBits, SeqBits: seqBits,
		Epoch: midnight(latest), Tick: time.Second,
	}
}
