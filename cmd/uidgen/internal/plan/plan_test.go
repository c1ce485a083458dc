package plan

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

var planDay = time.Date(2026, 6, 1, 15, 0, 0, 0, time.UTC)

func TestRecommend(t *testing.T) {
	for _, tt := range []struct {
		needs Needs
		want  []string
	}{
		{ // the worked example of Baidu's uid-generator
			Needs{Rate: 500, Nodes: 28, Starts: 12, Years: 68},
			[]string{"UIDGEN_LAYOUT=31/23/9/1s@2026-06-01T00:00:00Z\nUIDGEN_ASSIGNER=disposable\n", "68.0 years after", "14,336 in all", "run out in 68.4 years"},
		},
		{Needs{Rate: 1000, Nodes: 10, Starts: 1, Years: 30}, []string{"=standard\nUIDGEN_ASSIGNER=disposable"}},
		{Needs{Rate: 1000, Nodes: 80, Starts: 20, Years: 30}, []string{"=standard\nUIDGEN_ASSIGNER=leased", "run out in 655.3 days"}},
		{Needs{Rate: 6e6, Nodes: 50, Starts: 1, Years: 30}, []string{"=wide\nUIDGEN_ASSIGNER=leased\n\n", "PostgreSQL", "=kubernetes"}},
		{Needs{Rate: 1000, Nodes: 15, Years: 30, JSSafe: true}, []string{"=disposable", "MySQL; leases would need more"}},
		{Needs{Rate: 1000, Nodes: 4, Starts: 1, Years: 300, JSSafe: true}, []string{"=mini\nUIDGEN_ASSIGNER=leased"}},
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
		uid.Standard(): {"Ends        2059-01-10", "grows by 2.0 hours an hour", "reaches the end in 10.9 years", "does not fit: the rate"},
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
	for range 4000 {
		n := Needs{Rate: upTo(1e8), Nodes: upTo(1e4), Starts: upTo(100), Years: upTo(1000), JSSafe: rng.IntN(2) == 0}
		if rng.IntN(3) == 0 {
			n.Rate, n.Shards = upTo(1e5)/10, int(upTo(1e6))
		}
		if rng.IntN(3) == 0 {
			n.Since = new(planDay.AddDate(0, 0, -int(upTo(7e5))))
		}
		if name, _, err := n.choose(planDay); err == nil {
			l, err := uid.ParseLayout(name)
			require.NoError(t, err)
			require.Empty(t, n.faults(l, planDay), "%+v: %s", n, name)
			require.True(t, meets(n, l, planDay, n.fitsDisposable(l)), "%+v: %s", n, name)
			found++
		} else {
			require.ErrorContains(t, err, "no layout fits: even with leases")
		}
	}
	assert.Greater(t, found, 2000)
}
