package command_test

import (
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/schema"
	"github.com/uidgen/uidgen/uid"
)

func TestEveryCommandHasHelp(t *testing.T) {
	s := clitest.New(t, "UIDGEN_DSN=app:hunter2@tcp(127.0.0.1:1)/ids")
	for _, name := range []string{"next", "parse", "bounds", "plan", "schema", "workers", "bench", "serve"} {
		help := s.OK(name + " --help")
		assert.Regexp(t, `Example.*:\s+uidgen `+name, help)
		assert.Contains(t, help, "$UIDGEN_")
		assert.NotContains(t, help, "hunter2")
		assert.Equal(t, help, s.OK("help "+name))
	}
	assert.Equal(t, s.OK("--help"), s.OK("help"))
	assert.Regexp(t, `^uidgen \S+ go\d\S+ \w+/\w+\n$`, s.OK("--version"))
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string][]string{
		"uidgen p":                  {"parse", "plan"},
		"uidgen help w":             {"workers"},
		"uidgen next --dsn":         {"--dsn", "--dsn-file"},
		"uidgen serve --assigner k": {"kubernetes"},
	} {
		assert.ElementsMatch(t, want, strings.Fields(clitest.New(t, "COMP_LINE="+line).OK("")), line)
	}
	script := clitest.New(t).OK("completion bash")
	assert.Equal(t, clitest.Result{Stdout: "complete -o default -C 'uidgen' uidgen\n"}, clitest.Finish(t, proc.Command("bash", "-ec", script+"complete -p uidgen")))
}

func TestNextAndParse(t *testing.T) {
	s := clitest.New(t, "UIDGEN_LAYOUT=Twitter", "TZ=Asia/Shanghai")
	r := s.Run("next -n 5000")
	ids := clitest.ParseIDs(t, r.Stdout)
	assert.Len(t, ids, 5000)
	assert.IsIncreasing(t, ids)
	assert.Regexp(t, `^uidgen: [^\n]*safe on one machine only\n`, r.Stderr)
	assert.Regexp(t, `^(\{"id":"\d+"\}\n){2}$`, s.OK("next -n 2 --format JSON --generator default"))

	parse := s.Command("parse --format json")
	parse.Stdin = strings.NewReader(s.OK("next --format base32 --worker-id 9 --max-lead 1ms -n 20000"))
	r = clitest.Finish(t, parse)
	assert.Equal(t, 20000, strings.Count(r.Stdout, `Z","worker":9,`), r.Stderr)

	parse = s.Command("parse")
	parse.Stdin = strings.NewReader(s.OK("next --format json --worker-id 010 -n 3"))
	r = clitest.Finish(t, parse)
	assert.Equal(t, 3, strings.Count(r.Stdout, " worker=10 "), r.Stderr)

	assert.Contains(t, s.OK("parse --layout baidu --allow-negative -7820801989368220983"), "time=2026-03-08T08:20:16+08:00")
	r = s.Run("parse 1 -5 2")
	assert.Equal(t, []int{1, 2}, []int{r.Status, strings.Count(r.Stdout, "\n")})
	assert.Regexp(t, `argument 2: .*"-5": it is negative`, r.Stderr)
}

func TestOtherCommands(t *testing.T) {
	s := clitest.New(t)
	assert.Equal(t, "270892177293312000 271634347642060799\n", s.OK("bounds --from 2026-01-01T00:00:00Z --to 2026-01-02T07:59:59+08:00"))
	assert.Contains(t, s.OK("plan --rate 500 --nodes 28 --years 68"), "uidgen init --layout 41/10/12/1ms@")
	assert.Equal(t, schema.SQL(), s.OK("schema"))
	for _, args := range []string{"", "--goroutines 4 --batch 1000", "--generator default --layout twitter", "--max-lead 1s"} {
		assert.Regexp(t, `(?s)^Rate .*p99\.9 .*Lead .*Uniqueness  ok`, s.OK("bench --duration 300ms "+args))
	}
	left, err := os.ReadDir(s.StateDir)
	require.NoError(t, err)
	assert.Empty(t, left, "none of these touches the store")
}

func TestBoundsFromNow(t *testing.T) {
	s := clitest.New(t)
	bounds := func(args string) []uid.ID {
		return clitest.ParseIDs(t, strings.Replace(s.OK("bounds "+args), " ", "\n", 1))
	}
	id := clitest.ParseIDs(t, s.OK("next --generator default"))[0]
	day := bounds("--from -24h --to now")
	assert.True(t, day[0] < id && id <= day[1], "%d is outside %d", id, day)
	assert.EqualValues(t, (24*60*60+1)<<33-1, day[1]-day[0])
	assert.Equal(t, []uid.ID{0, math.MaxInt64}, bounds("--from -36500d --to 2100-01-01T00:00:00Z"))
}

