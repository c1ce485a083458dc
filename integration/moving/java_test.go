package moving

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
)

var november2023 = time.Date(2023, 11, 20, 0, 0, 0, 0, time.UTC)

// javaFleet creates WORKER_NODE alone, as the original does. It starts stand-ins for
// the cached Java generator, which also reads the clock only once and counts on.
func (s *site) javaFleet(n int, started time.Time) (fleet []uid.Generator) {
	require.NoError(s.t, schema.Apply(s.t.Context(), s.db.DB))
	s.db.Run("DROP TABLE WORKER_NODE_LEASE")
	for range n {
		fleet = append(fleet, s.startAt(s.disposable(), uid.Baidu(), started))
	}
	return fleet
}

func TestJavaStartsAbove(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, java := range s.javaFleet(3, november2023) {
		s.draw(java, 100_000)
	}
	highest := s.highest()
	s.store = mysqltest.Any(t).NewDB(t).URL()
	clitest.Refuses(t, clitest.Finish(t, s.shell().Script(snippet(t, "init --after"))), "uidgen plan --above")
	s.followPlan("--rate")
	l := s.layout()
	assert.True(t, l.End().After(time.Now().AddDate(30, 0, 0)), l.End())

	began := time.Now().Truncate(l.Tick)
	first := s.next(s.shell(), 20_000)[0]
	assert.Greater(t, first, highest)
	assert.WithinRange(t, decompose(t, l, first).Time, began, time.Now())
	s.ids.Check(t)
}

// whenJavaMadeTodaysNumbers is the time at which Baidu's IDs were what Standard's are now.
func whenJavaMadeTodaysNumbers(t *testing.T) time.Time {
	id, err := uid.Standard().Compose(uid.Parts{Time: time.Now()})
	require.NoError(t, err)
	return decompose(t, uid.Baidu(), id).Time
}

// fiveMinutes is how many IDs a Baidu worker needs to span that much of Standard's time.
const fiveMinutes = 5 * 60 / 4 * 8192

func TestTheFallback(t *testing.T) {
	t.Parallel()
	withAndWithout(t, func(t *testing.T, s *site, recipe bool) {
		then := whenJavaMadeTodaysNumbers(t)
		var old []uid.ID
		for _, java := range s.javaFleet(2, then) {
			old = append(old, s.draw(java, fiveMinutes)[0])
		}
		require.EqualValues(t, 2, s.db.Int(snippet(t, "MAX(ID) FROM WORKER_NODE;")))
		s.store = mysqltest.Any(t).NewDB(t).URL()
		if recipe {
			s.follow("--first-id 1000000")
		} else {
			s.run("uidgen init --layout standard --first-id 1 --id-count 2")
		}
		fresh := s.next(s.shell(), 100_000)[0]
		old = append(old, s.draw(s.startAt(s.disposable(), uid.Baidu(), then), fiveMinutes)[0]) // Java runs on

		assert.Equal(t, recipe, decompose(t, s.layout(), fresh).Worker >= 1_000_000)
		for _, id := range old {
			assert.Less(t, decompose(t, s.layout(), id).Worker, int64(1_000_000))
		}
	})
}

func TestConsoleExample(t *testing.T) {
	t.Parallel()
	command, want, _ := strings.Cut(snippet(t, "$ uidgen parse"), "\n")
	assert.Equal(t, want+"\n", clitest.New(t).OK(strings.TrimPrefix(command, "$ uidgen")))
}

func TestEpochInTheZoneOfTheJVM(t *testing.T) {
	t.Parallel()
	london, err := time.LoadLocation("Europe/London")
	require.NoError(t, err)
	l := uid.Baidu()
	l.Epoch = l.Epoch.In(london)
	assert.True(t, l.Equal(uid.Baidu()))
	for id, want := range map[uid.ID]string{0: "2016-05-19 17:00:00", 1<<63 - 1: "2024-11-20 13:24:15"} {
		assert.Contains(t, decompose(t, l, id).BaiduJSON(), fmt.Sprintf("%q", want))
	}
}
