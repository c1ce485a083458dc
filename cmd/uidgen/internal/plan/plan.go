// Package plan chooses a layout for a fleet, and reports how well a layout suits one.
// It serves "uidgen plan", so its messages name that command's flags.
package plan

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/uidgen/uidgen/internal/sharding"
	"github.com/uidgen/uidgen/internal/text/human"
	"github.com/uidgen/uidgen/uid"
)

const (
	idBits     = 63
	jsSafeBits = 53
)

// Needs are what a fleet asks of a layout.
type Needs struct {
	Rate   float64 // IDs a second on one node, sustained
	Nodes  float64 // nodes that run at once
	Starts float64 // starts of each node in a day
	Years  float64 // how long the IDs must last from now
	JSSafe bool    // whether IDs must fit a JavaScript number
	Shards int     // the count that each call of NextInShard names; 0 or 1 for plain IDs

	LeasesOnly bool // the store has no disposable worker IDs

	Above uid.ID     // the ID that new ones must be larger than, or 0
	Since *time.Time // the time of the oldest row that a backfill serves, or nil
}

// Validate refuses needs that are out of range.
func (n Needs) Validate(now time.Time) error {
	// The year 1 holds the zero time, which is no epoch.
	if since := n.first(now); since.After(now) || since.UTC().Year() < 2 {
		return fmt.Errorf("--since is %s; want the time of your oldest row, from the year 2 up to now", since.Format(time.RFC3339))
	}
	for _, f := range []struct {
		flag               string
		value, least, most float64
	}{{"rate", n.Rate, 0, 1e12}, {"nodes", n.Nodes, 1, 1e9}, {"starts", n.Starts, 0, 1e6}, {"years", n.Years, 0.01, 1000}} {
		if !(f.value >= f.least && f.value <= f.most) { // also refuses NaN
			return fmt.Errorf("--%s is %v; want %v to %s", f.flag, f.value, f.least, human.Grouped(f.most))
		}
	}
	return nil
}

// Check returns a report on l. A layout that does not fit is an error only with Above
// or Since, and the report then comes beside the error.
func (n Needs) Check(l uid.Layout, now time.Time) (report string, err error) {
	if (n.Above > 0 || n.Since != nil) && len(n.faults(l, now)) > 0 {
		err = errors.New("this layout does not fit; for a recommendation, drop --layout and unset UIDGEN_LAYOUT")
	}
	return n.report(l, now), err
}

// Recommend returns the settings that fit and a report on them, as an environment file.
func (n Needs) Recommend(now time.Time) (string, error) {
	name, l, err := n.choose(now)
	if err != nil {
		return "", err
	}
	settings, setUp := "UIDGEN_LAYOUT="+name+"\n", "uidgen init --layout "+name
	switch {
	case n.LeasesOnly: // the store that is named decides
	case n.fitsDisposable(l):
		settings += "UIDGEN_ASSIGNER=disposable\n"
	default:
		settings += "UIDGEN_ASSIGNER=leased\n"
	}
	if n.Above > 0 {
		settings += fmt.Sprintf("UIDGEN_AFTER=%v\n", n.Above)
		setUp += fmt.Sprintf(" --after %v", n.Above)
	}
	report := n.report(l, now)
	if workersOf(l) >= n.leasedIDs() {
		report += "#\n# For uidgen.Open or --store, ignore the variables above, and set the store up once:\n#   " + setUp + "\n"
	}
	return settings + "\n" + report, nil
}

// choose returns a layout that fits, and the name to paste.
func (n Needs) choose(now time.Time) (string, uid.Layout, error) {
	presets := []string{"standard", "wide"}
	// These two reach far back, but each run of a backfill needs one of their 15 worker IDs unused.
	if n.Since == nil || n.JSSafe {
		presets = append(presets, "mini", "genidjs")
	}
	if n.Above > 0 {
		presets = append(presets, "twitter") // its IDs are the highest of the presets that still last
	}
	for _, name := range presets {
		l, err := uid.ParseLayout(name)
		if err != nil {
			return "", l, err
		}
		if len(n.faults(l, now)) == 0 {
			return name, l, nil
		}
	}
	if n.Above > 0 {
		l, err := n.layoutAbove(now)
		return l.String(), l, err
	}

	l := uid.Layout{Epoch: midnight(n.first(now)), Tick: time.Second, SeqBits: n.seqBits()}
	l.TimeBits = bitsFor(float64(now.Unix()-l.Epoch.Unix()) + n.seconds())
	for _, workers := range []float64{n.disposableIDs(), n.leasedIDs()} {
		l.WorkerBits = bitsFor(workers + 1) // the counter starts at 1
		if spare := n.bits() - bitsOf(l); spare >= 0 {
			l.WorkerBits += spare / 2
			l.SeqBits += spare - spare/2
			return l.String(), l, l.Validate()
		}
	}
	return "", l, fmt.Errorf("no layout fits: even with leases this needs %d/%d/%d = %d bits, of %d; %s",
		l.TimeBits, l.WorkerBits, l.SeqBits, bitsOf(l), n.bits(), n.wayOut())
}

