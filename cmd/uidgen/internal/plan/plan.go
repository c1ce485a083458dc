// Package plan chooses a layout for a fleet, and reports how well a layout suits one.
// It serves "uidgen plan", so its messages name that command's flags.
package plan

import (
	"cmp"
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
	Years  float64 // how long the IDs must last from now
	JSSafe bool    // whether IDs must fit a JavaScript number
	Shards int     // the count that each call of NextInShard names; 0 or 1 for plain IDs

	// Order is the longest tick that will do, since different nodes' IDs of one tick are in no order.
	// If it is zero, a recommendation has ticks of a millisecond, and a check accepts any.
	Order time.Duration

	Above uid.ID     // the ID that new ones must be larger than, or 0
	Since *time.Time // the time of the oldest row that a backfill serves, or nil
}

// Validate refuses needs that are out of range.
func (n Needs) Validate(now time.Time) error {
	// The year 1 holds the zero time, which is no epoch.
	if since := n.first(now); since.After(now) || since.UTC().Year() < 2 {
		return fmt.Errorf("--since is %s; want the time of your oldest row, from the year 2 up to now", since.Format(time.RFC3339))
	}
	if n.Order != 0 && n.Order < time.Millisecond {
		return fmt.Errorf("--order is %v; want 1ms or more, since no layout has a shorter tick", n.Order)
	}
	for _, f := range []struct {
		flag               string
		value, least, most float64
	}{{"rate", n.Rate, 0, 1e12}, {"nodes", n.Nodes, 1, 1e9}, {"years", n.Years, 0.01, 1000}} {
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

// Recommend returns the command that sets a store up with a layout that fits, and a report on it.
func (n Needs) Recommend(now time.Time) (string, error) {
	n.Order = cmp.Or(n.Order, time.Millisecond)
	coarse := n
	coarse.Order = max(n.Order, time.Second)

	var offer string
	name, l := n.preset(now)
	if name == "" {
		var err error
		if l, err = n.ownLayout(now); err != nil {
			return "", err
		}
		name = l.String()
		if other, _ := coarse.preset(now); other != "" {
			offer = row("Or", fmt.Sprintf("the preset %s, if order to the second is enough: plan with --order 1s", other))
		}
	}
	command := "uidgen init --layout " + name
	if n.Above > 0 {
		command += " --after " + n.Above.String()
	}
	return command + "\n\n" + n.report(l, now) + offer, nil
}

// preset returns the first preset that fits, or no name.
func (n Needs) preset(now time.Time) (string, uid.Layout) {
	names := []string{"milli", "wide", "standard"}
	// These two reach far back, but each run of a backfill needs one of their 16 worker IDs unused.
	if n.Since == nil || n.JSSafe {
		names = append(names, "mini", "genidjs")
	}
	if n.Above > 0 {
		names = append(names, "twitter") // its IDs are the highest of the presets that still last
	}
	for _, name := range names {
		if l, err := uid.ParseLayout(name); err == nil && len(n.faults(l, now)) == 0 {
			return name, l
		}
	}
	return "", uid.Layout{}
}

func (n Needs) wayOut() string {
	way := "lower --rate, --nodes or --years"
	if n.Shards > 1 {
		way = "lower --rate, --shards, --nodes or --years"
	}
	if n.Since != nil {
		way += ", or give a later --since"
	}
	if n.tick() < time.Second {
		way += ", or give --order 1s"
	}
	if n.JSSafe {
		way += ", or drop --js-safe and send IDs as strings"
	}
	return way
}

// faults says where l falls short of the plan.
func (n Needs) faults(l uid.Layout, now time.Time) (faults []string) {
	if secondsLeft(l, now) < n.seconds() {
		faults = append(faults, fmt.Sprintf("it does not last %v years", n.Years))
	}
	if n.Order > 0 && l.Tick > n.Order {
		faults = append(faults, fmt.Sprintf("its order is not as fine as %v", n.Order))
	}
	if n.Since != nil && n.Since.Before(l.Epoch) {
		faults = append(faults, "it does not reach back to "+stamp(*n.Since))
	}
	if n.shards() > float64(ShardsOf(l)) {
		faults = append(faults, "its ticks have too few IDs for the shards")
	} else if n.rateLeft(l) < n.Rate {
		faults = append(faults, "the rate needs borrowed time")
	}
	if workersOf(l) < n.workers() {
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

// tick is that of a layout of the planner's own.
func (n Needs) tick() time.Duration {
	if n.Order < time.Second {
		return time.Millisecond
	}
	return time.Second
}

// seqBits is the least that such a tick needs. It must serve two calls at least, since
// NextInShard allows half of a tick's IDs as shards.
func (n Needs) seqBits() int {
	return bitsFor(max(math.Ceil(n.Rate/float64(time.Second/n.tick())), 2) * n.shards())
}

func (n Needs) seconds() float64 { return n.Years * human.DaysPerYear * human.SecondsPerDay }

// workers is twice the nodes, since old and new ones overlap in a rollout.
func (n Needs) workers() float64 { return 2 * n.Nodes }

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
func workersOf(l uid.Layout) float64 { return math.Ldexp(1, l.WorkerBits) }

// secondsLeft avoids time.Duration, which a layout can outlast.
func secondsLeft(l uid.Layout, from time.Time) float64 { return float64(l.End().Unix() - from.Unix()) }
