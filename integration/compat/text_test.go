package compat

// IDs and layouts live as text in links, config files and other people's databases.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
)

func TestTextForms(t *testing.T) {
	for line := range strings.Lines(readFile(t, "testdata/text.jsonl")) {
		var sample struct {
			Given   string     `json:"given"` // the text from which the layout was parsed
			Layout  uid.Layout `json:"layout"`
			Number  int64      `json:"number"`
			Decimal string     `json:"decimal"`
			Base32  string     `json:"base32"`
			Parts   uid.Parts  `json:"parts"`
		}
		require.NoError(t, json.Unmarshal([]byte(line), &sample))
		id := uid.ID(sample.Number)
		assert.Equal(t, id, sample.Parts.ID)

		fromDecimal, err := uid.ParseID(sample.Decimal)
		require.NoError(t, err)
		assert.Equal(t, id, fromDecimal)
		fromBase32, err := uid.ParseBase32(sample.Base32)
		require.NoError(t, err)
		assert.Equal(t, id, fromBase32)
		given, err := uid.ParseLayout(sample.Given)
		require.NoError(t, err)
		assert.True(t, given.Equal(sample.Layout), "%s is now %v, not %v", sample.Given, given, sample.Layout)

		// Today's code writes the same line.
		sample.Decimal, sample.Base32 = id.String(), id.Base32()
		sample.Parts, err = sample.Layout.Decompose(id)
		require.NoError(t, err)
		written, err := json.Marshal(sample)
		require.NoError(t, err)
		assert.Equal(t, strings.TrimSpace(line), string(written))
	}
}

func TestPublicIDs(t *testing.T) {
	key, newKey := make([]byte, 32), bytes.Repeat([]byte{1}, 32)
	for i := range key {
		key[i] = byte(i)
	}
	for line := range strings.Lines(readFile(t, "testdata/public-ids.txt")) {
		var (
			number int64
			text   string
		)
		_, err := fmt.Sscan(line, &number, &text)
		require.NoError(t, err)
		prefix := text[:strings.LastIndex(text, "_")]
		same, err := publicid.New(prefix, key)
		require.NoError(t, err)
		rotated, err := publicid.New(prefix, newKey, key)
		require.NoError(t, err)

		assert.Equal(t, text, same.Encode(uid.ID(number)))
		for codec, spelling := range map[*publicid.Codec]string{same: text, rotated: strings.ToUpper(text)} {
			id, err := codec.Decode(spelling)
			require.NoError(t, err, spelling)
			assert.Equal(t, uid.ID(number), id, spelling)
		}
	}
}
