package leaseorders

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/internal/testsize"
)

// A mutant is a fault in package lease, which one of the scenarios must find.
type mutant struct {
	name, scenario string
	finding        string // part of what the scenario reports
	file           string
	right, wrong   string // two statements, or two expressions without side effects; the file has the first once
}

const (
	shared      = "share time"
	falseAlarm  = "a false alarm"
	missedAlarm = "a missed alarm"
	belowFloor  = "starts below the floor"
	waits       = "must wait"
	unretired   = "a retired worker ID was written"
)

var mutants = []mutant{
	{"a claim drops the reservation", "takeover", shared, "lease.go",
		"max(found.ReservedUntilMs, c.header.startMs(found.ID, c.req))", "int64(0)"},
	{"a second try claims whatever it finds", "first-starts", falseAlarm, "lease.go",
		"stored.Version != found.Version && stored.Token != c.record.Token", "false"},
	{"a renewal grants more than it has stored", "takeover", shared, "lease.go",
		"l.grantedMs = l.ackedMs", "l.grantedMs = l.ackedMs + l.assigner.ttl.Milliseconds()"},
	{"a release gives back used time", "handover", shared, "lease.go",
		"max(l.startMs, usedMs)", "l.startMs"},
	{"a release does not read first", "loss-and-release", missedAlarm, "lease.go",
		"l.outdated = true", ""},
	{"a renewal can equal a write-back", "alone", falseAlarm, "lease.go",
		"r.ReservedUntilMs++", ""},
	{"a write-back can equal a resent renewal", "alone", falseAlarm, "lease.go",
		"l.sentMs = max(l.sentMs, next.ReservedUntilMs)", "l.sentMs = l.askedMs"},
	{"a start does not look for a new floor", "loss-during-a-start", belowFloor, "lease.go",
		"max(r.ReservedUntilMs, startMs)", "r.ReservedUntilMs"},
	{"a start ignores the floor", "loss-of-a-takeover", belowFloor, "quarantine.go",
		"return max(h.floorMs, h.endMs)", "return h.endMs"},

	{"any token passes for the lease's", "takeover", falseAlarm, "loss.go",
		"stored.Token == own.Token", "true"},
	{"a read proves a loss", "alone", falseAlarm, "loss.go",
		"return l.writeBack(ctx, stored, live)", "l.noteLoss(stored)"},
	{"its own release passes for a loss", "alone", falseAlarm, "loss.go",
		"h.releaseSent && exists && !ours", "false"},
	{"another's release passes for a write-back", "expiry", falseAlarm, "loss.go",
		"stored.Host == own.Host", "true"},
	{"a takeover passes for a loss", "takeover", falseAlarm, "loss.go",
		"!live || !taken || retired", "!taken || retired"},
	{"a retirement passes for a loss", "retirement", falseAlarm, "loss.go",
		"!live || !taken || retired", "!live || !taken"},
	{"an earlier holder passes for a later one", "handover", falseAlarm, "loss.go",
		"stored.Expired || !stored.Expires.After(h.earlier)", "false"},
	{"a write-back with no reply is forgotten", "loss", missedAlarm, "loss.go",
		"(ours || freedHere)", "false"},
	{"an equal reservation is no sign", "loss", "the overlap goes on", "loss.go",
		"len(stored.Token) == len(own.Token)", "false"},
	{"a displaced holder is not told to stop", "loss", "the overlap goes on", "loss.go",
		`l.lost = fmt.Errorf("%w: %w", worker.ErrLeaseLost, worker.ErrDisplaced)`, "l.lost = worker.ErrLeaseLost"},
	{"a write-back undoes a retirement", "loss-and-retirement", unretired, "loss.go",
		"lower && retired", "false"},
	{"the floor is only the present", "two-floors", "the floor does not cover", "loss.go",
		"max(floor.UnixMilli(), l.ackedMs)", "time.Now().UnixMilli()"},

	{"a new incarnation goes unnoticed", "restore-and-two-starts", shared, "quarantine.go",
		"h.incarnation() != h.seen", "false"},
	{"a quarantine does not hold the lower half back", "restore-and-two-starts", shared, "quarantine.go",
		"return max(h.floorMs, h.endMs)", "return h.floorMs"},
	{"a quarantine allows for no lead", "restore-and-two-starts", shared, "quarantine.go",
		"a.ttl + quarantineMargin", "a.ttl"},
	{"a start does not read the header again", "restore-during-a-start", shared, "lease.go",
		"h.startMs(r.ID, c.req)", "c.header.startMs(r.ID, c.req)"},
	{"starts always prefer spares", "restore-and-two-starts", shared, "search.go",
		"[]part{ordinary, spare}", "[]part{spare, ordinary}"},
	{"starts never prefer spares", "restore", waits, "search.go",
		"s.header.inQuarantine(s.req.Now())", "false"},
	{"an expected loss holds the spares back", "restore", waits, "loss.go",
		"h.floorMs = max(h.floorMs, floorMs)", "h.raiseFloor(floorMs)"},
	{"a lapsed lease goes on in a quarantine", "restore-of-a-takeover", shared, "loss.go",
		"h.startMs(l.id, l.req) > l.grantedMs", "false"},
	{"holders do not look for a restart", "restart", "took a spare", "assigner.go",
		"g.Check = l.check", ""},
	{"the holder of a spare stays", "move-and-restore", shared, "quarantine.go",
		"return worker.ErrMove", "return nil"},
}

func TestMutantsAreFound(t *testing.T) {
	testsize.LongOnly(t)
	program := buildMutants(t)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			cmd := proc.Command(program, "-more-faults=0", "-test.cpu=1", "-test.run=^TestEveryOrder$/^"+m.scenario+"$")
			cmd.Env = append(cmd.Environ(), "MUTANT="+m.name)
			out, _ := cmd.CombinedOutput()
			require.Regexp(t, "WRONG: .*"+m.finding, string(out))
		})
	}
}

// switches is added to package lease. One build holds all mutants, since a build takes longer than a search.
const switches = `package lease

import "os"

var mutant = os.Getenv("MUTANT")

func mutate[T any](name string, right, wrong T) T {
	if name == mutant {
		return wrong
	}
	return right
}
`

// buildMutants compiles these tests with the mutants, and returns the program.
func buildMutants(t *testing.T) string {
	const pkg = "../../worker/lease"
	sources := map[string]string{"switches.go": switches}
	for _, m := range mutants {
		if sources[m.file] == "" {
			text, err := os.ReadFile(filepath.Join(pkg, m.file))
			require.NoError(t, err)
			sources[m.file] = string(text)
		}
		require.Equal(t, 1, strings.Count(sources[m.file], m.right), "%s must have %q once; bring this mutant up to date", m.file, m.right)
		format := "mutate(%q, %s, %s)"
		if _, err := parser.ParseExpr(m.right); err != nil {
			format = "if mutant != %q { %s } else { %s }"
		}
		sources[m.file] = strings.Replace(sources[m.file], m.right, fmt.Sprintf(format, m.name, m.right, m.wrong), 1)
	}

	dir, overlay := t.TempDir(), struct{ Replace map[string]string }{map[string]string{}}
	for file, text := range sources {
		overlay.Replace[filepath.Join(pkg, file)] = filepath.Join(dir, file)
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
	}
	text, err := json.Marshal(overlay)
	require.NoError(t, err)
	list, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "leaseorders.test")
	require.NoError(t, os.WriteFile(list, text, 0o600))
	out, err := proc.Command("go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", list, "-o", program).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return program
}
