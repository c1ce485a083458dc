// Package publicid writes IDs as text that is safe to show outside your system, such
// as ord_2epszb00y3v8e10dypf36qeg6s, and reads them back.
//
// A plain [uid.ID] tells when it was issued and how busy its worker was, and its
// neighbours are easy to guess. A public ID is encrypted, so it tells nothing. It also
// holds a check, so a typo, a guess or an ID of another kind is refused. It is no
// access control: whoever has seen a public ID can send it again.
//
// Give your structs fields of type [Of], which is public text in JSON, URLs and logs, and
// the number in SQL. Each [Kind] of thing has a [Codec], which [New] makes from a prefix
// and from keys that [ParseKeys] reads. A Codec can also be called directly.
//
// # Format version 1
//
// The ID as 8 big-endian bytes, followed by the first 8 bytes of the prefix's SHA-256,
// is encrypted as one AES-256 block. The text is the prefix, an underscore, and the
// block as a big-endian number in 26 lower-case digits of Crockford's base 32.
package publicid

import (
	"crypto/aes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
	"sync"
	"unsafe"

	"github.com/uidgen/uidgen/uid"
)

const (
	keySize   = 32
	maxPrefix = 63
)

var prefixSyntax = regexp.MustCompile(`^[a-z]([a-z_]*[a-z])?$`)

// A Codec encodes and decodes the public IDs of one kind of thing, such as orders.
// It is safe for concurrent use, and printing or logging it shows no key.
//
// Make one with [New]. The zero Codec has no key, and decodes nothing.
type Codec struct {
	prefix string // with its underscore
	check  uint64 // the second half of each block

	// The ciphers are held as functions, since reflection cannot look inside those.
	// A String method would not do: fmt skips it for a Codec in an unexported field.
	encrypt crypt
	decrypt []crypt
}

// New returns a Codec for the IDs that begin with prefix and an underscore. The prefix
// is 1 to 63 letters from a to z, and may have underscores inside.
//
// Each key is 32 secret, random bytes, and New keeps no reference to it. The first key
// encodes, and all of them decode. Codecs with different prefixes can share keys.
//
// Its errors are [uid.ErrInvalidConfig].
func New(prefix string, keys ...[]byte) (*Codec, error) {
	// No error here quotes an argument, since a misplaced one may be a key.
	if len(prefix) > maxPrefix || !prefixSyntax.MatchString(prefix) {
		return nil, fmt.Errorf(`%w: a public ID's prefix must be 1 to %d letters from a to z, with underscores only inside, as in "ord"`,
			uid.ErrInvalidConfig, maxPrefix)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%w: public IDs need a key of %d random bytes", uid.ErrInvalidConfig, keySize)
	}
	sum := sha256.Sum256([]byte(prefix))
	c := &Codec{prefix: prefix + "_", check: binary.BigEndian.Uint64(sum[:])}
	for i, key := range keys {
		cipher, err := aes.NewCipher(key)
		if err != nil || len(key) != keySize {
			return nil, fmt.Errorf("%w: key %d for public IDs has %d bytes; want %d, so decode it first if it is hexadecimal or base 64",
				uid.ErrInvalidConfig, i+1, len(key), keySize)
		}
		if i == 0 {
			c.encrypt = cipher.Encrypt
		}
		c.decrypt = append(c.decrypt, cipher.Decrypt)
	}
	return c, nil
}

// Encode returns the public form of id, which is always the same for one prefix and
// first key. It allocates only the string.
//
// The zero ID is encoded like any other, so leave it out where it stands for "none".
// A negative ID gives text that Decode refuses, and so does the zero Codec.
func (c *Codec) Encode(id uid.ID) string {
	if c.isZero() {
		return "invalid publicid.Codec"
	}
	// The cipher's argument escapes to the heap, so the block is encrypted where its digits will be.
	text := make([]byte, len(c.prefix)+blockDigits)
	copy(text, c.prefix)
	digits := (*[blockDigits]byte)(text[len(c.prefix):])
	c.encrypt.apply(block{uint64(id), c.check}, (*[aes.BlockSize]byte)(digits[:])).putDigits(digits)
	return unsafe.String(&text[0], len(text)) // nothing else refers to text, and a copy would be a second allocation
}

// Decode returns the ID that s was made from, with c's prefix and any of its keys.
// Other text passes once in 2^64 tries for each key. Decode ignores the case of ASCII
// letters and nothing else, so an ID has no other spelling.
//
// Its errors are [uid.ErrInvalidID]. They quote neither s nor an ID, and are safe to
// send to a client.
func (c *Codec) Decode(s string) (uid.ID, error) {
	id, _, err := c.decode([]byte(s))
	return id, err
}

// decode also reports whether Encode would give the same text.
// It neither keeps nor changes text, so the compiler passes it a string without a copy.
func (c *Codec) decode(text []byte) (id uid.ID, canonical bool, err error) {
	if c.isZero() {
		return 0, false, fmt.Errorf("%w: the Codec has no key; make it with publicid.New", uid.ErrInvalidID)
	}
	digits, ok := cutPrefixFold(text, c.prefix)
	if !ok {
		return 0, false, fmt.Errorf("%w: want a public ID that begins with %s", uid.ErrInvalidID, c.prefix)
	}
	sealed, ok := parseDigits(digits)
	if !ok {
		return 0, false, fmt.Errorf("%w: want %s and then %d digits and letters, the first from 0 to 7, and none of them i, l, o or u",
			uid.ErrInvalidID, c.prefix, blockDigits)
	}
	for i, decrypt := range c.decrypt {
		buf := buffers.Get().(*[aes.BlockSize]byte)
		b := decrypt.apply(sealed, buf)
		buffers.Put(buf)
		if b.lo != c.check {
			continue
		}
		if id := uid.ID(b.hi); id >= 0 {
			return id, i == 0 && string(text[:len(c.prefix)]) == c.prefix && isLower(digits), nil
		}
		return 0, false, fmt.Errorf("%w: this public ID was made from a negative number", uid.ErrInvalidID)
	}
	return 0, false, fmt.Errorf("%w: this public ID is mistyped, or was made with another prefix or key", uid.ErrInvalidID)
}

func (c *Codec) isZero() bool { return c == nil || c.encrypt == nil }

// A crypt is one direction of AES, under one key.
type crypt func(dst, src []byte)

// Bytes that are passed to a crypt escape to the heap, so decode uses them again.
var buffers = sync.Pool{New: func() any { return new([aes.BlockSize]byte) }}

// apply returns b encrypted or decrypted. It overwrites buf.
func (f crypt) apply(b block, buf *[aes.BlockSize]byte) block {
	binary.BigEndian.PutUint64(buf[:8], b.hi)
	binary.BigEndian.PutUint64(buf[8:], b.lo)
	f(buf[:], buf[:])
	return block{binary.BigEndian.Uint64(buf[:8]), binary.BigEndian.Uint64(buf[8:])}
}
