package uid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/safelog"
	"github.com/uidgen/uidgen/uid/internal/tickgate"
	"github.com/uidgen/uidgen/worker"
)

// Config configures a [DefaultGenerator]. The zero Config is ready to use.
//
// It loads from JSON and YAML. A positive duration under 1 ms is refused, since a
// bare 60 in a file would mean 60 ns.
type Config struct {
	// Layout is the layout of the IDs. On a lease the default is the store's, and otherwise [Standard].
	Layout Layout `json:"layout" yaml:"layout"`

	// MaxWait is the longest that a caller waits for a clock that is behind, or for the
	// worker store. Once the store has been failing for this long, a call that needs it
	// fails at once, until the store answers again. The default is 3 s.
	MaxWait time.Duration `json:"maxWait" yaml:"maxWait"`

	// Logger gets a line at Info for each worker ID that is taken, lost or given back, and
	// rare, rate-limited warnings. The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`

	// Now is the clock; it is called from several goroutines. The default is [time.Now].
	// If it is set, a [DefaultGenerator] calls it under a lock for every ID.
	Now func() time.Time `json:"-" yaml:"-"`

	// After makes every ID larger than this one, such as the highest that another
	// generator has stored. IDs begin in the tick after its tick. If that is in the
	// future it counts as lead, and a generator that would have to wait longer than
	// MaxWait for it refuses to start. Zero means no such bound.
	After ID `json:"after,omitzero" yaml:"after,omitempty"`

	// MaxClockJump is the largest forward step of the clock that the generator follows at
	// once. It ignores a larger step until that has lasted ten minutes. The default is 24 h,
	// or no limit if Now is set. A negative value means no limit.
	MaxClockJump time.Duration `json:"maxClockJump,omitzero" yaml:"maxClockJump,omitempty"`
}

// CachedConfig configures a [CachedGenerator]. The zero CachedConfig is ready to
// use, and it loads from files as [Config] does.
type CachedConfig struct {
	// These are as in [Config].
	Layout       Layout           `json:"layout" yaml:"layout"`
	MaxWait      time.Duration    `json:"maxWait" yaml:"maxWait"`
	Logger       *slog.Logger     `json:"-" yaml:"-"`
	Now          func() time.Time `json:"-" yaml:"-"`
	After        ID               `json:"after,omitzero" yaml:"after,omitempty"`
	MaxClockJump time.Duration    `json:"maxClockJump,omitzero" yaml:"maxClockJump,omitempty"`

	// BoostPower sizes the ring: it holds 2^BoostPower ticks, at 128 bytes each.
	// It is 1 to 16, and the default is 3.
	BoostPower int `json:"boostPower" yaml:"boostPower"`

	// PaddingFactor is the percentage of the ring below which a refill starts.
	// It is 1 to 99, and the default is 50.
	PaddingFactor int `json:"paddingFactor" yaml:"paddingFactor"`

	// ScheduleInterval makes a timer top the ring up this often, even while the generator is idle.
	// By default only calls cause refills. A negative value also stops the generator from watching
	// the clock between refills, so its IDs can then carry old times.
	ScheduleInterval time.Duration `json:"scheduleInterval" yaml:"scheduleInterval"`

	// MaxLead is how far a tick's start may be ahead of the clock. On a lease the default is 2 s,
	// since the next holder inherits the lead. A disposable worker ID has no cap by default.
	MaxLead time.Duration `json:"maxLead" yaml:"maxLead"`

	// RejectedPut runs when a background refill finds the ring full, which is harmless.
	// The default only counts it. Scheduled refills wait for it to return.
	RejectedPut func(Rejection) `json:"-" yaml:"-"`

	// RejectedTake runs when a caller can get no ID: at once if MaxLead is reached, and
	// after MaxWait if the worker store reserves no more time. Its error goes to the
	// caller. If it returns nil, the caller keeps its place in the queue and goes on waiting;
	// NextContext and Fill can be cancelled meanwhile. If the caller still has no ID after the
	// next tick or MaxWait, the handler runs again. It runs less often when many callers wait.
	// The default logs, and returns an [ErrBufferEmpty] that wraps the cause. But on a lease it
	// waits at MaxLead, as [WaitAtMaxLead] does.
	//
	// Both handlers run with no lock held, and may call Stats and Close.
	RejectedTake func(Rejection) error `json:"-" yaml:"-"`
}

