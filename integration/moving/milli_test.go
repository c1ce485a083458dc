package moving

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
)

func TestARollingDeployToMilli(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]string{
		"wide":       "uidgen init --layout wide",
		"standard":   "uidgen init --layout standard",
		"disposable": "",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.run(setUp)
			old := s.shell()
			if setUp == "" {
				require.NoError(t, schema.Apply(t.Context(), s.db.DB))
				old.Env = append(old.Env, "UIDGEN_DISPOSABLE=true")
			}
			s.next(old, 100_000)
			s.highest()
			s.follow("MILLI_LEASE")

			began := time.Now().Truncate(time.Millisecond)
			first := s.next(s.shell(), 100_000)[0]
			assert.WithinRange(t, decompose(t, uid.Milli(), first).Time, began, time.Now())
			assert.Less(t, s.next(old, 100_000)[100_000-1], first, "an old process can still start")
			s.ids.Check(t)
		})
	}
}

// Read as Milli, the IDs that old processes issue during the deploy lie just above the first floor.
func TestABackfillAfterTheMoveToMilli(t *testing.T) {
	t.Parallel()
	withAndWithout(t, func(t *testing.T, s *site, recipe bool) {
		require.NoError(t, schema.Apply(t.Context(), s.db.DB))
		s.draw(s.startAt(s.disposable(), uid.Standard(), time.Now().Add(-time.Minute)), 1)
		s.highest()
		s.follow("MILLI_LEASE")
		late := s.draw(s.startAt(s.disposable(), uid.Standard(), time.Now()), 2000)[0]
		if s.highest(); recipe {
			s.run("uidgen init --layout milli --after $HIGHEST_ID")
		}
		requireFloorIf(t, recipe, s.backfillOver(late))
	})
}

func TestMilliRefusesToStartBelowBorrowedTime(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ahead, err := uid.Standard().Compose(uid.Parts{Time: time.Now().AddDate(1, 1, 0)})
	require.NoError(t, err)
	s.vars["HIGHEST_ID"] = ahead.String()
	clitest.Refuses(t, clitest.Finish(t, s.shell().Script(snippet(t, "MILLI_LEASE"))), "uidgen plan --above")
}
