package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func parse(input string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	err = new(parseCmd).run(strings.NewReader(input), &out, &errOut)
	return out.String(), errOut.String(), err
}

const parsed = "270892177293320193 time=2026-01-01T00:00:00Z worker=1 sequence=1\n"

func TestParseReadsWhatPeoplePaste(t *testing.T) {
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("270892177293320193\r\n")
	require.NoError(t, err)
	for _, input := range []string{
		"270892177293320193",
		"\n\t 270892177293320193\u00a0\r\n\r\n",
		"\ufeff270892177293320193\n",
		powerShell,
		`"270892177293320193",`,
		`="270892177293320193"`,
		"“270892177293320193”",
		"'270892177293320193",
		"07gk700000801",
	} {
		stdout, stderr, err := parse(input)
		require.NoError(t, err, stderr)
		assert.Equal(t, parsed, stdout, "%q", input)
	}
}

func TestParseGoesOnAfterABadLine(t *testing.T) {
	for line, cause := range map[string]string{
		"1.80364E+17":              `"1.80364E+17": a spreadsheet has rounded it`,
		"-8989010000000000000":     "past its layout's end",
		"id":                       "want decimal digits",
		"270 892 177":              "want decimal digits",
		"1\r2\r":                   "end in CR alone",
		"0000000000033":            "may be decimal or base 32",
		strings.Repeat("1", 4097):  "longer than 4 KiB",
		strings.Repeat(" ", 1<<20): "longer than 4 KiB",
	} {
		stdout, stderr, err := parse("270892177293320193\n\n" + line + "\n270892177293320193\n")
		require.ErrorContains(t, err, "could not parse 1 of")
		assert.Equal(t, parsed+parsed, stdout)
		assert.Regexp(t, `^uidgen: line 3: [^\n]{10,200}\n$`, stderr)
		assert.Contains(t, stderr, cause)
	}
}

func FuzzParseInput(f *testing.F) {
	f.Add("1\r\n\"2\"\n\nx")
	f.Add("\xff\xfe1\x00\n\x00")
	f.Fuzz(func(t *testing.T, input string) {
		stdout, stderr, err := parse(input)
		require.Equal(t, stderr != "", err != nil)
		require.LessOrEqual(t, strings.Count(stdout+stderr, "\n"), strings.Count(input, "\n")+1)
	})
}
