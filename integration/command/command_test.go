package command_test

import (
	"math"
	"net/http"
	"regexp"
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

func TestEveryCommandHasHelpWhoseExamplesRun(t *testing.T) {
	t.Parallel()
	s := clitest.OnStore(t, "mysql://app:hunter2@127.0.0.1:1/ids")
	for _, name := range []string{"init", "next", "serve", "parse", "bounds", "workers", "recover", "retire", "plan", "schema", "bench"} {
		help := s.OK(name + " --help")
		assert.Contains(t, help, "$UIDGEN_")
		assert.NotContains(t, help, "hunter2")
		assert.Equal(t, help, s.OK("help "+name))
		examples := regexp.MustCompile(`(?m)^    (uidgen .*)`).FindAllStringSubmatch(help, -1)
		assert.NotEmpty(t, examples, name)
		for _, example := range examples {
			runExample(t, name, example[1])
		}
	}
	assert.Equal(t, s.OK("--help"), s.OK("help"))
	assert.Regexp(t, `^uidgen \S+ go\d\S+ \w+/\w+\n$`, s.OK("--version"))
}

// runExample puts a folder in place of the example's database, and loopback in place of every interface.
func runExample(t *testing.T, name, example string) {
	s, folder := clitest.New(t, "PORT=0"), "file:"+t.TempDir()
	if name != "init" {
		s.OK("init --store " + folder)
	}
	script := regexp.MustCompile(`\w+://\S+`).ReplaceAllString(example, folder)
	switch name {
	case "serve":
		assert.Equal(t, http.StatusOK, s.Start(s.Script("exec "+strings.Replace(script, " :8543", " 127.0.0.1:0", 1))).Get("/").Status)
		return
	case "bench":
		script += " --duration 50ms"
	case "plan":
		return // what fits depends on the year, so cmd/uidgen tests it on a fixed day
	}
	r := clitest.Finish(t, s.Script(script))
	if regexp.MustCompile(`--disposable|--highest-worker|--apply`).MatchString(script) { // these need the database itself
		assert.Regexp(t, `only MySQL has|gives out none|needs no schema`, r.Stderr, example)
	} else {
		assert.Zero(t, r.Status, "%s: %s", example, r.Stderr)
	}
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string][]string{
		"uidgen p":                   {"parse", "plan"},
		"uidgen help w":              {"workers"},
		"uidgen next --store":        {"--store", "--store-file"},
		"uidgen serve --generator c": {"cached"},
	} {
		assert.ElementsMatch(t, want, strings.Fields(clitest.New(t, "COMP_LINE="+line).OK("")), line)
	}
	script := clitest.New(t).OK("completion bash")
	assert.Equal(t, clitest.Result{Stdout: "complete -o default -C 'uidgen' uidgen\n"}, clitest.Finish(t, proc.Command("bash", "-ec", script+"complete -p uidgen")))
}

func TestNextAndParse(t *testing.T) {
	s := clitest.OnStore(t, "local", "UIDGEN_LAYOUT=Twitter", "TZ=Asia/Shanghai")
	s.OK("init --first-id 010 --id-count 1")
	r := s.Run("next -n 5000")
	ids := clitest.ParseIDs(t, r.Stdout)
	assert.Len(t, ids, 5000)
	assert.IsIncreasing(t, ids)
	assert.Empty(t, r.Stderr)
	assert.Regexp(t, `^(\{"id":"\d+"\}\n){2}$`, s.OK("next -n 2 --format JSON --generator default"))

	parse := s.Command("parse --format json")
	parse.Stdin = strings.NewReader(s.OK("next --format base32 --max-lead 1ms -n 20000"))
	r = clitest.Finish(t, parse)
	assert.Equal(t, 20000, strings.Count(r.Stdout, `Z","worker":10,`), r.Stderr)

	parse = s.Command("parse")
	parse.Stdin = strings.NewReader(s.OK("next --format json -n 3"))
	r = clitest.Finish(t, parse)
	assert.Equal(t, 3, strings.Count(r.Stdout, " worker=10 "), r.Stderr)

	assert.Contains(t, clitest.New(t).OK("parse --layout baidu --allow-negative -7820801989368220983"), "time=2026-03-08T08:20:16+08:00")
	r = s.Run("parse 1 -5 2")
	assert.Equal(t, []int{1, 2}, []int{r.Status, strings.Count(r.Stdout, "\n")})
	assert.Regexp(t, `argument 2: .*"-5": it is negative`, r.Stderr)
}

