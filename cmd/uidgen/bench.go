package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/uidgen/uidgen/cmd/uidgen/internal/plan"
	"github.com/uidgen/uidgen/internal/text/human"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

const (
	// The newest IDs and timings are kept, so memory does not grow with the duration.
	keptIDs     = 1 << 22
	keptTimings = 1 << 20

	// One call in this many is timed. It is prime, so that it cannot fall in step with refills.
	timingStride = 251

	maxGoroutines = 1024
	maxBatch      = 100_000
)

type benchCmd struct {
	Duration   time.Duration `default:"3s" help:"How long to run."`
	Goroutines int           `default:"1" help:"How many goroutines draw IDs, 1 to 1024."`
	Batch      int           `default:"1" help:"IDs per call: 1 calls Next, and up to 100000 call Fill."`

	Generator generatorFlags `embed:"" group:"Generator:"`
}

func (*benchCmd) Help() string {
	return `Runs on a throw-away worker ID, and touches no store. The rate includes borrowed time and the recording of each ID; a latency includes one clock read. At --max-lead it waits for the clock.

Example:

	uidgen bench --layout wide --max-lead 2s --goroutines 2`
}

func (c *benchCmd) Validate() error {
	switch {
	case c.Duration < time.Millisecond:
		return fmt.Errorf("--duration is %v; want 1ms or more", c.Duration)
	case c.Goroutines < 1 || c.Goroutines > maxGoroutines:
		return fmt.Errorf("--goroutines is %d; want 1 to %d", c.Goroutines, maxGoroutines)
	case c.Batch < 1 || c.Batch > maxBatch:
		return fmt.Errorf("--batch is %d; want 1 to %d", c.Batch, maxBatch)
	case c.Batch*c.Goroutines > keptIDs:
		return fmt.Errorf("--batch times --goroutines is %d; want %d at most", c.Batch*c.Goroutines, keptIDs)
	}
	return nil
}

func (c *benchCmd) Run(ctx context.Context) error {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the report says what the warnings would
	throwAway := worker.AssignerFunc(func(context.Context, worker.Request) (worker.Grant, error) {
		return worker.Grant{Disposable: true}, nil
	})
	return c.Generator.use(ctx, throwAway, uid.WaitAtMaxLead, func(g uid.Generator) error { return c.measure(ctx, g) })
}

func (c *benchCmd) measure(ctx context.Context, g uid.Generator) error {
	drawers := make([]drawer, c.Goroutines)
	for i := range drawers {
		drawers[i].ids = make([]uid.ID, keptIDs/c.Goroutines/c.Batch*c.Batch)
		drawers[i].timings = make([]time.Duration, keptTimings/c.Goroutines)
	}
	running, stop := context.WithTimeout(ctx, c.Duration)
	defer stop()
	began := time.Now()
	var wg sync.WaitGroup
	for i := range drawers {
		wg.Go(func() {
			defer stop()
			drawers[i].draw(g, c.Batch)
		})
	}
	c.showProgress(running, g, began)
	stats, elapsed := g.Stats(), time.Since(began)
	err := g.Close() // this is what ends the drawers
	wg.Wait()

	var ids []uid.ID
	var timings []time.Duration
	for _, d := range drawers {
		ids, timings = append(ids, d.ids...), append(timings, d.timings...)
		if !errors.Is(d.err, uid.ErrClosed) {
			err = d.err
		}
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	return report(g.Layout(), stats, elapsed, ids, timings)
}

// showProgress returns when ctx ends.
func (c *benchCmd) showProgress(ctx context.Context, g uid.Generator, began time.Time) {
	var ticks <-chan time.Time
	if term.IsTerminal(int(os.Stderr.Fd())) {
		ticks = time.Tick(200 * time.Millisecond)
		defer fmt.Fprintf(os.Stderr, "\r%60s\r", "")
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			fmt.Fprintf(os.Stderr, "\r%.1fs of %v: %s IDs", time.Since(began).Seconds(), c.Duration, human.Grouped(float64(g.Stats().Issued)))
		}
	}
}

// A drawer is one goroutine's load on the generator, and its records.
type drawer struct {
	ids     []uid.ID
	timings []time.Duration
	err     error
}

// draw writes round and round its buffers until a call fails, then trims them to what it wrote.
func (d *drawer) draw(g uid.Generator, batch int) {
	var (
		ids            = d.ids
		at, untilTimed int
		timed          int64
		wrapped        bool
		last           uid.ID
		began          time.Time
		err            error
	)
	for {
		if untilTimed == 0 {
			began = time.Now()
		}
		if batch == 1 {
			ids[at], err = g.Next()
		} else {
			err = g.Fill(context.Background(), ids[at:at+batch])
		}
		if err != nil {
			break
		}
		if untilTimed -= batch; untilTimed < 0 {
			d.timings[timed%int64(len(d.timings))] = time.Since(began)
			timed, untilTimed = timed+1, (timingStride-1)/batch*batch
		}
		if ids[at] <= last {
			err = fmt.Errorf("order check failed: %d came after %d", ids[at], last)
			break
		}
		last = ids[at+batch-1]
		if at += batch; at == len(ids) {
			at, wrapped = 0, true
		}
	}
	d.ids, d.timings, d.err = ids[:at], d.timings[:min(timed, int64(len(d.timings)))], err
	if wrapped {
		d.ids = slices.Delete(ids, at, at+batch) // the failed call's part is not to be used
	}
}

func report(l uid.Layout, s uid.Stats, elapsed time.Duration, ids []uid.ID, timings []time.Duration) error {
	if len(timings) == 0 {
		return errors.New("no call finished; raise --duration, or lower --batch")
	}
	slices.Sort(ids)
	checked := len(ids)
	if repeats := checked - len(slices.Compact(ids)); repeats > 0 {
		return fmt.Errorf("uniqueness check failed: %d duplicates among %d IDs", repeats, checked)
	}
	slices.Sort(timings)
	at := func(share float64) time.Duration { return timings[int(share*float64(len(timings)))] }
	_, err := fmt.Printf(`Rate        %s IDs a second (%s in %v)
Latency     p50 %v, p99 %v, p99.9 %v (%s calls timed)
Lead        %s borrowed; without borrowing, the layout gives %s IDs a second
Uniqueness  ok: every goroutine's IDs rose, and no duplicates among the last %s
`, human.Grouped(float64(s.Issued)/elapsed.Seconds()), human.Grouped(float64(s.Issued)), elapsed.Round(time.Millisecond),
		at(0.5), at(0.99), at(0.999), human.Grouped(float64(len(timings))),
		human.Span(s.Lead.Seconds()), human.Grouped(plan.RateOf(l)), human.Grouped(float64(checked)))
	return err
}
