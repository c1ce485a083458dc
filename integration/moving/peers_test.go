package moving

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/sony/sonyflake/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/uid"
)

// beside calls each peer about once a millisecond while f runs, and records their IDs.
func (s *site) beside(f func(), peers ...func() uid.ID) {
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	issued := make([][]uid.ID, len(peers))
	var wg sync.WaitGroup
	for i, next := range peers {
		wg.Go(func() {
			for issued[i] = []uid.ID{next()}; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				issued[i] = append(issued[i], next())
			}
		})
	}
	f()
	stop()
	wg.Wait()
	for _, ids := range issued {
		s.record(ids)
	}
}

// snowflakeNode starts a node whose clock is that far ahead.
func snowflakeNode(t *testing.T, number int64, ahead time.Duration) func() uid.ID {
	defer func(epoch int64) { snowflake.Epoch = epoch }(snowflake.Epoch)
	snowflake.Epoch -= ahead.Milliseconds()
	node, err := snowflake.NewNode(number)
	require.NoError(t, err)
	return func() uid.ID { return uid.ID(node.Generate()) }
}

func TestSnowflakeSideBySide(t *testing.T) {
	withAndWithout(t, func(t *testing.T, s *site, recipe bool) {
		if recipe {
			s.follow("--first-id 512")
		} else {
			s.run("uidgen init --layout twitter --id-count 2")
		}
		shell, node := s.shell(), snowflakeNode(t, 1, 0)
		old := s.record([]uid.ID{node()})[0]
		p, theirs := decompose(t, uid.Twitter(), old), snowflake.ID(old)
		//nolint:staticcheck // the library has no other way to read an ID
		assert.Equal(t, []int64{theirs.Time(), theirs.Node()}, []int64{p.Time.UnixMilli(), p.Worker})

		s.beside(func() {
			for range 2 {
				assert.Greater(t, s.next(shell, 1_000_000)[0], old)
			}
		}, node, snowflakeNode(t, 0, 0), snowflakeNode(t, 2, 0), snowflakeNode(t, 511, 0))
	})
}

func TestSnowflakeNumbersAreReusedAfterAStop(t *testing.T) {
	s := newSite(t)
	s.follow("--first-id 512")
	s.record([]uid.ID{snowflakeNode(t, 0, 50*time.Second)()})
	highest := s.highest()
	assert.Less(t, s.next(s.shell(), 1)[0], highest, "without After")
	clitest.Refuses(t, s.shell().Run("init --first-id 0 --id-count 1024"), "--after")
	s.follow("--id-count 1024")
	s.narrowTo(0)
	assert.Greater(t, s.next(s.shell(), 10_000)[0], highest)
	s.ids.Check(t)
}

func TestABackfillAfterSnowflake(t *testing.T) {
	withAndWithout(t, func(t *testing.T, s *site, recipe bool) {
		// A backfill begins in the first eighth of a tick, so it needs an old ID past that.
		node := snowflakeNode(t, 3, 0)
		old := node()
		for old&4095 != 512 {
			old = node()
		}
		s.record([]uid.ID{old})
		s.highest()
		if recipe {
			s.follow("--first-id 512")
			s.follow("--id-count 1024")
		} else {
			s.run("uidgen init --layout twitter")
		}
		requireFloorIf(t, recipe, s.backfillOver(old))
	})
}

// sonyflakeMachine starts a Sonyflake on 10.0.18.5, whose clock is that far ahead.
func sonyflakeMachine(t *testing.T, ahead time.Duration) func() uid.ID {
	settings := sonyflake.Settings{MachineID: func() (int, error) { return 18<<8 | 5, nil }}
	if ahead != 0 {
		settings.StartTime = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).Add(-ahead)
	}
	flake, err := sonyflake.New(settings)
	require.NoError(t, err)
	return func() uid.ID {
		id, err := flake.NextID()
		assert.NoError(t, err)
		return uid.ID(id)
	}
}

func TestSonyflakeOnlyAfterAStop(t *testing.T) {
	withAndWithout(t, func(t *testing.T, s *site, recipe bool) {
		began, machine := time.Now(), sonyflakeMachine(t, 0)
		old := make([]uid.ID, 1000)
		for i := range old {
			old[i] = machine()
		}
		s.record(old)
		highest := s.highest()
		s.follow("/10ms@")
		l := s.layout()
		assert.WithinRange(t, decompose(t, l, old[0]).Time, began.Add(-l.Tick), time.Now())

		// This worker ID is that of the machine's first ID in each tick.
		s.narrowTo(1)
		start := func() { assert.Greater(t, s.next(s.shell(), 500_000)[0], highest) }
		if recipe {
			start()
		} else {
			s.beside(start, machine)
		}
	})
}

func TestSonyflakeWhoseClockWasAhead(t *testing.T) {
	s := newSite(t)
	s.record([]uid.ID{sonyflakeMachine(t, 50*time.Second)()})
	highest := s.highest()
	s.follow("/10ms@")
	assert.Greater(t, s.next(s.shell(), 10_000)[0], highest)
}

func TestABackfillAfterSonyflake(t *testing.T) {
	withAndWithout(t, func(t *testing.T, s *site, recipe bool) {
		old := s.record([]uid.ID{sonyflakeMachine(t, 0)()})[0]
		if s.highest(); !recipe {
			s.vars["HIGHEST_ID"] = "0"
		}
		s.follow("/10ms@")
		requireFloorIf(t, recipe, s.backfillOver(old))
	})
}
