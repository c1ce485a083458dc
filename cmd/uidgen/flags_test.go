package main

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parseLine(t *testing.T, line string) (*cli, *kong.Context, error) {
	t.Helper()
	c, args := new(cli), splitLine(t, line)
	ctx, err := newParser(c).Parse(args)
	return c, ctx, err
}

// splitLine reads a line as a shell would: it sets the variables, and returns the
// arguments. In the line, ␣ is a space.
func splitLine(t *testing.T, line string) (args []string) {
	t.Helper()
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "UIDGEN_") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for field := range strings.SplitSeq(line, " ") {
		field = strings.ReplaceAll(field, "␣", " ")
		if name, value, _ := strings.Cut(field, "="); strings.HasPrefix(name, "UIDGEN_") {
			t.Setenv(name, value)
		} else {
			args = append(args, field)
		}
	}
	return args
}

// The test walks the flags, so that it covers those added later too.
func TestEveryNumberIsDecimal(t *testing.T) {
	tried, parser := 0, newParser(new(cli)) // one serves all lines, since building it is slow
	for _, command := range parser.Model.Children {
		for _, flag := range command.Flags {
			kind := flag.Target.Type()
			if kind.Kind() == reflect.Pointer {
				kind = kind.Elem()
			}
			if !kind.ConvertibleTo(reflect.TypeFor[float64]()) || kind == reflect.TypeFor[time.Duration]() {
				continue
			}
			tried++
			forms := []string{command.Name + " --" + flag.Name + "=#"}
			if len(flag.Envs) > 0 {
				forms = append(forms, flag.Envs[0]+"=# "+command.Name)
			}
			for _, form := range forms {
				for _, ten := range []string{"10", "010", "0010", `"10"`, "␣10\r"} {
					line := strings.Replace(form, "#", ten, 1)
					ctx, err := parser.Parse(splitLine(t, line))
					require.NoError(t, err, line)
					for _, got := range ctx.Flags() {
						if got.Name == flag.Name {
							assert.EqualValues(t, 10, reflect.Indirect(got.Target).Convert(reflect.TypeFor[int64]()).Int(), line)
						}
					}
				}
				for _, odd := range []string{"0x10", "0o10", "0b10", "1_000", "1,000", "0x1p4", "Inf", "NaN", "10k", "", "␣"} {
					line := strings.Replace(form, "#", odd, 1)
					_, err := parser.Parse(splitLine(t, line))
					require.Error(t, err, line)
					assert.Regexp(t, "--"+flag.Name+": .*(decimal|blank)", err.Error(), line)
				}
			}
		}
	}
	assert.Greater(t, tried, 15)
}

func TestFormatVariableIsIgnoredWhereItCannotApply(t *testing.T) {
	c, _, err := parseLine(t, "UIDGEN_FORMAT=Base32 parse")
	require.NoError(t, err)
	assert.Equal(t, []word{"text", "text", "base32"}, []word{c.Parse.Format, c.Workers.Format, c.Next.Format})

	c, _, err = parseLine(t, "UIDGEN_FORMAT=baidu next")
	require.NoError(t, err)
	assert.Equal(t, []word{"baidu", "decimal"}, []word{c.Parse.Format, c.Next.Format})

	for _, line := range []string{"UIDGEN_FORMAT=jsno parse", "parse --format base32"} {
		_, _, err = parseLine(t, line)
		assert.ErrorContains(t, err, "must be one of", line)
	}
}

func TestInstants(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"now": 0, "NOW": 0, "-24h": -24 * time.Hour, "+90m": 90 * time.Minute, "-7d": -7 * 24 * time.Hour,
		"now-1H30m": -90 * time.Minute, "now + 010s": 10 * time.Second,
		"2026-03-10T13:00:00Z": time.Hour, "2026-03-10 12:00:00+08:00": -8 * time.Hour,
	} {
		got, err := parseInstant(text, now)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.Sub(now), text)
	}
	for text, cause := range map[string]string{
		"24h": "write -24h for the past", "2026-03-10": "2026-03-10T00:00:00Z", "yesterday": "not a time",
		"-1M": "not a time", "-999999d": "not a time", "-24": "not a time", "nowish": "not a time", "1773144000": "not a time",
	} {
		_, err := parseInstant(text, now)
		assert.ErrorContains(t, err, cause, text)
	}
}
