package publicid_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
)

func newCodec(t testing.TB, prefix string, keys ...[]byte) *publicid.Codec {
	t.Helper()
	c, err := publicid.New(prefix, keys...)
	require.NoError(t, err)
	return c
}

func assertDecodes(t *testing.T, c *publicid.Codec, text string, want uid.ID) {
	t.Helper()
	id, err := c.Decode(text)
	assert.NoError(t, err, text)
	assert.Equal(t, want, id, text)
}

func assertRefuses(t *testing.T, c *publicid.Codec, text string) {
	t.Helper()
	id, err := c.Decode(text)
	assert.ErrorIs(t, err, uid.ErrInvalidID, "%q", text)
	assert.Zero(t, id, "%q", text)
}

func TestNewRefuses(t *testing.T) {
	inHex := hex.EncodeToString(key)
	refuses := func(cause, prefix string, keys ...[]byte) {
		t.Helper()
		c, err := publicid.New(prefix, keys...)
		require.ErrorIs(t, err, uid.ErrInvalidConfig, prefix)
		assert.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), inHex[:8])
		assert.Nil(t, c)
	}
	for _, prefix := range []string{"", "_", "ord_", "_ord", "Ord", "ord1", "or-d", "ord\n", "é", strings.Repeat("a", 64), inHex} {
		refuses("prefix must be", prefix, key)
	}
	refuses("need a key", "ord")
	refuses("key 1 for public IDs has 0 bytes", "ord", nil)
	refuses("has 16 bytes", "ord", key[:16]) // AES itself would take these two
	refuses("has 24 bytes", "ord", key[:24])
	refuses("key 2 for public IDs has 64 bytes; want 32, so decode it", "ord", key, []byte(inHex))
}

func TestKeysAreCopied(t *testing.T) {
	keys := [][]byte{bytes.Clone(key)}
	c := newCodec(t, "ord", keys...)
	clear(keys[0])
	clear(keys)
	assert.Equal(t, vectors[0].text, c.Encode(1))
	assertDecodes(t, c, vectors[0].text, 1)
}

func TestRotation(t *testing.T) {
	before, added := newCodec(t, "ord", key), newCodec(t, "ord", key, newKey)
	promoted, after := newCodec(t, "ord", newKey, key), newCodec(t, "ord", newKey)
	assert.Equal(t, before.Encode(7), added.Encode(7))
	assert.Equal(t, after.Encode(7), promoted.Encode(7))
	assertDecodes(t, added, promoted.Encode(7), 7)
	assertDecodes(t, promoted, added.Encode(7), 7)
	assertRefuses(t, before, after.Encode(7))
	assertRefuses(t, after, before.Encode(7))
}

func TestTheEndsOfTheRange(t *testing.T) {
	c := newCodec(t, "ord", key)
	for _, id := range []uid.ID{0, math.MaxInt64} {
		assertDecodes(t, c, c.Encode(id), id)
	}
	for _, id := range []uid.ID{-1, math.MinInt64} {
		assertRefuses(t, c, c.Encode(id))
	}
}

func TestTheZeroCodec(t *testing.T) {
	for _, c := range []*publicid.Codec{nil, {}} {
		assert.Equal(t, "invalid publicid.Codec", c.Encode(12345))
		for _, text := range []string{"", c.Encode(1), vectors[0].text, vectors[0].text[4:]} {
			assertRefuses(t, c, text)
		}
	}
}

func TestOnlyCaseIsIgnored(t *testing.T) {
	c := newCodec(t, "stock_kit", key)
	for id := range uid.ID(3) {
		text := c.Encode(id)
		assertDecodes(t, c, strings.ToUpper(text), id)
		for i := range len(text) {
			for b := range 256 {
				if typo := text[:i] + string([]byte{byte(b)}) + text[i+1:]; strings.EqualFold(typo, text) {
					assertDecodes(t, c, typo, id)
				} else if _, err := c.Decode(typo); err == nil {
					t.Errorf("%q passes for %q", typo, text)
				}
			}
			assertRefuses(t, c, text[:i])
			assertRefuses(t, c, text[:i]+text[i+1:])
			assertRefuses(t, c, text[:i]+"-"+text[i:])
		}
		// Unicode folds the Kelvin sign to k, and the long s to s.
		for _, other := range []string{strings.ReplaceAll(text, "k", "\u212a"), strings.ReplaceAll(text, "s", "\u017f"), " " + text, text + "\n", text + "0"} {
			assertRefuses(t, c, other)
		}
	}
}

