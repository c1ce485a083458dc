package uid

import (
	"cmp"
	"errors"
	"log/slog"
	"time"
)

// Config configures a [DefaultGenerator]. The zero Config is ready to use.
//
// It loads from JSON and YAML. A positive duration under 1 ms is refused, since a
// bare 60 in a file would mean 60 ns.
type Config struct {
	// Layout is the layout of the IDs. The default is [Standard].
	Layout Layout `json:"layout" yaml:"layout"`

	// MaxWait is the longest that a caller waits for a clock that is behind, or
	// for the worker store. The default is 3 s.
	MaxWait time.Duration `json:"maxWait" yaml:"maxWait"`

	// Logger gets rare, rate-limited warnings. The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`

	// Now is the clock; it is called from several goroutines. The default is [time.Now].
	Now func() time.Time `json:"-" yaml:"-"`
}

// CachedConfig configures a [CachedGenerator]. The zero CachedConfig is ready to
// use, and it loads from files as [Config] does.
type CachedConfig struct {
	// These are as in [Config].
	Layout  Layout           `json:"layout" yaml:"layout"`
	MaxWait time.Duration    `json:"maxWait" yaml:"maxWait"`
	Logger  *slog.Logger     `json:"-" yaml:"-"`
	Now     func() time.Time `json:"-" yaml:"-"`

	// BoostPower sizes the ring: it holds 2^BoostPower ticks, at 128 bytes each.
	// It is 1 to 16, and the default is 3.
	BoostPower int `json:"boostPower" yaml:"boostPower"`

	// PaddingFactor is the percentage of the ring below which a refill starts.
	// It is 1 to 99, and the default is 50.
	PaddingFactor int `json:"paddingFactor" yaml:"paddingFactor"`

	// ScheduleInterval is how often stale ticks are dropped and the ring topped up.
	// The default is 1 s. A negative one turns this off, and a quiet generator's
	// IDs then carry old times.
	ScheduleInterval time.Duration `json:"scheduleInterval" yaml:"scheduleInterval"`

	// MaxLead is how far a tick's start may lead the clock. The default is no cap.
	MaxLead time.Duration `json:"maxLead" yaml:"maxLead"`

	// RejectedPut runs when a background refill finds the ring full, which costs
	// nothing. The default only counts it. Scheduled refills wait for it to return.
	RejectedPut func(Rejection) `json:"-" yaml:"-"`

	// RejectedTake runs when the ring is empty because MaxLead is reached, or
	// because a reservation has not come within MaxWait. Its error goes to the
	// caller. If it returns nil, the caller waits and tries again; Fill is the form
	// that can be cancelled. The default logs, and returns an [ErrBufferEmpty] that
	// wraps the cause.
	//
	// Both handlers run with no lock held, and may call Stats and Close.
	RejectedTake func(Rejection) error `json:"-" yaml:"-"`
}

// A Rejection tells a handler of [CachedConfig] what happened.
type Rejection struct {
	// Cause is ringbuffer.ErrFull for a put. For a take it is [ErrMaxLead], or
	// else wraps the worker store's last error.
	Cause error
	Stats Stats
}

const (
	defaultMaxWait          = 3 * time.Second
	defaultBoostPower       = 3
	defaultPaddingFactor    = 50
	defaultScheduleInterval = time.Second

	maxBoostPower = 16
	maxRingBits   = 62
)

// resolve returns c checked, with its defaults filled in.
func (c Config) resolve() (Config, error) {
	if c.Layout.isZero() {
		c.Layout = Standard()
	}
	c.MaxWait = cmp.Or(c.MaxWait, defaultMaxWait)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Now == nil {
		c.Now = time.Now
	}
	return c, errors.Join(c.Layout.Validate(), checkDuration("MaxWait", c.MaxWait, "for 3s"))
}

// resolve returns c checked, with its defaults filled in.
func (c CachedConfig) resolve() (CachedConfig, error) {
	common, err := c.common().resolve()
	c.Layout, c.MaxWait, c.Logger, c.Now = common.Layout, common.MaxWait, common.Logger, common.Now
	c.BoostPower = cmp.Or(c.BoostPower, defaultBoostPower)
	c.PaddingFactor = cmp.Or(c.PaddingFactor, defaultPaddingFactor)
	c.ScheduleInterval = cmp.Or(c.ScheduleInterval, defaultScheduleInterval)

	mostBoost := maxBoostPower
	if err == nil {
		mostBoost = min(mostBoost, maxRingBits-c.Layout.SeqBits)
	}
	return c, errors.Join(err,
		checkRange("BoostPower", c.BoostPower, mostBoost),
		checkRange("PaddingFactor", c.PaddingFactor, 99),
		checkDuration("ScheduleInterval", max(c.ScheduleInterval, 0), "for 1s, or a negative one for none"),
		checkDuration("MaxLead", c.MaxLead, "for no cap"))
}

func (c CachedConfig) common() Config {
	return Config{Layout: c.Layout, MaxWait: c.MaxWait, Logger: c.Logger, Now: c.Now}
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
