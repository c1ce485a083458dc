package publicid

import (
	"database/sql/driver"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/uidgen/uidgen/uid"
)

// A Kind is a type that stands for one kind of thing, such as orders, and gives the
// codec of its IDs.
//
// Codec is called on the type's zero value, each time that an ID is turned into text or
// back, and from any goroutine. So let it return a variable that is set at start-up.
type Kind interface{ Codec() *Codec }

// Of is the public ID of one kind of thing. It holds the public text and not the number, so
// no encoder, binder or log can show or accept the number. In SQL it is a BIGINT.
//
//	type OrderID = publicid.Of[orderKind]
//
// Make one with [From], and get the number back with [Of.ID]. The empty text stands for
// "none", which is 0 in SQL.
//
// From, Scan and the Unmarshal methods give each ID one spelling, so their results can be
// compared with ==. A conversion, or a decoder that ignores methods, can put any text into an
// Of. ID and Value check the text each time, so wrong text never reaches a database.
type Of[K Kind] string

// From returns the public ID of id, which is empty for the zero ID. It allocates only the text.
// If id is negative or the codec is nil, the result shows no number, and [Of.ID] fails.
func From[K Kind](id uid.ID) Of[K] {
	if id == 0 {
		return ""
	}
	var kind K
	return Of[K](kind.Codec().Encode(id))
}

// ID returns the number, or 0 for the empty text. It fails with [uid.ErrInvalidID] for text
// that [Codec.Decode] refuses, and with [uid.ErrInvalidConfig] if the codec is nil.
func (p Of[K]) ID() (uid.ID, error) {
	if p == "" {
		return 0, nil
	}
	c, err := codecOf[K]()
	if err != nil {
		return 0, err
	}
	id, err := c.Decode(string(p))
	if err != nil && utf8.RuneCountInString(string(p)) == 1 {
		err = fmt.Errorf("%w; converting a number gives one character, so use publicid.From", err)
	}
	return id, err
}

// String returns the text.
func (p Of[K]) String() string { return string(p) }

// AppendText appends the text to b. It decrypts nothing, but fails as [Of.ID] does if the
// text lacks the prefix or the length of a public ID, as that of a converted number does.
func (p Of[K]) AppendText(b []byte) ([]byte, error) {
	var kind K
	if c := kind.Codec(); c.isZero() || len(p) != len(c.prefix)+blockDigits || !strings.HasPrefix(string(p), c.prefix) {
		if _, err := p.ID(); err != nil {
			return b, err
		}
	}
	return append(b, p...), nil
}

// MarshalText returns the text, or fails as [Of.AppendText] does.
func (p Of[K]) MarshalText() ([]byte, error) { return p.AppendText(nil) }

// UnmarshalText checks text as [Of.ID] does, and stores it as [From] would write it: in
// lower case, and under the first key. An error leaves p unchanged.
func (p *Of[K]) UnmarshalText(text []byte) error { return p.UnmarshalParam(string(text)) }

// UnmarshalParam is [Of.UnmarshalText] for a string. gin and echo call it for a parameter
// of a request.
func (p *Of[K]) UnmarshalParam(text string) error {
	if text == "" {
		*p = ""
		return nil
	}
	c, err := codecOf[K]()
	if err != nil {
		return err
	}
	id, canonical, err := c.decode([]byte(text))
	switch {
	case err != nil:
		return err
	case canonical && id != 0:
		*p = Of[K](text)
	default:
		*p = From[K](id)
	}
	return nil
}

// Value implements [driver.Valuer]. It gives the number, or fails as [Of.ID] does.
func (p Of[K]) Value() (driver.Value, error) {
	// With an error the value is 0 and not nil. GORM ignores the error when it builds a
	// condition, and would turn nil into IS NULL, which matches other rows.
	id, err := p.ID()
	return int64(id), err
}

// Scan implements [database/sql.Scanner]. It reads the number, as [uid.ID.Scan] does, and
// fails if the codec is nil. For a column that may be NULL, scan into a pointer.
func (p *Of[K]) Scan(src any) error {
	var id uid.Of[K]
	if err := id.Scan(src); src == nil {
		return err
	} else if err != nil { // it may quote the number
		return fmt.Errorf("%w: cannot scan this %T as a public ID; want a BIGINT that is not negative", uid.ErrInvalidID, src)
	}
	if _, err := codecOf[K](); err != nil {
		return err
	}
	*p = From[K](uid.ID(id))
	return nil
}

func codecOf[K Kind]() (*Codec, error) {
	var kind K
	if c := kind.Codec(); !c.isZero() {
		return c, nil
	}
	return nil, fmt.Errorf("%w: the Codec method of %T gives no codec; make one with publicid.New at start-up", uid.ErrInvalidConfig, kind)
}