func TestAnotherKindIsRefusedUnderAnyPrefix(t *testing.T) {
	user, orders := newCodec(t, "usr", key).Encode(7), newCodec(t, "ord", key)
	assertRefuses(t, orders, user)
	assertRefuses(t, orders, "ord"+user[3:])
	assertRefuses(t, orders, newCodec(t, "ord_line", key).Encode(7))
}

func TestPrintingShowsNoKey(t *testing.T) {
	c := newCodec(t, "ord", key, newKey)
	type service struct {
		value   publicid.Codec
		pointer *publicid.Codec
		Public  *publicid.Codec
	}
	var shown bytes.Buffer
	for _, v := range []any{c, *c, service{*c, c, c}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d", "%x"} {
			fmt.Fprintf(&shown, verb+"\n", v)
		}
		slog.New(slog.NewTextHandler(&shown, nil)).Info("", "codec", v)
		slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "codec", v)
	}
	// A key schedule begins with its key, as words in either byte order.
	for _, part := range []string{"4 5 6 7", "0x4, 0x5", "0405060708", `\x04\x05`, " 117835012 ", " 67438087 ", "0x7060504,", "0x4050607,"} {
		assert.NotContains(t, shown.String(), part)
	}
}

// What reflection cannot reach, no printer can show, whatever its format.
func TestReflectionReachesNoKey(t *testing.T) {
	for field := range reflect.TypeFor[publicid.Codec]().Fields() {
		kind := field.Type.Kind()
		if kind == reflect.Slice {
			kind = field.Type.Elem().Kind()
		}
		if field.Name != "prefix" && field.Name != "check" {
			assert.Equal(t, reflect.Func, kind, field.Name)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	c := newCodec(t, "ord", key)
	var wg sync.WaitGroup
	for g := range uid.ID(8) {
		wg.Go(func() {
			for id := g; id < 4000; id += 8 {
				assertDecodes(t, c, c.Encode(id), id)
			}
		})
	}
	wg.Wait()
}

func TestAllocations(t *testing.T) {
	for _, prefix := range []string{"ord", strings.Repeat("z", 63)} {
		c, text := newCodec(t, prefix, key), ""
		assert.EqualValues(t, 1, testing.AllocsPerRun(200, func() { text = c.Encode(7) }))
		assert.Zero(t, testing.AllocsPerRun(200, func() { _, _ = c.Decode(text) }))
	}
}

// Text that decodes is the ID's own, apart from the case of ASCII letters.
func FuzzDecode(f *testing.F) {
	c := newCodec(f, "ord", key)
	for _, v := range vectors {
		f.Add(v.text, int64(v.id))
		f.Add(strings.ToUpper(v.text), -int64(v.id))
	}
	f.Fuzz(func(t *testing.T, text string, n int64) {
		if id, err := c.Decode(text); err != nil {
			assertRefuses(t, c, text)
		} else {
			assert.Equal(t, c.Encode(id), strings.ToLower(text))
			assert.Len(t, text, utf8.RuneCountInString(text))
		}
		id := uid.ID(n & math.MaxInt64)
		assertDecodes(t, c, c.Encode(id), id)
	})
}

func BenchmarkEncode(b *testing.B) {
	c, id := newCodec(b, "ord", key), vectors[1].id
	b.ReportAllocs()
	for b.Loop() {
		c.Encode(id)
		id++
	}
}

func BenchmarkDecode(b *testing.B) {
	for name, keys := range map[string][][]byte{"first key": {key}, "second key": {newKey, key}} {
		b.Run(name, func(b *testing.B) {
			c := newCodec(b, "ord", keys...)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := c.Decode(vectors[1].text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
