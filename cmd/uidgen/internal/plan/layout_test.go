package plan

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
)

func lowestIDAt(t *testing.T, l uid.Layout, at time.Time) uid.ID {
	t.Helper()
	id, err := l.Compose(uid.Parts{Time: at})
	require.NoError(t, err)
	return id
}

func planAbove(id uid.ID) Needs {
	return Needs{Rate: 1000, Nodes: 10, Years: 30, Above: id}
}

func TestPlanAbove(t *testing.T) {
	java := lowestIDAt(t, uid.Baidu(), time.Date(2023, 11, 20, 0, 0, 0, 0, time.UTC))
	milliNow := lowestIDAt(t, uid.Milli(), planDay)
	for above, want := range map[uid.ID][]string{
		java:         {"--layout 43/9/11/1ms@1780-", " --after " + java.String() + "\n\n", "in 32.9 years"},
		4_000_000:    {"--layout milli --after 4000000\n"},
		milliNow - 1: {"--layout milli "},
		milliNow:     {"--layout twitter "},
	} {
		n := planAbove(above)
		text, err := n.Recommend(planDay)
		require.NoError(t, err)
		for _, want := range want {
			assert.Contains(t, text, want)
		}
	}
}

func TestPlanAboveReportsOnALayout(t *testing.T) {
	n := planAbove(lowestIDAt(t, uid.Standard(), planDay.Add(time.Hour)))
	for l, want := range map[uid.Layout]string{
		uid.Standard(): "from 2026-06-01T16:00:01Z on",
		uid.Mini():     "no tick after",
	} {
		text, err := n.Check(l, planDay)
		require.ErrorContains(t, err, "unset UIDGEN_LAYOUT")
		assert.Contains(t, text, want)
		assert.Regexp(t, "does not fit: .*not above", text)
	}
}

func TestPlanAboveSaysWhyNothingFits(t *testing.T) {
	for want, n := range map[string]Needs{
		"past the 53 bits": {Nodes: 1, Years: 1, Above: 1 << 53, JSSafe: true},
		"0% of the 63-bit IDs .* no layout can start": planAbove(math.MaxInt64),
		"1% .* 11.1 years at most, .* year 1;":        planAbove(math.MaxInt64 / 100 * 99),
		"50% .* 17.0 years at most, .* 22 seq":        {Rate: 4e6, Nodes: 1000, Order: time.Second, Years: 30, Above: 1 << 62},
		"among them, .* 30 sequence bits and 31 wo":   {Rate: 1e12, Nodes: 1e9, Years: 30, Above: 1},
	} {
		_, err := n.Recommend(planDay)
		assert.Regexp(t, "^no layout fits: .*"+want, err)
	}
}

// The checks here use the layout's own arithmetic, and none of the planner's.
func TestPlansLieAboveAndLast(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	upTo := func(most float64) float64 { return math.Ceil(math.Pow(most, rng.Float64())) }
	presets, own, refused := 0, 0, 0
	plans := testsize.Pick(150, 3000)
	for range plans {
		now := planDay.Add(time.Duration(rng.Int64N(int64(20 * 365 * 24 * time.Hour))))
		n := Needs{Rate: upTo(1e7), Nodes: upTo(1e4), Order: orders[rng.IntN(2)], Years: upTo(1e5) / 100, JSSafe: rng.IntN(4) == 0}
		largest := int64(math.MaxInt64) >> (63 - n.bits())
		if n.Above = uid.ID(1 + rng.Int64N(largest)>>rng.IntN(12)); rng.IntN(2) == 0 {
			n.Above = uid.ID(largest) - n.Above
		}
		if rng.IntN(3) == 0 {
			n.Shards = int(upTo(1e4))
		}
		if rng.IntN(3) == 0 {
			n.Since = new(now.AddDate(0, 0, -int(upTo(2e5))))
		}
		require.NoError(t, n.Validate(now))

		text, err := n.Recommend(now)
		if err != nil {
			require.Zero(t, searchLayouts(n, now), "%+v at %v: %v", n, now, err)
			refused++
			continue
		}
		words := strings.Fields(text)
		l, err := uid.ParseLayout(words[3])
		require.NoError(t, err)
		require.True(t, meets(n, l, now), "%+v at %v:\n%s", n, now, text)
		require.Equal(t, []string{"--after", n.Above.String()}, words[4:6])
		if strings.Contains(words[3], "@") {
			require.Zero(t, searchPresets(n, now), "%+v at %v:\n%s", n, now, text)
			own++
		} else {
			presets++
		}
	}
	assert.Greater(t, min(presets, own, refused), plans/15, "%d presets, %d others, %d refused", presets, own, refused)
}

// meets reports whether l gives what n asks for.
func meets(n Needs, l uid.Layout, now time.Time) bool {
	lowest, err := l.Compose(uid.Parts{Time: *cmp.Or(n.Since, &now)})
	if err != nil || l.Tick > n.Order || n.Above > 0 && lowest <= n.Above {
		return false
	}
	last, err := l.Compose(uid.Parts{
		Time:     time.Unix(now.Unix()+int64(n.Years*365.25*24*60*60)-1, 0),
		Worker:   int64(2*n.Nodes) - 1,
		Sequence: max(int64(math.Ceil(n.Rate*l.Tick.Seconds())), 2)*int64(max(n.Shards, 1)) - 1,
	})
	return err == nil && (!n.JSSafe || last < 1<<53)
}

func searchPresets(n Needs, now time.Time) uid.Layout {
	for _, l := range []uid.Layout{uid.Milli(), uid.Standard(), uid.Wide(), uid.Twitter(), uid.Mini(), uid.GenIDJS()} {
		passedOver := bitsOf(l) == jsSafeBits && n.Since != nil && !n.JSSafe
		if !passedOver && bitsOf(l) <= n.bits() && meets(n, l, now) {
			return l
		}
	}
	return uid.Layout{}
}

// searchLayouts tries every split of the bits in ticks of n.Order, each with its
// latest epoch at a midnight, and then the presets.
func searchLayouts(n Needs, now time.Time) uid.Layout {
	for rest := 2; rest < n.bits(); rest++ {
		epoch := time.Unix(cmp.Or(n.Since, &now).Unix()-int64(n.Above)/(1<<rest)/int64(time.Second/n.Order)-min(int64(n.Above), 1), 0).UTC().Truncate(24 * time.Hour)
		for seq := 1; seq < rest && epoch.Year() > 0; seq++ {
			l := uid.Layout{TimeBits: n.bits() - rest, WorkerBits: rest - seq, SeqBits: seq, Epoch: epoch, Tick: n.Order}
			if meets(n, l, now) {
				return l
			}
		}
	}
	return searchPresets(n, now)
}
