package tools

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"encoding/xml"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/gin-gonic/gin/binding"
	"github.com/gin-gonic/gin/render"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.yaml.in/yaml/v3"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
)

// A message has an ID in each shape of field.
type message[ID any] struct {
	ID      ID
	Pointer *ID
	List    []ID
}

func messageOf[ID any](id ID) message[ID] { return message[ID]{ID: id, Pointer: &id, List: []ID{id}} }

type format struct {
	marshal   func(any) ([]byte, error)
	unmarshal func([]byte, any) error
}

// ofGin writes with one of gin's renderers, and reads with ShouldBind, whose decoder the client chooses.
func ofGin(t *testing.T, contentType string, renderer func(any) render.Render) format {
	return format{
		func(v any) ([]byte, error) {
			w := httptest.NewRecorder()
			err := renderer(v).Render(w)
			return w.Body.Bytes(), err
		},
		func(data []byte, v any) error {
			c := gin.Context{Request: httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(data))}
			c.Request.Header.Set("Content-Type", contentType)
			return c.ShouldBind(v)
		},
	}
}

var (
	bsonFormat = format{bson.Marshal, bson.Unmarshal}
	gobFormat  = format{
		func(v any) ([]byte, error) {
			var b bytes.Buffer
			err := gob.NewEncoder(&b).Encode(v)
			return b.Bytes(), err
		},
		func(data []byte, v any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(v) },
	}
)

func TestNoFormatShowsOrAcceptsTheNumber(t *testing.T) {
	for name, f := range map[string]format{
		"JSON":              {json.Marshal, json.Unmarshal},
		"XML":               {xml.Marshal, xml.Unmarshal},
		"YAML":              {yaml.Marshal, yaml.Unmarshal},
		"MessagePack":       {msgpack.Marshal, msgpack.Unmarshal},
		"BSON":              bsonFormat,
		"gob":               gobFormat,
		"gin's JSON":        ofGin(t, binding.MIMEJSON, func(v any) render.Render { return render.JSON{Data: v} }),
		"gin's XML":         ofGin(t, binding.MIMEXML, func(v any) render.Render { return render.XML{Data: v} }),
		"gin's YAML":        ofGin(t, binding.MIMEYAML, func(v any) render.Render { return render.YAML{Data: v} }),
		"gin's TOML":        ofGin(t, binding.MIMETOML, func(v any) render.Render { return render.TOML{Data: v} }),
		"gin's MessagePack": ofGin(t, binding.MIMEMSGPACK, func(v any) render.Render { return render.MsgPack{Data: v} }),
		"gin's BSON":        ofGin(t, binding.MIMEBSON, func(v any) render.Render { return render.BSON{Data: v} }),
	} {
		t.Run(name, func(t *testing.T) {
			want, got := messageOf[OrderID](public), message[OrderID]{}
			data, err := f.marshal(want)
			require.NoError(t, err)
			assert.Equal(t, 3, bytes.Count(data, []byte(public)))
			require.NoError(t, f.unmarshal(data, &got))
			assert.Equal(t, want, got)

			// The decoder may fail, or may leave the field with text that gives no ID.
			for _, sent := range []any{messageOf[int64](number), messageOf(decimal)} {
				data, err := f.marshal(sent)
				require.NoError(t, err)
				got := message[OrderID]{Pointer: new(OrderID)}
				if f.unmarshal(data, &got) != nil {
					continue
				}
				assert.NotRegexp(t, "JSON|XML|YAML", name, "the manual says that these check the text")
				for _, field := range append(got.List, got.ID, *got.Pointer) {
					_, err := field.ID()
					assert.ErrorIs(t, err, uid.ErrInvalidID, "%T", sent)
				}
			}
		})
	}
}

// BSON and gob store a uid.Of as its number, which is also how they stored a public ID while that was an integer.
func TestStoredNumbersLoadThroughATypedID(t *testing.T) {
	for name, f := range map[string]format{"BSON": bsonFormat, "gob": gobFormat} {
		data, err := f.marshal(messageOf[int64](number))
		require.NoError(t, err, name)
		require.Error(t, f.unmarshal(data, new(message[OrderID])), name)

		var stored message[typedID]
		require.NoError(t, f.unmarshal(data, &stored), name)
		assert.EqualValues(t, public, publicid.From[orderKind](uid.ID(stored.ID)), name)

		data, err = f.marshal(stored)
		require.NoError(t, err, name)
		var numbers message[int64]
		require.NoError(t, f.unmarshal(data, &numbers), name)
		assert.Equal(t, messageOf[int64](number), numbers, name)
	}
}
