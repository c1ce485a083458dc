package plan

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

var planDay = time.Date(2026, 6, 1, 15, 0, 0, 0, time.UTC)

var orders = []time.Duration{time.Millisecond, time.Second}

func TestRecommend(t *testing.T) {
	for _, tt := range []struct {
		needs Needs
		want  []string
	}{
		{Needs{Rate: 1000, Nodes: 10, Years: 30}, []string{"uidgen init --layout milli\n\n", "by time, to 1ms", "81,920,000 in all"}},
		{Needs{Rate: 8_192_000, Nodes: 512, Years: 30, Order: time.Minute}, []string{"--layout milli\n"}},
		{Needs{Rate: 8_192_001, Nodes: 10, Years: 30}, []string{"--layout 40/9/14/1ms@2026-06-01T00:00:00Z\n", "the preset wide, if order to the second"}},
		{Needs{Rate: 8_192_001, Nodes: 10, Years: 30, Order: time.Second}, []string{"--layout wide\n"}},
		{Needs{Rate: 1000, Nodes: 513, Years: 30}, []string{"--layout 40/11/12/1ms@", "the preset standard"}},
		{Needs{Rate: 500, Nodes: 28, Years: 68}, []string{"--layout 41/10/12/1ms@", "69.7 years after"}},
		{Needs{Rate: 1000, Nodes: 8, Years: 30, JSSafe: true}, []string{"--layout genidjs\n"}},
		{Needs{Rate: 1000, Nodes: 4, Years: 300, JSSafe: true, Order: time.Second}, []string{"--layout mini\n"}},
	} {
		text, err := tt.needs.Recommend(planDay)
		require.NoError(t, err)
		for _, want := range tt.want {
			assert.Contains(t, text, want)
		}
	}
}

func TestCheck(t *testing.T) {
	for l, wants := range map[uid.Layout][]string{
		uid.Standard(): {"Ends        2059-01-10", "24,576 IDs a second have to wait", "does not fit: the rate"},
		uid.Baidu():    {"2024-11-20", "which has passed"},
	} {
		text, err := Needs{Rate: 3 * 8192, Nodes: 1, Years: 1}.Check(l, planDay)
		require.NoError(t, err)
		for _, want := range wants {
			assert.Contains(t, text, want)
		}
	}
}

func TestPlanRefuses(t *testing.T) {
	for cause, needs := range map[string]Needs{
		"drop --js-safe": {Rate: 1e6, Nodes: 100, Years: 30, JSSafe: true},
		"--rate is NaN":  {Rate: math.NaN(), Nodes: 1, Years: 1},
		"--order is 1µs": {Nodes: 1, Years: 1, Order: time.Microsecond},
		"--nodes is 0":   {Years: 1},
	} {
		err := needs.Validate(planDay)
		if err == nil {
			_, err = needs.Recommend(planDay)
		}
		assert.ErrorContains(t, err, cause)
	}
}

func TestRecommendationsFit(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	upTo := func(most float64) float64 { return math.Ceil(math.Pow(most, rng.Float64())) }
	found := 0
	for range 600 {
		n := Needs{Rate: upTo(1e8), Nodes: upTo(1e4), Order: orders[rng.IntN(2)], Years: upTo(1000), JSSafe: rng.IntN(2) == 0}
		if rng.IntN(3) == 0 {
			n.Rate, n.Shards = upTo(1e5)/10, int(upTo(1e6))
		}
		if rng.IntN(3) == 0 {
			n.Since = new(planDay.AddDate(0, 0, -int(upTo(7e5))))
		}
		if text, err := n.Recommend(planDay); err == nil {
			l, err := uid.ParseLayout(strings.Fields(text)[3])
			require.NoError(t, err)
			require.Contains(t, text, "Verdict     fits", "%+v", n)
			require.True(t, meets(n, l, planDay), "%+v: %s", n, text)
			found++
		} else {
			require.ErrorContains(t, err, "no layout fits")
			require.Zero(t, searchLayouts(n, planDay), "%+v: %v", n, err)
		}
	}
	assert.Greater(t, found, 250)
}
