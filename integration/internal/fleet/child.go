package fleet

// One process of a fleet.

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
	"github.com/uidgen/uidgen/worker/lease"
)

const (
	childEnv = "UIDGEN_TEST_CHILD"

	// These signals make a child's clock wrong for a moment.
	sigJump     = syscall.SIGUSR1 // ahead by jumpSize, which it must not believe
	sigStepBack = syscall.SIGUSR2

	// sigCatchUp puts a child's clock ahead by its kind's Skew, for good.
	sigCatchUp = syscall.SIGWINCH

	jumpSize = 20 * 365 * 24 * time.Hour
)

// A kind is a way to use a generator.
type kind struct {
	Name    string
	Cached  bool
	Layout  uid.Layout
	MaxLead time.Duration
	Batch   int           // the size of a Fill
	Skew    time.Duration // how far the clock of every other process is ahead
	Roomy   bool          // the fleet sees the store's incarnation, and fills only half of its range
}

// size returns how many processes the fleet has, and how many worker IDs.
func (k kind) size() (processes int, ids int64) {
	if k.Roomy {
		return inService, 2 * inService
	}
	return 2 * inService, inService
}

// assigner returns what both the processes and their operator use.
func (k kind) assigner(store lease.Store, ttl time.Duration) (*lease.Assigner, error) {
	if !k.Roomy {
		store = noIncarnation{store}
	}
	return lease.New(store, lease.Config{TTL: ttl})
}

type noIncarnation struct{ lease.Store }

func (s noIncarnation) List(ctx context.Context, first, last int64, limit int) ([]lease.Record, error) {
	records, err := s.Store.List(ctx, first, last, limit)
	for i := range records {
		records[i].Incarnation = ""
	}
	return records, err
}

// Its callers use every ID up to the default lead, so any two holders of a worker ID would overlap.
var roomyKind = kind{Name: "roomy", Cached: true, Layout: shortTicks, Batch: 1000, Skew: time.Second, Roomy: true}

var crowdedKinds = []kind{
	// It borrows half an hour or more each second, so only the store keeps holders apart.
	{Name: "cached", Cached: true, Layout: standard, MaxLead: jumpSize / 4, Batch: 100_000, Skew: 10 * time.Minute},
	// Its callers want many times the 256 IDs of a tick, and so queue at MaxLead.
	// The skew is small enough for a new holder to wait out.
	{Name: "waiting", Cached: true, Layout: shortTicks, MaxLead: 50 * time.Millisecond, Batch: 1000, Skew: time.Second},
	{Name: "default", Layout: standard, Batch: 200, Skew: 10 * time.Minute},
}

// The layouts begin last year, so that a jump of the clock stays within them in any year.
var (
	epoch      = time.Date(time.Now().Year()-1, 1, 1, 0, 0, 0, 0, time.UTC)
	standard   = uid.Layout{TimeBits: 30, WorkerBits: 20, SeqBits: 13, Epoch: epoch, Tick: time.Second}
	shortTicks = uid.Layout{TimeBits: 38, WorkerBits: 17, SeqBits: 8, Epoch: epoch, Tick: 10 * time.Millisecond}
)

// A childSpec tells a copy of the test binary what service to be.
type childSpec struct {
	Target    string
	Kind      kind
	TTL       time.Duration
	Slot      int
	Ahead     time.Duration // as in an order
	FillPause time.Duration
}

// Child returns at once, unless this process is a member of a fleet. Then it draws IDs
// from the store that open makes of a [Store]'s target, and exits on SIGTERM.
func Child(open func(target string) (lease.Store, error)) {
	specJSON := os.Getenv(childEnv)
	if specJSON == "" {
		return
	}
	var spec childSpec
	must(json.Unmarshal([]byte(specJSON), &spec))
	slog.SetDefault(slog.New(slog.DiscardHandler))
	records, err := open(spec.Target)
	must(err)
	a, err := spec.Kind.assigner(records, spec.TTL)
	must(err)
	store, c := newGuard(a), new(clock)
	c.ahead.Store(int64(spec.Ahead))
	go store.obey(spec.Slot, c, os.Stdin, os.NewFile(statusFD, "status"))

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	if spec.Slot%2 == 1 {
		c.offset.Store(int64(spec.Kind.Skew))
	}
	// Like a service, it keeps trying to start.
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if g, err := spec.Kind.start(ctx, store, c.now); err == nil {
			store.watch(g)
			c.obeySignals(spec.Kind.Skew)
			serve(ctx, g, spec)
			break
		}
	}
	fmt.Fprintln(os.Stderr, "fleet: exiting:", context.Cause(ctx))
	stop()
	os.Exit(0)
}

func (k kind) start(ctx context.Context, a worker.Assigner, now func() time.Time) (generator, error) {
	if !k.Cached {
		return uid.NewDefault(ctx, a, uid.Config{Layout: k.Layout, Now: now, MaxClockJump: time.Hour})
	}
	return uid.NewCached(ctx, a, uid.CachedConfig{Layout: k.Layout, Now: now, MaxClockJump: time.Hour, MaxLead: k.MaxLead})
}

// serve runs callers of every sort. When ctx ends it closes the generator while they
// still draw, so that a release below an ID of theirs would show as a duplicate.
func serve(ctx context.Context, g generator, spec childSpec) {
	s := &service{gen: g}
	var wg sync.WaitGroup
	wg.Go(func() { s.callFill(spec.Kind.Batch, spec.FillPause) })
	for range 2 {
		wg.Go(s.callNext)
		wg.Go(s.callNextInShard)
		if cached, ok := g.(*uid.CachedGenerator); ok {
			wg.Go(func() { s.callLocal(cached) })
		}
	}
	<-ctx.Done()
	_ = g.Close() // the store may be down
	wg.Wait()
}

type clock struct {
	offset atomic.Int64 // this process's own error
	ahead  atomic.Int64 // the time that the whole fleet has skipped
}

func (c *clock) now() time.Time {
	return time.Now().Add(time.Duration(c.offset.Load() + c.ahead.Load()))
}

func (c *clock) obeySignals(skew time.Duration) {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, sigJump, sigStepBack, sigCatchUp)
	go func() {
		for sig := range signals {
			if sig == sigCatchUp {
				c.offset.Store(int64(skew))
				continue
			}
			step := -2 * time.Second
			if sig == sigJump {
				step = jumpSize
			}
			c.offset.Add(int64(step))
			time.Sleep(300 * time.Millisecond)
			c.offset.Add(-int64(step))
		}
	}()
}

func must(err error) {
	if err != nil {
		fatalf("%v", err)
	}
}

// fatalf ends the child with a status that fails the test.
func fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "fleet: "+format+"\n", args...)
	os.Exit(1)
}
