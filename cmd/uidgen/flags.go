package main

// Flags that several subcommands share.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

type layoutFlag struct {
	Layout uid.Layout `placeholder:"L" help:"A preset (milli, wide, standard, baidu, twitter, genidjs, mini) or a form like 41/10/12/1ms@2020-01-01T00:00:00Z. Default: ${layout=the store's}."`
}

func (f layoutFlag) given() bool { return f.Layout != uid.Layout{} }

// refuseBlank refuses a blank layout, whose default could differ from what other processes use.
func (f layoutFlag) refuseBlank(ctx *kong.Context) error {
	if !f.given() && slices.ContainsFunc(ctx.Flags(), func(f *kong.Flag) bool { return f.Name == "layout" && f.Set }) {
		return fmt.Errorf("%s is set but blank, and a default in its place could repeat IDs; give it a value, or unset it", bothNames("layout"))
	}
	return nil
}

// adopt takes the layout that a store records, which may be none, unless the flag has another.
func (f *layoutFlag) adopt(recorded uid.Layout) error {
	if !f.given() {
		f.Layout = recorded
	} else if recorded != (uid.Layout{}) && !f.Layout.Equal(recorded) {
		return fmt.Errorf("--layout is %v, but the store has %v; leave the flag out, and unset UIDGEN_LAYOUT", f.Layout, recorded)
	}
	return nil
}

type generatorFlags struct {
	layoutFlag
	Generator        *word          `enum:"cached,default" placeholder:"KIND" help:"cached borrows future time; default never runs ahead of the clock. Default: cached."`
	MaxWait          time.Duration  `default:"3s" help:"Once started, the longest wait for a clock that is behind, or for the store."`
	MaxClockJump     time.Duration  `default:"24h" help:"A larger forward step of the clock is believed only after ten minutes; -1s for no limit."`
	After            uid.ID         `placeholder:"ID" help:"Issue only IDs above this one, such as the highest that you have stored."`
	BoostPower       int            `default:"3" help:"Cached: the ring holds 2^N ticks, 1 to 16."`
	PaddingFactor    int            `default:"50" help:"Cached: refill below this percentage, 1 to 99."`
	ScheduleInterval time.Duration  `placeholder:"DURATION" help:"Cached: also refill this often while idle; -1s lets IDs carry old times. Default: only calls cause refills."`
	MaxLead          *time.Duration `placeholder:"DURATION" help:"Cached: how far IDs may run ahead of the clock. Default: ${maxLead}."`
}

func (g generatorFlags) Validate(ctx *kong.Context) error { return g.refuseBlank(ctx) }

// use runs f on a generator, and closes it.
func (g generatorFlags) use(ctx context.Context, a worker.Assigner, onEmpty func(uid.Rejection) error, f func(uid.Generator) error) error {
	var gen uid.Generator
	var err error
	if g.Generator.is("default") {
		gen, err = uid.NewDefault(ctx, a, uid.Config{Layout: g.Layout, MaxWait: g.MaxWait, MaxClockJump: g.MaxClockJump, After: g.After})
	} else {
		gen, err = uid.NewCached(ctx, a, uid.CachedConfig{
			Layout: g.Layout, MaxWait: g.MaxWait, MaxClockJump: g.MaxClockJump, After: g.After,
			BoostPower: g.BoostPower, PaddingFactor: g.PaddingFactor, ScheduleInterval: g.ScheduleInterval,
			MaxLead: *cmp.Or(g.MaxLead, new(time.Duration)), RejectedTake: onEmpty,
		})
	}
	if err != nil {
		return err
	}
	defer func() {
		// The IDs stand whether or not the release arrives, so this is no failure.
		if err := gen.Close(); err != nil {
			complain(err)
		}
	}()
	return f(gen)
}
