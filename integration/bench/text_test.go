package bench

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.jetify.com/typeid"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
)

// Each op handles a page of different IDs, so that the branch predictor cannot learn one.
const page = 1000

var orderCodec, _ = publicid.New("ord", bytes.Repeat([]byte{7}, 32))

type orderKind struct{}

func (orderKind) Codec() *publicid.Codec { return orderCodec }

type orderID = publicid.Of[orderKind]

// perID runs f, which handles one page, and reports the time for one ID.
func perID(b *testing.B, name string, f func() error) {
	b.Run("of="+name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := f(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N)/page, "ns/ID")
	})
}

// BenchmarkText has five groups. The first of each group is the yardstick of the others.
func BenchmarkText(b *testing.B) {
	var (
		ids                    [page]uid.ID
		typeIDs                [page]typeid.AnyID
		orders                 [page]orderID
		decimal, public, typed [page]string
	)
	require.NoError(b, newCached(b, throwAway, uid.CachedConfig{}).Fill(b.Context(), ids[:]))
	for i, id := range ids {
		typeIDs[i] = typeid.Must(typeid.WithPrefix("ord"))
		decimal[i], public[i], typed[i] = id.String(), orderCodec.Encode(id), typeIDs[i].String()
		orders[i] = publicid.From[orderKind](id)
	}
	array, err := json.Marshal(ids)
	require.NoError(b, err)

	each := func(name string, f func(i int) error) {
		perID(b, name, func() error {
			for i := range page {
				if err := f(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	var n int64
	buf := make([]byte, 0, 64)
	each("parseint", func(i int) (err error) { n, err = strconv.ParseInt(decimal[i], 10, 64); return err })
	each("parseid", func(i int) (err error) { ids[i], err = uid.ParseID(decimal[i]); return err })
	perID(b, "json-strings", func() error { return json.Unmarshal(array, &decimal) })
	perID(b, "json-ids", func() error { return json.Unmarshal(array, &ids) })
	each("typeid-parse", func(i int) (err error) { typeIDs[i], err = typeid.FromString(typed[i]); return err })
	each("decode", func(i int) (err error) { ids[i], err = orderCodec.Decode(public[i]); return err })
	each("id", func(i int) (err error) { ids[i], err = orders[i].ID(); return err })
	each("unmarshal-param", func(i int) error { return orders[i].UnmarshalParam(public[i]) })
	each("typeid-unmarshal", func(i int) error { buf = append(buf[:0], typed[i]...); return typeIDs[i].UnmarshalText(buf) })
	each("unmarshal-text", func(i int) error { buf = append(buf[:0], public[i]...); return orders[i].UnmarshalText(buf) })
	each("typeid-string", func(i int) error { typed[i] = typeIDs[i].String(); return nil })
	each("encode", func(i int) error { public[i] = orderCodec.Encode(ids[i]); return nil })
	each("from", func(i int) error { orders[i] = publicid.From[orderKind](ids[i]); return nil })
	each("append-public", func(i int) (err error) { buf, err = orders[i].AppendText(buf[:0]); return err })
	_ = n
}

// BenchmarkPath takes an ID through a service: it is issued, converted for a database and
// back, written as JSON and read again. No server takes part.
func BenchmarkPath(b *testing.B) {
	path(b, "int64", func(id uid.ID) int64 { return int64(id) })
	path(b, "plain", func(id uid.ID) uid.ID { return id })
	path(b, "typed", func(id uid.ID) uid.Of[orderKind] { return uid.Of[orderKind](id) })
	path(b, "public", publicid.From[orderKind])
}

func path[ID ~int64 | ~string](b *testing.B, name string, from func(uid.ID) ID) {
	g := newCached(b, throwAway, uid.CachedConfig{Layout: uid.Wide()})
	var (
		sent, received [page]ID
		column         sql.Null[ID] // its Scan converts as a row's does
		body           bytes.Buffer
	)
	perID(b, name, func() error {
		for i := range sent {
			id, err := g.Next()
			if err != nil {
				return err
			}
			value, err := driver.DefaultParameterConverter.ConvertValue(from(id))
			if err != nil {
				return err
			}
			if err := column.Scan(value); err != nil {
				return err
			}
			sent[i] = column.V
		}
		body.Reset()
		if err := json.NewEncoder(&body).Encode(&sent); err != nil {
			return err
		}
		return json.Unmarshal(body.Bytes(), &received)
	})
	require.Equal(b, sent, received)
}
