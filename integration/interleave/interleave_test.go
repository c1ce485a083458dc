package interleave

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/uidgen/uidgen/integration/interleave/sched"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/internal/testsize"
)

var (
	preemptions = flag.Int("preemptions", 2, "the most preemptions in a schedule; each further one takes over 20 times as long")
	overlaid    = flag.Bool("overlaid", false, "this is the build with the overlay")
)

// TestEveryOrder explores each scenario in a process of its own, which runs this test again.
func TestEveryOrder(t *testing.T) {
	var program string
	if !*overlaid {
		program = build(t)
	}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			if *overlaid {
				synctest.Test(t, s.explore)
				return
			}
			t.Parallel()
			out, err := explore(program, s.name)
			if t.Log(out); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestMutantsAreFound(t *testing.T) {
	testsize.LongOnly(t)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			out, err := explore(build(t, m.edit), m.scenario)
			if t.Log(out); err == nil || !strings.Contains(out, m.finding) {
				t.Fatalf("scenario %s did not report %q", m.scenario, m.finding)
			}
		})
	}
}

func (s scenario) explore(t *testing.T) {
	schedules, err := sched.Explore(*preemptions, s.run)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Println(schedules, "schedules")
}

// explore runs one scenario in a program that build made.
func explore(program, scenario string) (string, error) {
	out, err := proc.Command(program, "-overlaid", fmt.Sprint("-preemptions=", *preemptions),
		"-test.cpu=1", "-test.run=^TestEveryOrder$/^"+scenario+"$").CombinedOutput()
	return string(out), err
}
