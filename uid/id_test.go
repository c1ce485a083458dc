package uid_test

import (
	"database/sql"
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

func TestParseIDNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                        "digits only",
		"+7":                      "digits only",
		"1_000":                   "digits only",
		"99999999999999999999x":   "digits only",
		"9223372036854775808":     "above the largest",
		"18446744073709551616":    "above the largest",
		"-8989010000000000000":    "past its layout's end",
		"5.4029205e+17":           "quote the ID in YAML",
		"1.80364E+17":             "spreadsheet",
		"1,80364e+17":             "spreadsheet",
		strings.Repeat("9", 5000): `9"…: it is above`,
	} {
		_, err := uid.ParseID(text)
		require.ErrorIs(t, err, uid.ErrInvalidID, "%q", text)
		assert.ErrorContains(t, err, cause)
	}
}

func TestBase32(t *testing.T) {
	// Stored text forms must never change.
	for id, text := range map[uid.ID]string{
		0: "0000000000000", 99: "0000000000033", 100: "0000000000034",
		180363646902239241: "05067S0001009", math.MaxInt64: "7ZZZZZZZZZZZZ",
	} {
		assert.Equal(t, text, id.Base32())
	}
	id, err := uid.ParseBase32("oOoOoOoOoiLzz")
	require.NoError(t, err)
	assert.Equal(t, "00000000011ZZ", id.Base32())
	id, err = uid.ParseBase32("05067-s000-1009")
	require.NoError(t, err)
	assert.Equal(t, uid.ID(180363646902239241), id)

	for _, bad := range []string{"", "33", "8000000000000", "G000000000000", "000000000000U", "00000000000é", "00000000000000", "-0000000000033", "0000000000033-", "-------------"} {
		_, err := uid.ParseBase32(bad)
		assert.ErrorIs(t, err, uid.ErrInvalidID, "%q", bad)
	}
}

func TestTextRoundTripsAndSorts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		a, b := uid.ID(rng.Int64()>>rng.IntN(63)), uid.ID(rng.Int64()>>rng.IntN(63))
		require.Equal(t, a < b, a.Base32() < b.Base32())
		fromBase32, err := uid.ParseBase32(a.Base32())
		require.NoError(t, err)
		text, err := a.MarshalText()
		require.NoError(t, err)
		var fromText uid.ID
		require.NoError(t, fromText.UnmarshalText(text))
		require.Equal(t, []uid.ID{a, a}, []uid.ID{fromBase32, fromText})
	}
}

func TestJSON(t *testing.T) {
	out, err := json.Marshal(map[uid.ID]uid.ID{5: 9007199254740993})
	require.NoError(t, err)
	assert.Equal(t, `{"5":"9007199254740993"}`, string(out))

	const before, refused = 42, -1
	for in, want := range map[string]uid.ID{
		`7`: 7, `"7"`: 7, `"\u0037"`: 7, `9007199254740993`: 9007199254740993, `null`: before,
		`""`: refused, `-1`: refused, `1.5`: refused, `1e3`: refused, `true`: refused, `"null"`: refused, `[7]`: refused,
	} {
		id := uid.ID(before)
		err := json.Unmarshal([]byte(in), &id)
		if want == refused {
			require.ErrorIs(t, err, uid.ErrInvalidID, in)
			want = before
		} else {
			require.NoError(t, err, in)
		}
		assert.Equal(t, want, id, in)
	}
}

func TestSQL(t *testing.T) {
	for _, src := range []any{int64(7), uint64(7), []byte("7"), "7"} {
		var id uid.ID
		require.NoError(t, id.Scan(src))
		assert.Equal(t, uid.ID(7), id)
	}
	for _, src := range []any{nil, int64(-1), uint64(1 << 63), 7.0, "x"} {
		assert.ErrorIs(t, new(uid.ID).Scan(src), uid.ErrInvalidID, "%v", src)
	}
	assert.ErrorContains(t, new(uid.ID).Scan(nil), "*uid.ID")
	v, err := sql.Null[uid.ID]{V: 7, Valid: true}.Value()
	require.NoError(t, err)
	assert.Equal(t, int64(7), v)
}

func TestAppendingDoesNotAllocate(t *testing.T) {
	buf, id := make([]byte, 0, 64), uid.ID(math.MaxInt64)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		buf, _ = id.AppendText(buf[:0])
		buf = id.AppendBase32(buf)
	}))
	assert.Equal(t, "92233720368547758077ZZZZZZZZZZZZ", string(buf))
}

// agree checks a parser's result against digits read by math/big.
func agree(t *testing.T, id uid.ID, err error, wellFormed bool, digits string, base int) {
	t.Helper()
	if want, _ := new(big.Int).SetString(digits, base); wellFormed && want.IsInt64() {
		require.NoError(t, err)
		require.Equal(t, want.Int64(), int64(id))
	} else {
		require.ErrorIs(t, err, uid.ErrInvalidID)
	}
}

func FuzzParseID(f *testing.F) {
	for _, s := range []string{"0", "007", "9223372036854775807", "9223372036854775808", "-1", "1.8E+17"} {
		f.Add(s)
	}
	form := regexp.MustCompile(`^[0-9]+$`)
	f.Fuzz(func(t *testing.T, s string) {
		id, err := uid.ParseID(s)
		agree(t, id, err, form.MatchString(s), s, 10)
	})
}

func FuzzParseBase32(f *testing.F) {
	for _, s := range []string{"05067S0001009", "7zzzzzzzzzzzz", "8000000000000", "OIL0000000000", "05067-S000-1009", "-0000000000033"} {
		f.Add(s)
	}
	form := regexp.MustCompile(`^([0-9A-TV-Za-tv-z]-*){12}[0-9A-TV-Za-tv-z]$`)
	f.Fuzz(func(t *testing.T, s string) {
		digits := strings.Map(func(r rune) rune {
			return rune("?0123456789abcdefghijklmnopqrstuv011"[1+strings.IndexRune("0123456789ABCDEFGHJKMNPQRSTVWXYZOIL", r)])
		}, strings.ToUpper(strings.ReplaceAll(s, "-", "")))
		id, err := uid.ParseBase32(s)
		agree(t, id, err, form.MatchString(s), digits, 32)
	})
}