func TestOtherCommands(t *testing.T) {
	s := clitest.New(t)
	assert.Equal(t, "270892177293312000 271634347642060799\n", s.OK("bounds --layout standard --from 2026-01-01T00:00:00Z --to 2026-01-02T07:59:59+08:00"))
	assert.Contains(t, s.OK("plan --rate 500 --nodes 28 --years 68"), "uidgen init --layout 41/10/12/1ms@")
	assert.Equal(t, schema.SQL(), s.OK("schema"))
	for _, args := range []string{"", "--goroutines 4 --batch 1000", "--generator default --layout twitter", "--max-lead 1s"} {
		assert.Regexp(t, `(?s)^Rate .*p99\.9 .*Lead .*Uniqueness  ok`, s.OK("bench --duration 300ms "+args))
	}
	assert.NoDirExists(t, s.LocalDir(), "none of these touches a store")
}

func TestBoundsFromNow(t *testing.T) {
	s := clitest.OnStore(t, "local", "UIDGEN_LAYOUT=standard")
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
	for args, ahead := range map[string]time.Duration{"--max-lead 2h": time.Hour, "--generator default --max-wait 1m": 2 * time.Second} {
		after, err := uid.Milli().Compose(uid.Parts{Time: time.Now().Add(ahead), Worker: 999})
		require.NoError(t, err)
		assert.Greater(t, clitest.ParseIDs(t, clitest.OnStore(t, "local", `UIDGEN_AFTER="`+after.String()+`"`).OK("next "+args))[0], after, args)
	}
}

func TestBadInput(t *testing.T) {
	s := clitest.OnStore(t, "local", "KUBERNETES_SERVICE_HOST=")
	s.OK("next")
	for status, cases := range map[int]map[string]string{
		1: {
			"next --layout wide":    "but the store has 40/10/13/1ms",
			"parse --layout wide 1": "but the store has 40/10/13/1ms",
			"workers --layout wide": "but the store has 40/10/13/1ms",
			"init --layout wide":    "the store has 40/10/13/1ms",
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
			"next --max-lead 0":                             "a lease needs a cap",
			"serve --max-lead 0 --listen 127.0.0.1:0":       "a lease needs a cap",
			"next --after=":                                 "set but blank",
			"next --layout=":                                "set but blank",
			"init --layout=":                                "set but blank",
			"next --store=":                                 "set but blank",
			"next --store-file secret":                      "not both",
			"next --disposable":                             "only MySQL",
			"next --dsn=app:hunter2@tcp(127.0.0.1:1)/ids":   "unknown flag --dsn",
			"next --worker-id 1":                            "unknown flag --worker-id",
			"next --store kubernetes://shop":                "x-kube-server",
			"next --store app:hunter2/x@tcp(127.0.0.1:1)":   "malformed",
			"next --store= --store-file mysql://app:hunter2@127.0.0.1:1/ids": "--store-file",
			"next app:hunter2@tcp(127.0.0.1:1)/ids":                          "app:***@",
			"next --store postgres://app@127.0.0.1:1/ids?x-lease-ttl=48h":    "TTL is 48h",
			"init --first-id -1":                                           "want a range within",
			"bounds --from 2026-01-01 --to 2026-01-02":                     "has no zone",
			"bounds --from now --to -1h":                                   "swap the two",
			"bounds --from 2020-01-01T00:00:00Z --to 2021-01-01T00:00:00Z": "outside layout",
			"bench --batch 0":                                              "want 1 to 100000",
			"plan --nodes 0":                                               "--nodes is 0",
			"workers --newest -1":                                          "want 0 or more",
			"schema --apply":                                               "needs no schema",
			"schema --store mysql://app@127.0.0.1:1/ids?x-table=a%3Bb":     "letters, digits",
			"schema --apply --dialect mysql --store postgres://app@127.0.0.1:1/ids": "drop --dialect",
		},
	} {
		for args, cause := range cases {
			r := s.Run(args)
			clitest.Refuses(t, r, cause)
			assert.Equal(t, status, r.Status, args)
			assert.NotContains(t, r.Stderr, "hunter2")
			assert.NotRegexp(t, ` (uid|lease|worker|invalid config): `, r.Stderr)
		}
	}
}
