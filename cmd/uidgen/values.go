package main

// The kinds of value that flags and variables take.

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/uid"
)

func unquote(s string) string { return address.Unquote(s) }

// decimalNumbers replaces kong's readers of numbers, which follow Go's syntax: they
// would make worker 010 the same as worker 8.
func decimalNumbers() []kong.Option {
	return []kong.Option{
		kong.KindMapper(reflect.Int, mapper(func(s string) (int, error) { return parseWhole[int](s, strconv.IntSize) })),
		kong.KindMapper(reflect.Int64, mapper(func(s string) (int64, error) { return parseWhole[int64](s, 64) })),
		kong.KindMapper(reflect.Float64, mapper(realNumber)),
		kong.TypeMapper(reflect.TypeFor[uid.ID](), mapper(uid.ParseID)),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), mapper(duration)),
	}
}

func mapper[T any](parse func(string) (T, error)) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		var s string
		if err := ctx.Scan.PopValueInto("number", &s); err != nil {
			return err
		}
		if s = unquote(s); s == "" {
			return errBlankValue
		}
		v, err := parse(s)
		target.Set(reflect.ValueOf(v).Convert(target.Type()))
		return err
	}
}

var errBlankValue = errors.New("it is set but blank; give it a value, or unset it")

func parseWhole[T int | int64](s string, bits int) (T, error) {
	n, err := strconv.ParseInt(s, 10, bits)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%q does not fit in %d bits", s, bits)
	} else if err != nil {
		return 0, fmt.Errorf("%q is not a whole number; want decimal digits only, as in 1000", s)
	}
	return T(n), nil
}

func realNumber(s string) (float64, error) {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || strings.Trim(s, "0123456789.eE+-") != "" {
		return 0, fmt.Errorf("%q is not a decimal number like 1000, 0.5 or 2e6", s)
	}
	return n, nil
}

var inDays = regexp.MustCompile(`^([+-]?[0-9]{1,5})d$`)

// duration reads Go's durations in any case, and whole days.
func duration(s string) (time.Duration, error) {
	text := strings.ToLower(s)
	if m := inDays.FindStringSubmatch(text); m != nil {
		hours, err := time.ParseDuration(m[1] + "h")
		return 24 * hours, err
	}
	d, err := time.ParseDuration(text)
	if err != nil || strings.HasSuffix(s, "M") { // 1M may mean a month
		return 0, fmt.Errorf("%q is not a duration like 500ms, 3s, 1h30m or 7d", s)
	}
	return d, nil
}

// A word is an enum flag's value, in whatever case it was typed.
type word string

func (w *word) UnmarshalText(text []byte) error {
	*w = word(strings.ToLower(unquote(string(text))))
	return nil
}

// is reports whether the flag was given with this value.
func (w *word) is(value word) bool { return w != nil && *w == value }

// A setting is text that knows whether it was given, so that a variable which a
// missing secret left blank is not taken for one that was left out.
type setting struct {
	text  string
	given bool
}

func (s *setting) UnmarshalText(text []byte) error {
	*s = setting{string(text), true}
	return nil
}

func (s setting) String() string { return unquote(s.text) }
func (s setting) set() bool      { return s.String() != "" }

// bothNames names a flag and its variable.
func bothNames(flag string) string {
	return "--" + flag + " or UIDGEN_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// started is what "now" means, so that all flags of one run agree on it.
var started = time.Now().UTC().Truncate(time.Millisecond)

// An instant is an RFC 3339 time, "now", or a signed span from now. A time without a
// zone is refused, as it is for an epoch.
type instant struct{ time.Time }

func (i *instant) Decode(ctx *kong.DecodeContext) (err error) {
	var s string
	if err := ctx.Scan.PopValueInto("time", &s); err != nil {
		return err
	}
	*i, err = parseInstant(unquote(s), started)
	return err
}

func parseInstant(s string, now time.Time) (instant, error) {
	if s == "" {
		return instant{}, errBlankValue
	}
	offset := s
	if len(s) >= 3 && strings.EqualFold(s[:3], "now") {
		if offset = strings.ReplaceAll(s[3:], " ", ""); offset == "" {
			return instant{now}, nil
		}
	}
	if d, err := duration(offset); err == nil && strings.ContainsAny(offset[:1], "+-") {
		return instant{now.Add(d)}, nil
	} else if err == nil {
		return instant{}, fmt.Errorf("%q has no sign; write -%[2]s for the past, or +%[2]s for the future", s, offset)
	}

	stamp := strings.Replace(strings.ToUpper(s), " ", "T", 1)
	if t, err := time.Parse(time.RFC3339, stamp); err == nil {
		return instant{t}, nil
	}
	for _, midnight := range []string{"", "T00:00:00"} {
		if _, err := time.Parse(time.RFC3339, stamp+midnight+"Z"); err == nil {
			return instant{}, fmt.Errorf("%q has no zone; write %[2]sZ for UTC, or an offset as in %[2]s+08:00", s, stamp+midnight)
		}
	}
	return instant{}, fmt.Errorf("%q is not a time like 2026-01-31T09:00:00Z, now, -24h or -7d", s)
}

// shareFormat makes each subcommand ignore a UIDGEN_FORMAT that only others have.
// One that none has is a slip, and is still refused.
func shareFormat(k *kong.Kong) error {
	var formats []*kong.Flag
	for _, command := range k.Model.Children {
		if i := slices.IndexFunc(command.Flags, func(f *kong.Flag) bool { return f.Name == "format" }); i >= 0 {
			formats = append(formats, command.Flags[i])
		}
	}
	format := strings.ToLower(unquote(os.Getenv("UIDGEN_FORMAT")))
	has := func(f *kong.Flag) bool { return f.EnumMap()[format] }
	if slices.ContainsFunc(formats, has) {
		for _, f := range slices.DeleteFunc(formats, has) {
			f.Tag.Envs = nil
		}
	}
	return nil
}