const (
	defaultMaxWait       = 3 * time.Second
	defaultMaxClockJump  = 24 * time.Hour
	defaultLeasedLead    = 2 * time.Second
	defaultBoostPower    = 3
	defaultPaddingFactor = 50

	maxBoostPower = 16
	maxRingBits   = 62
)

// orStores returns l, unless that is the zero Layout and the store of a records one.
func (l Layout) orStores(ctx context.Context, a worker.Assigner, log *slog.Logger) (Layout, error) {
	source, ok := a.(worker.LayoutSource)
	if !ok || !l.isZero() {
		return l, nil
	}
	text, err := retry.Await(ctx, safelog.ForStore(log), source.StoreLayout)
	if err != nil {
		return l, fmt.Errorf("uid: reading the store's layout: %w", err)
	}
	return ParseLayout(text)
}

// resolve returns c checked, with its defaults filled in. A nil Now stays nil.
func (c Config) resolve() (Config, error) {
	if c.Layout.isZero() {
		c.Layout = Standard()
	}
	c.MaxWait = cmp.Or(c.MaxWait, defaultMaxWait)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Now == nil { // a custom clock gets no limit, since tests move such clocks forward on purpose
		c.MaxClockJump = cmp.Or(c.MaxClockJump, defaultMaxClockJump)
	}
	s, err := c.Layout.packer()
	if err == nil && (c.After < 0 || c.After > 0 && s.tickOf(int64(c.After)) >= s.ticks.Count-1) {
		err = invalidConfig("After is %d; want 0 to %d, since layout %v has no later tick; `uidgen plan --above` finds a layout that has",
			c.After, s.id(s.ticks.Count-1, 0, 0)-1, c.Layout)
	}
	return c, errors.Join(err,
		checkDuration("MaxWait", c.MaxWait, "for 3s"),
		checkDuration("MaxClockJump", max(c.MaxClockJump, 0), "for the default, or a negative one for no limit"))
}

// resolve returns c checked, with its defaults filled in. A zero ScheduleInterval stays zero.
func (c CachedConfig) resolve() (CachedConfig, error) {
	common, err := c.common().resolve()
	c.Layout, c.MaxWait, c.Logger, c.MaxClockJump = common.Layout, common.MaxWait, common.Logger, common.MaxClockJump
	c.BoostPower = cmp.Or(c.BoostPower, defaultBoostPower)
	c.PaddingFactor = cmp.Or(c.PaddingFactor, defaultPaddingFactor)

	mostBoost := maxBoostPower
	if err == nil {
		mostBoost = min(mostBoost, maxRingBits-c.Layout.SeqBits)
	}
	return c, errors.Join(err,
		checkRange("BoostPower", c.BoostPower, mostBoost),
		checkRange("PaddingFactor", c.PaddingFactor, 99),
		checkDuration("ScheduleInterval", max(c.ScheduleInterval, 0), "for the default, or a negative one to ignore the clock"),
		checkDuration("MaxLead", c.MaxLead, "for the default"))
}

// forManager returns the manager's settings. c must be resolved, and s is its layout's packer.
func (c Config) forManager(a worker.Assigner, s *packer) tickgate.Config {
	var firstTick int64
	if c.After > 0 {
		firstTick = s.tickOf(int64(c.After)) + 1
	}
	inUTC := c.Layout
	inUTC.Epoch = inUTC.Epoch.UTC()
	return tickgate.Config{
		Assigner: a, Request: worker.Request{MaxID: s.maxWorker, Layout: inUTC.String()}, Ticks: s.ticks,
		FirstTick: firstTick, MaxWait: c.MaxWait, Now: c.Now, MaxClockJump: c.MaxClockJump, Logger: c.Logger,
	}
}

func (c CachedConfig) common() Config {
	return Config{Layout: c.Layout, MaxWait: c.MaxWait, Logger: c.Logger, Now: c.Now, After: c.After, MaxClockJump: c.MaxClockJump}
}

func checkRange(field string, n, most int) error {
	if n < 1 || n > most {
		return invalidConfig("%s is %d; want 1 to %d", field, n, most)
	}
	return nil
}

func checkDuration(field string, d time.Duration, zeroMeans string) error {
	if d != 0 && d < time.Millisecond {
		return invalidConfig("%s is %v; want 1ms or more (a bare number counts nanoseconds), or zero %s", field, d, zeroMeans)
	}
	return nil
}
