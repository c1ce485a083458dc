package publicid

import (
	"encoding/binary"
	"slices"
)

const (
	alphabet    = "0123456789abcdefghjkmnpqrstvwxyz"
	blockDigits = 26 // 130 bits, of which the first two are 0
)

// pairs holds the two digits of each number of 10 bits.
var pairs = func() (t [1 << 10][2]byte) {
	for n := range t {
		t[n] = [2]byte{alphabet[n>>5], alphabet[n&31]}
	}
	return t
}()

// values holds the value of each digit, in either case, and -1 for other bytes.
var values = func() (t [256]int8) {
	for c := range t {
		t[c] = int8(slices.Index([]byte(alphabet), lower(byte(c))))
	}
	return t
}()

// A block is a number of 128 bits. Its text is converted in four groups: the first
// two digits, and then three of eight digits, which are 40 bits each.
type block struct{ hi, lo uint64 }

func (b block) putDigits(digits *[blockDigits]byte) {
	*(*[2]byte)(digits[:]) = pairs[b.hi>>56]
	putEight((*[8]byte)(digits[2:]), b.hi>>16)
	putEight((*[8]byte)(digits[10:]), b.hi<<24|b.lo>>40)
	putEight((*[8]byte)(digits[18:]), b.lo)
}

// putEight writes the low 40 bits of n.
func putEight(digits *[8]byte, n uint64) {
	*(*[2]byte)(digits[0:]) = pairs[n>>30&1023]
	*(*[2]byte)(digits[2:]) = pairs[n>>20&1023]
	*(*[2]byte)(digits[4:]) = pairs[n>>10&1023]
	*(*[2]byte)(digits[6:]) = pairs[n&1023]
}

// parseDigits reverses putDigits. It refuses a first digit above 7, whose top bits
// would drop out and give the block more spellings.
func parseDigits(text []byte) (b block, ok bool) {
	if len(text) != blockDigits || text[0] > '7' {
		return block{}, false
	}
	first := pair(text[0], text[1])
	high, middle, low := eight((*[8]byte)(text[2:])), eight((*[8]byte)(text[10:])), eight((*[8]byte)(text[18:]))
	return block{uint64(first<<56 | high<<16 | middle>>24), uint64(middle<<40 | low)}, first|high|middle|low >= 0
}

// eight returns the value of eight digits. It is negative if one of them is not a digit.
func eight(d *[8]byte) int64 {
	return pair(d[0], d[1])<<30 | pair(d[2], d[3])<<20 | pair(d[4], d[5])<<10 | pair(d[6], d[7])
}

func pair(a, b byte) int64 { return int64(values[a])<<5 | int64(values[b]) }

// isLower reports whether digits that parseDigits accepts have no capital. Only capitals lack the bit 0x20.
func isLower(digits []byte) bool {
	const bits = 0x2020202020202020
	le := binary.LittleEndian
	return le.Uint64(digits)&le.Uint64(digits[8:])&le.Uint64(digits[16:])&le.Uint64(digits[18:])&bits == bits
}

// cutPrefixFold is bytes.CutPrefix for text in any case, and a prefix in lower case.
func cutPrefixFold(text []byte, prefix string) (rest []byte, ok bool) {
	if len(text) < len(prefix) {
		return nil, false
	}
	for i := range len(prefix) {
		if text[i] != prefix[i] && lower(text[i]) != prefix[i] {
			return nil, false
		}
	}
	return text[len(prefix):], true
}

// lower knows ASCII alone. By Unicode's rules, the Kelvin sign would pass for a k.
func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
