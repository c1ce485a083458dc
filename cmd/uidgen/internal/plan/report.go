package plan

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/text/human"
	"github.com/uidgen/uidgen/uid"
)

// report says how l meets the plan, in comment lines, so that the whole output
// can serve as an environment file.
func (n Needs) report(l uid.Layout, now time.Time) string {
	var b strings.Builder
	row := func(name, text string) { fmt.Fprintf(&b, "# %-11s %s\n", name, text) }
	left := secondsLeft(l, now)

	row("Layout", fmt.Sprintf("%v, %d bits", l, bitsOf(l)))
	ends := "which has passed"
	if left > 0 {
		ends = "in " + human.Span(left)
	}
	row("Ends", fmt.Sprintf("%s, %s after its epoch, %s", l.End().Format(time.DateOnly), human.Span(secondsLeft(l, l.Epoch)), ends))
	if n.Since != nil {
		row("Since", n.reach(l))
	}
	row("Rate", fmt.Sprintf("%s IDs a second per node without borrowing, %s in all", human.Grouped(RateOf(l)), human.Grouped(RateOf(l)*n.Nodes)))
	if n.Shards > 1 {
		row("Shards", fmt.Sprintf("%s, of %s at most; NextInShard takes up to %[1]s IDs for each that it returns, which leaves %[3]s a second per node",
			human.Grouped(n.shards()), human.Grouped(float64(ShardsOf(l))), human.Grouped(n.rateLeft(l))))
	}

	lead := "does not grow"
	if pace := n.Rate / n.rateLeft(l); pace > 1 {
		lead = fmt.Sprintf("grows by %s an hour; a node that never restarts reaches the end in %s",
			human.Span((pace-1)*60*60), human.Span(max(left, 0)/pace))
	}
	row("Lead", fmt.Sprintf("at %s IDs a second it %s", human.Grouped(n.Rate), lead))

	lasts := "last as long as no node restarts"
	if perDay := n.Nodes * n.Starts; workersOf(l) < n.Nodes {
		lasts = "run out at once"
	} else if perDay > 0 {
		lasts = fmt.Sprintf("run out in %s at %s starts a day", human.Span((workersOf(l)-n.Nodes)/perDay*human.SecondsPerDay), human.Short(perDay))
	}
	if n.LeasesOnly { // it can also lease worker ID 0, which no counter gives
		row("Worker IDs", human.Grouped(workersOf(l)+1)+", one for each process that runs at once")
	} else {
		row("Worker IDs", fmt.Sprintf("%s; disposable ones %s", human.Grouped(workersOf(l)), lasts))
		row("Store", n.stores(l))
	}
	if n.Above > 0 {
		row("Above", n.whenAbove(l, now))
	}
	if n.Above > 0 && !n.LeasesOnly {
		row("Counter", n.counterLimit(l))
	}

	switch faults := n.faults(l, now); {
	case len(faults) > 0:
		row("Verdict", "does not fit: "+strings.Join(faults, "; "))
	case n.fitsDisposable(l):
		row("Verdict", "fits with disposable worker IDs; use leases if a crash loop could multiply the starts")
	default:
		row("Verdict", "fits with leases")
	}
	return b.String()
}

// reach says whether a backfill can serve the oldest row.
func (n Needs) reach(l uid.Layout) string {
	if n.Since.Before(l.Epoch) {
		return fmt.Sprintf("rows from before its epoch, %s, can get no ID of their time", stamp(l.Epoch))
	}
	return fmt.Sprintf("it reaches back to %s; each run of a backfill takes a worker ID that has never had a holder", stamp(*n.Since))
}

// stores says where the worker IDs can come from.
func (n Needs) stores(l uid.Layout) string {
	const leases = "MySQL or PostgreSQL (UIDGEN_ASSIGNER=leased), or Kubernetes (UIDGEN_ASSIGNER=kubernetes)"
	switch {
	case !n.fitsDisposable(l):
		return leases
	case workersOf(l) < n.leasedIDs():
		return "MySQL; leases would need more worker IDs for a rollout"
	}
	return "MySQL for disposable worker IDs; for leases, " + leases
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

// counterLimit says how far the counter of an existing WORKER_NODE may have come,
// if it is to leave the plan its worker IDs.
func (n Needs) counterLimit(l uid.Layout) string {
	var limits []string
	if room := workersOf(l) - math.Ceil(n.disposableIDs()); room >= 0 {
		limits = append(limits, human.Grouped(room)+" for disposable worker IDs")
	}
	if room := workersOf(l) - math.Ceil(n.leasedIDs()); room >= 0 {
		limits = append(limits, human.Grouped(room)+" for leases")
	}
	if len(limits) == 0 {
		return "even a new WORKER_NODE would leave too few worker IDs"
	}
	return fmt.Sprintf("to keep WORKER_NODE, its MAX(ID) must now be at most %s; it may never pass %s",
		strings.Join(limits, ", or "), human.Grouped(workersOf(l)))
}
