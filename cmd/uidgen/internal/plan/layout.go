package plan

// Layouts of the planner's own, for needs that no preset meets.

import (
	"fmt"
	"math"
	"time"

	"github.com/uidgen/uidgen/internal/text/human"
	"github.com/uidgen/uidgen/uid"
)

// usualSeqBits is the sequence of Milli and Standard. A layout gets that much if it has bits to spare.
const usualSeqBits = 13

// isAbove reports whether every ID of now's tick, and so of every later one, is
// larger than id.
func isAbove(l uid.Layout, id uid.ID, now time.Time) bool {
	p, err := l.Decompose(id)
	return err == nil && !now.Before(p.Time.Add(l.Tick))
}

// ownLayout returns the layout with the fewest time bits that fits. Each bit that
// time takes from the other fields halves the pace at which IDs grow. That doubles
// how long the numbers above n.Above last, and how far back the epoch must lie.
func (n Needs) ownLayout(now time.Time) (uid.Layout, error) {
	if n.JSSafe && n.Above >= 1<<jsSafeBits {
		return uid.Layout{}, fmt.Errorf("no layout fits: %v is already past the %d bits of a JavaScript number; drop --js-safe and send IDs as strings",
			n.Above, jsSafeBits)
	}
	seqBits, workerBits := n.seqBits(), bitsFor(n.workers())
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

	if n.Above == 0 {
		return uid.Layout{}, fmt.Errorf("no layout fits: %s, which leaves too few of the %d bits for the time; %s", why, n.bits(), n.wayOut())
	}
	left := fmt.Sprintf("%.3g%% of the %d-bit IDs are above %v", math.Ldexp(100*float64(math.MaxInt64>>(idBits-n.bits())-n.Above), -n.bits()), n.bits(), n.Above)
	if longest <= 0 {
		return uid.Layout{}, fmt.Errorf("no layout fits: %s, and no layout can start among them, since %s; "+
			`plan for less, or let new IDs sort below the old ones, as "Moving in" in the manual shows for Java`, left, why)
	}
	return uid.Layout{}, fmt.Errorf("no layout fits: %s, and they last %s at most, since %s; %s", left, human.Span(longest), why, n.wayOut())
}

// withTimeBits divides the other bits, and sets the epoch to the last midnight that puts
// every new ID above n.Above, a backfill's too: a lower one could equal a stored ID.
func (n Needs) withTimeBits(timeBits int, now time.Time) uid.Layout {
	rest, epoch := n.bits()-timeBits, n.first(now)
	if n.Above > 0 {
		epoch = time.Unix(epoch.Unix()-int64(n.Above)>>rest/int64(time.Second/n.tick())-1, 0)
	}
	// Milli has three more bits of sequence than of worker ID. Keep that balance where the needs allow.
	seqBits := max(n.seqBits(), min(usualSeqBits, (rest+3)/2, rest-bitsFor(n.workers())))
	return uid.Layout{TimeBits: timeBits, WorkerBits: rest - seqBits, SeqBits: seqBits, Epoch: midnight(epoch), Tick: n.tick()}
}
