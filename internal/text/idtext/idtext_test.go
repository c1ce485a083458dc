package idtext

import (
	"errors"
	"math"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]uid.ID{
		"0":                0,
		"007":              7,
		"1234567890123":    1234567890123,
		"0000000000001":    1, // the same in both
		"0-000000000012":   34,
		"0000-0000-00012":  34,
		"000000000001a":    42,
		"07GK-7000-00801":  270892177293320193,
		" =“12”,\r\n":      12,
		"00000000000012":   12, // too long for base 32
		"7ZZZZZZZZZZZZ":    math.MaxInt64,
		"1-000000000000\n": 1 << 60,
	} {
		id, err := Parse(text, uid.Standard())
		assert.NoError(t, err, text)
		assert.Equal(t, want, id, text)
	}
	for text, cause := range map[string]string{
		"":               "want decimal digits only$",
		"0000000000012":  "write 12 for decimal, or 0-000000000012 for base 32$",
		"7GK700000801":   "not 13 characters of base 32 either$",
		"-1234567890123": "negative",
		"1.80364E+17":    "export the column as text, or quote the ID in YAML$",
	} {
		_, err := Parse(text, uid.Standard())
		assert.Regexp(t, cause, err, text)
	}
}

func TestDigitsAreDecimalIfBase32WouldNotFit(t *testing.T) {
	id, err := Parse("0123456789012", uid.Mini())
	require.NoError(t, err)
	assert.Equal(t, uid.ID(123456789012), id)
}

var advice = regexp.MustCompile(`write (\S+) for decimal, or (\S+) for base 32`)

// Each spelling that an error advises is accepted, and gives the ID that it promises.
func FuzzParse(f *testing.F) {
	for _, text := range []string{"0000000000010", "'0123456789012'", "0999999999999", "-", "0-"} {
		f.Add(text, false)
		f.Add(text, true)
	}
	f.Fuzz(func(t *testing.T, text string, mini bool) {
		l := uid.Standard()
		if mini {
			l = uid.Mini()
		}
		_, err := Parse(text, l)
		if !errors.Is(err, ErrAmbiguous) {
			return
		}
		spellings := advice.FindStringSubmatch(err.Error())[1:]
		for i, parse := range []func(string) (uid.ID, error){uid.ParseID, uid.ParseBase32} {
			want, err := parse(Trim(text))
			require.NoError(t, err)
			got, err := Parse(spellings[i], l)
			require.NoError(t, err)
			require.Equal(t, want, got)
			_, err = l.Decompose(got)
			require.NoError(t, err)
		}
	})
}
