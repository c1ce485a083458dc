package publicid

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// parseOneByOne is the obvious form of parseDigits.
func parseOneByOne(s string) (b block, ok bool) {
	if len(s) != blockDigits || s[0] > '7' {
		return block{}, false
	}
	for i := range blockDigits {
		digit := strings.IndexByte(alphabet, lower(s[i]))
		if digit < 0 {
			return block{}, false
		}
		b = block{b.hi<<5 | b.lo>>59, b.lo<<5 | uint64(digit)}
	}
	return b, true
}

func FuzzParseDigits(f *testing.F) {
	for _, s := range []string{"2epszb00y3v8e10dypf36qeg6s", strings.Repeat("7", 26), "7" + strings.Repeat("Z", 25), strings.Repeat("8", 26)} {
		f.Add(s)
	}
	for i := range blockDigits {
		f.Add(strings.Repeat("0", i) + "u" + strings.Repeat("0", blockDigits-1-i))
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, wantOK := parseOneByOne(s)
		got, ok := parseDigits([]byte(s))
		require.Equal(t, wantOK, ok)
		if ok {
			require.Equal(t, want, got)
		}
	})
}

func FuzzPutDigits(f *testing.F) {
	f.Add(uint64(0), uint64(0))
	f.Add(uint64(0xfedcba9876543210), uint64(0x89abcdef01234567))
	f.Fuzz(func(t *testing.T, hi, lo uint64) {
		want := make([]byte, blockDigits)
		for i, b := blockDigits-1, (block{hi, lo}); i >= 0; i-- {
			want[i] = alphabet[b.lo&31]
			b = block{b.hi >> 5, b.hi<<59 | b.lo>>5}
		}
		var got [blockDigits]byte
		block{hi, lo}.putDigits(&got)
		require.Equal(t, string(want), string(got[:]))
	})
}
