package publicid

import "strings"

const (
	alphabet    = "0123456789abcdefghjkmnpqrstvwxyz"
	blockDigits = 26 // 130 bits, of which the first two are 0
)

// A block is a number of 128 bits.
type block struct{ hi, lo uint64 }

func (b block) appendDigits(text []byte) []byte {
	var digits [blockDigits]byte
	for i := blockDigits - 1; i >= 0; i-- {
		digits[i] = alphabet[b.lo&31]
		b = block{b.hi >> 5, b.hi<<59 | b.lo>>5}
	}
	return append(text, digits[:]...)
}

// parseDigits reverses appendDigits. It refuses a first digit above 7, whose top bits
// would drop out and give the block more spellings.
func parseDigits(s string) (b block, ok bool) {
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

// cutPrefixFold is strings.CutPrefix for s in any case, and a prefix in lower case.
func cutPrefixFold(s, prefix string) (rest string, ok bool) {
	for i := range len(prefix) {
		if i == len(s) || lower(s[i]) != prefix[i] {
			return "", false
		}
	}
	return s[len(prefix):], true
}

// lower knows ASCII alone. By Unicode's rules, the Kelvin sign would pass for a k.
func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