func (n Needs) wayOut() string {
	way := "lower --rate, --nodes or --years"
	if n.Shards > 1 {
		way = "lower --rate, --shards, --nodes or --years"
	}
	if n.Since != nil {
		way += ", or give a later --since"
	}
	if n.JSSafe {
		way += ", or drop --js-safe and send IDs as strings"
	}
	return way
}

// faults says where l falls short of the plan, even with leases.
func (n Needs) faults(l uid.Layout, now time.Time) (faults []string) {
	if secondsLeft(l, now) < n.seconds() {
		faults = append(faults, fmt.Sprintf("it does not last %v years", n.Years))
	}
	if n.Since != nil && n.Since.Before(l.Epoch) {
		faults = append(faults, "it does not reach back to "+stamp(*n.Since))
	}
	if n.shards() > float64(ShardsOf(l)) {
		faults = append(faults, "its ticks have too few IDs for the shards")
	} else if n.rateLeft(l) < n.Rate {
		faults = append(faults, "the rate needs borrowed time")
	}
	if workersOf(l) < n.leasedIDs() && !n.fitsDisposable(l) {
		faults = append(faults, "it has too few worker IDs for a rollout")
	}
	if bitsOf(l) > n.bits() {
		faults = append(faults, "JavaScript would round its IDs")
	}
	if n.Above > 0 && !isAbove(l, n.Above, now) {
		faults = append(faults, fmt.Sprintf("its IDs are not above %v now", n.Above))
	} else if n.Above > 0 && !isAbove(l, n.Above, n.first(now)) {
		faults = append(faults, fmt.Sprintf("a backfill could repeat a stored ID, since its IDs are not above %v at %s", n.Above, stamp(*n.Since)))
	}
	return faults
}

// first returns the earliest time that an ID may be asked for.
func (n Needs) first(now time.Time) time.Time {
	if n.Since != nil {
		return *n.Since
	}
	return now
}

func (n Needs) shards() float64 { return float64(max(n.Shards, 1)) }

// rateLeft is the rate that l is sure to give without borrowing time. NextInShard takes
// up to as many IDs as there are shards, so a tick's last few may serve no call.
func (n Needs) rateLeft(l uid.Layout) float64 {
	return math.Floor(math.Ldexp(1, l.SeqBits)/n.shards()) / l.Tick.Seconds()
}

// seqBits is the least that a tick of one second needs. It must serve two calls at
// least, since NextInShard allows half of a tick's IDs as shards.
func (n Needs) seqBits() int { return bitsFor(max(math.Ceil(n.Rate), 2) * n.shards()) }

func (n Needs) seconds() float64       { return n.Years * human.DaysPerYear * human.SecondsPerDay }
func (n Needs) disposableIDs() float64 { return n.Nodes * (1 + n.Starts*n.Years*human.DaysPerYear) }
func (n Needs) leasedIDs() float64     { return 2 * n.Nodes }

func (n Needs) fitsDisposable(l uid.Layout) bool {
	return !n.LeasesOnly && n.disposableIDs() <= workersOf(l)
}

func (n Needs) bits() int {
	if n.JSSafe {
		return jsSafeBits
	}
	return idBits
}

// RateOf returns how many IDs a second one worker issues without borrowing time.
func RateOf(l uid.Layout) float64 { return math.Ldexp(1, l.SeqBits) / l.Tick.Seconds() }

// ShardsOf returns the most shards that NextInShard allows under l.
func ShardsOf(l uid.Layout) int64 { return sharding.Most(1 << l.SeqBits) }

func midnight(t time.Time) time.Time { return t.UTC().Truncate(24 * time.Hour) }
func stamp(t time.Time) string       { return t.Format(time.RFC3339Nano) }

func bitsFor(values float64) int { return int(math.Ceil(math.Log2(max(values, 2)))) }

func bitsOf(l uid.Layout) int        { return l.TimeBits + l.WorkerBits + l.SeqBits }
func workersOf(l uid.Layout) float64 { return math.Ldexp(1, l.WorkerBits) - 1 }

// secondsLeft avoids time.Duration, which a layout can outlast.
func secondsLeft(l uid.Layout, from time.Time) float64 { return float64(l.End().Unix() - from.Unix()) }
