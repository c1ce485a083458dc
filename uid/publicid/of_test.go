package publicid_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
)

const (
	number  = 536870912000008193
	decimal = "536870912000008193"
	public  = "ord_2epszb00y3v8e10dypf36qeg6s"
)

var (
	keyedCodec, _   = publicid.New("ord", key)
	rotatedCodec, _ = publicid.New("ord", newKey, key)
)

type (
	keyed   struct{}
	rotated struct{}
	keyless struct{}
	keyedID = publicid.Of[keyed]
)

func (keyed) Codec() *publicid.Codec   { return keyedCodec }
func (rotated) Codec() *publicid.Codec { return rotatedCodec }
func (keyless) Codec() *publicid.Codec { return nil }

type row struct {
	ID      keyedID
	None    keyedID
	Omitted keyedID `json:",omitempty"`
	Null    *keyedID
	List    []keyedID
	Index   map[keyedID]int
}

func TestOfInJSON(t *testing.T) {
	want, got := row{ID: public, List: []keyedID{public}, Index: map[keyedID]int{public: 1}}, row{None: public}
	text, err := json.Marshal(want)
	require.NoError(t, err)
	assert.JSONEq(t, strings.ReplaceAll(`{"ID":"@","None":"","Null":null,"List":["@"],"Index":{"@":1}}`, "@", public), string(text))
	require.NoError(t, json.Unmarshal(text, &got))
	assert.Equal(t, want, got)
}

func TestOfAcceptsNoNumber(t *testing.T) {
	for _, text := range []string{`{"ID":7}`, `{"ID":"7"}`, `{"ID":0}`, `{"Null":7}`, `{"List":[7]}`, `{"Index":{"7":1}}`} {
		got := row{ID: public}
		assert.Error(t, json.Unmarshal([]byte(text), &got), text)
		assert.EqualValues(t, public, got.ID, text)
	}
	var quoted struct {
		ID keyedID `json:",string"`
	}
	assert.Error(t, json.Unmarshal([]byte(`{"ID":"7"}`), &quoted))
}

func TestUncheckedTextGivesNoNumber(t *testing.T) {
	for _, text := range []string{decimal, "0", "\x00", " " + public, public[:29] + "t", vectors[2].text, "1 OR 1=1", string(publicid.From[keyed](-1))} {
		id, err := keyedID(text).ID()
		require.ErrorIs(t, err, uid.ErrInvalidID, text)
		assert.Zero(t, id, text)
		assert.NotContains(t, err.Error(), decimal)

		v, err := keyedID(text).Value()
		require.ErrorIs(t, err, uid.ErrInvalidID, text)
		assert.Equal(t, int64(0), v, "what a caller gets that ignores the error")

		kept := keyedID(public)
		assert.ErrorIs(t, kept.UnmarshalParam(text), uid.ErrInvalidID, text)
		assert.EqualValues(t, public, kept)
	}
	_, err := keyedID(decimal).MarshalText()
	assert.ErrorIs(t, err, uid.ErrInvalidID)
}

// Converting a uid.ID compiles, and gives the character that has its number, or else U+FFFD.
func TestAConvertedNumberIsToldOfFrom(t *testing.T) {
	for _, id := range []keyedID{"\ufffd", "\x07"} {
		_, err := id.Value()
		assert.ErrorContains(t, err, "use publicid.From")
		_, err = json.Marshal(id)
		assert.ErrorContains(t, err, "use publicid.From")
	}
}

func TestAnIDHasOneSpelling(t *testing.T) {
	want := publicid.From[rotated](number)
	spellings := []string{string(want), public, strings.ToUpper(public)} // the last two are under the old key
	for i := range len(want) {
		spellings = append(spellings, string(want[:i])+strings.ToUpper(string(want[i:i+1]))+string(want[i+1:]))
	}
	for _, text := range spellings {
		var got publicid.Of[rotated]
		require.NoError(t, got.UnmarshalText([]byte(text)))
		assert.Equal(t, want, got, text)
	}

	none := keyedID(public)
	require.NoError(t, none.UnmarshalParam(keyedCodec.Encode(0)))
	assert.Empty(t, none)
}

func TestOfInSQL(t *testing.T) {
	for _, c := range []struct {
		src    any
		text   keyedID
		number int64
	}{{int64(number), public, number}, {[]byte(decimal), public, number}, {int64(0), "", 0}} {
		id := keyedID("before")
		require.NoError(t, id.Scan(c.src))
		assert.Equal(t, c.text, id)
		v, err := id.Value()
		require.NoError(t, err)
		assert.Equal(t, c.number, v)
	}
	for _, src := range []any{nil, int64(-number), decimal + ".0", float64(number), public} {
		err := new(keyedID).Scan(src)
		require.ErrorIs(t, err, uid.ErrInvalidID, "%v", src)
		assert.NotContains(t, err.Error(), decimal[1:9])
	}
}

// printed returns v as fmt and both of slog's handlers show it, one way a line.
func printed(v any) []string {
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		fmt.Fprintf(&out, verb+"\n", v)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "id", v)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "id", v)
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func TestOfInLogs(t *testing.T) {
	id := publicid.From[keyed](number)
	for _, v := range []any{id, []keyedID{id}, struct{ ID, hidden keyedID }{id, id}} {
		for _, line := range printed(v) {
			assert.Contains(t, line, public)
			assert.NotContains(t, line, decimal)
		}
	}
}

func TestOfWithoutACodec(t *testing.T) {
	id := publicid.From[keyless](number)
	_, marshalErr := json.Marshal(id)
	_, valueErr := id.Value()
	shown := printed(id)
	for _, err := range []error{marshalErr, valueErr, id.Scan(int64(number)), id.UnmarshalText([]byte(public))} {
		require.ErrorIs(t, err, uid.ErrInvalidConfig)
		assert.ErrorContains(t, err, "keyless")
		shown = append(shown, err.Error())
	}
	assert.NotContains(t, strings.Join(shown, "\n"), decimal)
}

func TestAllocationsOfOf(t *testing.T) {
	var id keyedID
	assert.EqualValues(t, 1, testing.AllocsPerRun(200, func() { id = publicid.From[keyed](number) }))
	buf := append(make([]byte, 0, 64), "id="...)
	assert.Zero(t, testing.AllocsPerRun(200, func() {
		buf, _ = id.AppendText(buf[:3])
		_ = id.UnmarshalParam(public)
		_, _ = id.ID()
	}))
	assert.Equal(t, "id="+public, string(buf))
	assert.EqualValues(t, 1, testing.AllocsPerRun(200, func() { _ = id.UnmarshalText(buf[3:]) }))
}
