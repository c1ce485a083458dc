package main

// Flags that several subcommands share, and the kinds of value that they take.

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker"
)

// A word is an enum flag's value, in whatever case it was typed.
type word string

func (w *word) UnmarshalText(text []byte) error {
	*w = word(strings.ToLower(unquote(string(text))))
	return nil
}

func unquote(s string) string { return strings.Trim(s, " \t\r\n\"'") }

// An instant is an RFC 3339 time. One without a zone is refused, as it is for an epoch.
type instant struct{ time.Time }

func (i *instant) Decode(ctx *kong.DecodeContext) error {
	var s string
	if err := ctx.Scan.PopValueInto("time", &s); err != nil {
		return err
	}
	s = strings.Replace(strings.ToUpper(unquote(s)), " ", "T", 1)
	var err error
	if i.Time, err = time.Parse(time.RFC3339, s); err == nil {
		return nil
	}
	for _, midnight := range []string{"", "T00:00:00"} {
		if _, err := time.Parse(time.RFC3339, s+midnight+"Z"); err == nil {
			return fmt.Errorf("%q has no zone; write %[2]sZ for UTC, or an offset as in %[2]s+08:00", s, s+midnight)
		}
	}
	return fmt.Errorf("%q is not a time like 2026-01-31T09:00:00Z", s)
}

type layoutFlag struct {
	Layout uid.Layout `placeholder:"L" help:"A preset (standard, wide, baidu, twitter, genidjs, mini) or a form like 41/10/12/1ms@2020-01-01T00:00:00Z. Default: standard."`
}

func (f layoutFlag) given() bool { return f.Layout.TimeBits != 0 }

func (f layoutFlag) layout() uid.Layout {
	if f.given() {
		return f.Layout
	}
	return uid.Standard()
}

type generatorFlags struct {
	layoutFlag
	Generator        word          `enum:"cached,default" default:"cached" help:"cached borrows future time; default never runs ahead of the clock."`
	MaxWait          time.Duration `default:"3s" help:"Longest wait for a clock that is behind, or for the store."`
	BoostPower       int           `default:"3" help:"Cached: the ring holds 2^N ticks, 1 to 16."`
	PaddingFactor    int           `default:"50" help:"Cached: refill below this percentage, 1 to 99."`
	ScheduleInterval time.Duration `default:"1s" help:"Cached: how often to drop stale ticks; -1s for never."`
	MaxLead          time.Duration `default:"${maxLead}" help:"Cached: how far IDs may run ahead of the clock; 0 for no cap."`
}

// use runs f on a generator, and closes it.
func (g generatorFlags) use(ctx context.Context, a worker.Assigner, onEmpty func(uid.Rejection) error, f func(uid.Generator) error) error {
	var gen uid.Generator
	var err error
	if g.Generator == "default" {
		gen, err = uid.NewDefault(ctx, a, uid.Config{Layout: g.Layout, MaxWait: g.MaxWait})
	} else {
		gen, err = uid.NewCached(ctx, a, uid.CachedConfig{
			Layout: g.Layout, MaxWait: g.MaxWait, BoostPower: g.BoostPower, PaddingFactor: g.PaddingFactor,
			ScheduleInterval: g.ScheduleInterval, MaxLead: g.MaxLead, RejectedTake: onEmpty,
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

// waitOutLead makes --max-lead a speed limit. A store that is down is still an error.
func waitOutLead(r uid.Rejection) error {
	if errors.Is(r.Cause, uid.ErrMaxLead) {
		return nil
	}
	return r.Cause
}
