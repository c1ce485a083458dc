package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/text/human"
	"github.com/uidgen/uidgen/uid"
)

// row returns a line of a report. It is a comment, so that the whole output can be pasted into a shell.
func row(name, text string) string { return fmt.Sprintf("# %-11s %s\n", name, text) }

// report says how l meets the plan.
func (n Needs) report(l uid.Layout, now time.Time) string {
	var b strings.Builder
	add := func(name, text string) { b.WriteString(row(name, text)) }
	left := secondsLeft(l, now)

	add("Layout", fmt.Sprintf("%v, %d bits", l, bitsOf(l)))
	ends := "which has passed"
	if left > 0 {
		ends = "in " + human.Span(left)
	}
	add("Ends", fmt.Sprintf("%s, %s after its epoch, %s", l.End().Format(time.DateOnly), human.Span(secondsLeft(l, l.Epoch)), ends))
	if n.Since != nil {
		add("Since", n.reach(l))
	}
	add("Order", fmt.Sprintf("IDs of different nodes sort by time, to %v", l.Tick))
	add("Rate", fmt.Sprintf("%s IDs a second per node without borrowing, %s in all", human.Grouped(RateOf(l)), human.Grouped(RateOf(l)*n.Nodes)))
	if n.Shards > 1 {
		add("Shards", fmt.Sprintf("%s, of %s at most; NextInShard takes up to %[1]s IDs for each that it returns, which leaves %[3]s a second per node",
			human.Grouped(n.shards()), human.Grouped(float64(ShardsOf(l))), human.Grouped(n.rateLeft(l))))
	}
	if n.Rate > n.rateLeft(l) {
		add("Waiting", fmt.Sprintf("callers that want %s IDs a second have to wait", human.Grouped(n.Rate)))
	}
	add("Worker IDs", human.Grouped(workersOf(l))+", one for each process that runs at once")
	if n.Above > 0 {
		add("Above", n.whenAbove(l, now))
	}

	verdict := "fits"
	if faults := n.faults(l, now); len(faults) > 0 {
		verdict = "does not fit: " + strings.Join(faults, "; ")
	}
	add("Verdict", verdict)
	return b.String()
}

// reach says whether a backfill can serve the oldest row.
func (n Needs) reach(l uid.Layout) string {
	if n.Since.Before(l.Epoch) {
		return fmt.Sprintf("rows from before its epoch, %s, can get no ID of their time", stamp(l.Epoch))
	}
	return fmt.Sprintf("it reaches back to %s; each run of a backfill takes a worker ID that has never had a holder", stamp(*n.Since))
}

// whenAbove says from when on l's IDs are larger than the highest stored one.
func (n Needs) whenAbove(l uid.Layout, now time.Time) string {
	if isAbove(l, n.Above, n.first(now)) {
		from := "now"
		if n.Since != nil {
			from = stamp(*n.Since)
		}
		return fmt.Sprintf("IDs are larger than %v from %s on; if the old generator has run since you read that ID, plan again", n.Above, from)
	}
	if p, err := l.Decompose(n.Above); err == nil && p.Time.Add(l.Tick).Before(l.End()) {
		return fmt.Sprintf("IDs are larger than %v from %s on", n.Above, stamp(p.Time.Add(l.Tick)))
	}
	return fmt.Sprintf("the layout has no tick after that of %v", n.Above)
}