func TestAfter(t *testing.T) {
	for args, ahead := range map[string]time.Duration{"": time.Hour, "--generator default --max-wait 1m": 2 * time.Second} {
		after, err := uid.Standard().Compose(uid.Parts{Time: time.Now().Add(ahead), Worker: 999})
		require.NoError(t, err)
		assert.Greater(t, clitest.ParseIDs(t, clitest.New(t, `UIDGEN_AFTER="`+after.String()+`"`).OK("next "+args))[0], after, args)
	}
}

func TestBadInput(t *testing.T) {
	s := clitest.New(t, "KUBERNETES_SERVICE_HOST=")
	s.OK("next")
	for status, cases := range map[int]map[string]string{
		1: {
			"next --layout baidu":                        "2024-11-20",
			"next --layout wide":                         "--state-dir",
			"next --worker-id 1048576":                   "0 to 1048575",
			"next --assigner static --worker-id 1048576": "0 to 1048575",
		},
		2: {
			"":                                  "expected one of",
			"help nxet":                         `did you mean "next"`,
			"completion csh":                    `"bash","zsh","fish"`,
			"next -n 0":                         "want 1 or more",
			"next -n -3":                        "want 1 or more",
			"next --format hex":                 `"decimal","base32","json"`,
			"next --layout 29/21/13@2016-09-20": "+08:00",
			"next --boost-power 17":             "want 1 to 16",
			"next --max-clock-jump 1us":         "MaxClockJump",
			"next --max-clock-jump 1us --generator default": "MaxClockJump",
			"next --after=":                                                   "set but blank",
			"next --first-id -1":                                              "FirstID",
			"next --dsn=":                                                     "set but blank",
			"next --worker-id 1 --assigner leased":                            "pins the file assigner",
			"next --assigner leased":                                          "the older --dsn",
			"next --assigner kubernetes":                                      "--kube-server",
			"next --id-count 2 --assigner disposable":                         "needs --assigner leased or file",
			"next --dsn app:hunter2/x@tcp(127.0.0.1)":                         "malformed",
			"next --dsn-file mysql://app:hunter2@127.0.0.1/ids":               "no such file",
			"next app:hunter2@tcp(127.0.0.1)/ids":                             "app:***@",
			"next --assigner static --worker-id 1 --generator cached":         "drop --generator cached",
			"next --dsn postgres://127.0.0.1:1/ids --lease-ttl 2d":            "TTL is 48h",
			"bounds --from 2026-01-01 --to 2026-01-02":                        "has no zone",
			"bounds --from now --to -1h":                                      "swap the two",
			"bounds --from -1h --to now --layout baidu":                       "outside layout",
			"bench --batch 0":                                                 "want 1 to 100000",
			"plan --nodes 0":                                                  "--nodes is 0",
			"workers --newest -1":                                             "want 0 or more",
			"workers --dsn=":                                                  "set but blank",
			"workers --assigner static":                                       "has no store",
			"schema --apply":                                                  "the older --dsn",
			"schema --table a;b":                                              "letters, digits",
			"schema --dialect postgres --table a --lease-table b":             "drop the other name",
			"schema --apply --dialect mysql --dsn postgres://127.0.0.1:1/ids": "drop --dialect",
		},
	} {
		for args, cause := range cases {
			r := s.Run(args)
			clitest.Refuses(t, r, cause)
			assert.Equal(t, status, r.Status, args)
			assert.NotContains(t, r.Stderr, "hunter2")
		}
	}
}

func TestANewStateFolderWarns(t *testing.T) {
	s := clitest.New(t)
	assert.Contains(t, s.Run("next --worker-id 2").Stderr, "outlive")
	assert.Empty(t, clitest.Warnings(s.Run("next --worker-id 2").Stderr))
}

func TestARangeOnFilesSaysThatTheDSNIsBlank(t *testing.T) {
	assert.Contains(t, clitest.New(t, "UIDGEN_DSN=").Run("next --id-count 4").Stderr, "UIDGEN_DSN is blank")
}

func TestStaticNeedsNoDisk(t *testing.T) {
	s := clitest.New(t, "UIDGEN_ASSIGNER=static", "UIDGEN_WORKER_ID=7", "UIDGEN_LAYOUT=twitter")
	var ids []uid.ID
	for range 3 {
		ids = append(ids, clitest.ParseIDs(t, s.OK("next -n 50000"))...)
	}
	assert.IsIncreasing(t, ids)
	last, err := uid.Twitter().Decompose(ids[len(ids)-1])
	require.NoError(t, err)
	assert.EqualValues(t, 7, last.Worker)
	assert.False(t, last.Time.After(time.Now()))
	left, err := os.ReadDir(s.StateDir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
