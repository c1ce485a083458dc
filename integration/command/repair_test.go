package command_test

// The commands that change a store: init, recover and retire.

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/uid"
)

func idAt(t *testing.T, l uid.Layout, at time.Time) uid.ID {
	id, err := l.Compose(uid.Parts{Time: at, Sequence: 1})
	require.NoError(t, err)
	return id
}

// upperHalf returns a shell on a folder that leases worker IDs 512 to 1023.
func upperHalf(t *testing.T) (s *clitest.Shell, dir string) {
	dir = t.TempDir()
	s = clitest.OnStore(t, "file:"+dir)
	assert.NotContains(t, s.OK("init --layout milli --first-id 512"), "restart")
	return s, dir
}

func assertRange(t *testing.T, s *clitest.Shell, first, count int64) {
	t.Helper()
	r := s.Census().Range
	assert.Equal(t, []int64{first, count}, []int64{r.FirstID, r.Count})
}

func TestInitKeepsWhatIsLeftOut(t *testing.T) {
	s, _ := upperHalf(t)
	for _, args := range []string{"", "--layout milli", "--first-id 512", "--id-count 512"} {
		out := s.OK("init " + args)
		assert.Contains(t, out, "Nothing has changed", args)
		assert.NotContains(t, out, "restart", args)
	}
	assert.Contains(t, s.OK("init --after "+s.OK("next")), "must restart")
	assertRange(t, s, 512, 512)
	assert.Contains(t, s.OK("init --id-count 8"), "must restart")
	assertRange(t, s, 512, 8)
	clitest.Refuses(t, clitest.OnStore(t, "file:"+t.TempDir()).Run("init --first-id 0"), "--layout")
}

func TestOnlyTheFlagAfterWidensARange(t *testing.T) {
	s, _ := upperHalf(t)
	s.Env = append(s.Env, "UIDGEN_AFTER=5")
	for _, args := range []string{"--first-id 0 --id-count 1024", "--first-id 0 --id-count 0", "--first-id 0"} {
		r := s.Run("init " + args)
		clitest.Refuses(t, r, "to widen the range")
		assert.Contains(t, r.Stderr, "init does not read UIDGEN_AFTER")
	}
	assert.True(t, s.Census().Floor.IsZero())
	s.OK("init --first-id 0 --id-count 1024 --after 5")
	assertRange(t, s, 0, 1024)
}

func TestRecoverGuessesNothingAndIgnoresNoFlag(t *testing.T) {
	s, _ := upperHalf(t)
	s.Env = append(s.Env, "UIDGEN_AFTER=5", "UIDGEN_MAX_LEAD=2s")
	for args, cause := range map[string]string{
		"":                                       "--max-lead",
		"--max-lead 0":                           "--max-lead",
		"--max-lead 2s --first-id 0":             "512 to 1023",
		"--highest-worker 5":                     "gives out none",
		"--highest-worker 0":                     "want 1 to",
		"--highest-worker 5000 --layout twitter": "want 1 to 1021",
		"--highest-worker 5 --after 7":           "drop --after",
		"--highest-worker 5 --max-lead 2s":       "drop --after, --max-lead",
		"--highest-worker 5 --lower":             "--lower",
		"--highest-worker 5 --id-count 1":        "any range",
	} {
		r := s.Run("recover " + args)
		clitest.Refuses(t, r, cause)
		assert.Equal(t, 2, r.Status, args)
	}
	assert.True(t, s.Census().Floor.IsZero())
}

func TestRecoverSaysWhatItDid(t *testing.T) {
	s, dir := upperHalf(t)
	assert.Regexp(t, `^Raised the floor .*\nProcesses can start from .* in 1h0m.*\n$`, s.OK("recover --max-lead 1h"))
	assert.Regexp(t, `already.*add --lower`, s.OK("recover --max-lead 2s"))
	assert.Regexp(t, `(?s)^Lowered the floor.*Narrowed the range to worker IDs 512 to 515.*must restart`, s.OK("recover --max-lead 2s --lower --id-count 4"))
	assertRange(t, s, 512, 4)
	assert.WithinDuration(t, time.Now(), s.Census().Floor, time.Minute)

	require.NoError(t, os.RemoveAll(dir))
	clitest.Refuses(t, s.Run("recover --max-lead 2s"), "--layout")
	assert.Regexp(t, `(?s)^Set up .* again.*512 to 515`, s.OK("recover --max-lead 2s --layout milli --first-id 512 --id-count 4"))
}

func TestRecoverNamesAHolderThatIsFarAhead(t *testing.T) {
	s, _ := upperHalf(t)
	s.OK("init --id-count 1")
	far := idAt(t, uid.Milli(), time.Now().Add(time.Hour))
	// The long TTL keeps the record held, however busy the machine is.
	s.Env[0] += "?x-lease-ttl=1m"
	s.Serve("--listen 127.0.0.1:0 --max-lead 2h --after " + far.String())
	assert.Regexp(t, `(?s)in 1h.*The holder of worker ID 512 has reserved until .*--lower`, s.OK("recover --max-lead 2s"))
}

func TestADamagedRecordIsListedAndMended(t *testing.T) {
	s, dir := upperHalf(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "worker-512.json"), nil, 0o600))
	assert.Regexp(t, `(?s)512 +damaged.*uidgen recover`, s.OK("workers"))
	assert.Equal(t, "damaged", s.Workers()[0].State)
	s.OK("recover --max-lead 2s")
	assert.Equal(t, "free", s.Workers()[0].State)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "layout.json"), nil, 0o600))
	for _, args := range []string{"workers", "next", "init", "parse 1"} {
		clitest.Refuses(t, s.Run(args), "uidgen recover")
	}
	s.OK("recover --max-lead 2s --layout milli --first-id 512")
	assertRange(t, s, 512, 512)
}

func TestRetire(t *testing.T) {
	s, _ := upperHalf(t)
	s.OK("init --id-count 2")
	clitest.Refuses(t, s.Run("retire 900"), "512 to 513")
	s.OK("retire 512")
	assert.Contains(t, s.OK("parse "+s.OK("next")), " worker=513 ")
	s.OK("retire 513")
	clitest.Refuses(t, s.Run("next"), "retired")
}
