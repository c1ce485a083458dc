package uid

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// An ID is a unique, time-ordered number. Generators issue only positive ones,
// so the zero ID can stand for "none". [Layout.Decompose] splits it into its parts.
//
// In JSON it is a decimal string, since JavaScript rounds numbers above 2^53.
//
// In SQL it is a BIGINT; use *ID for a column that may be NULL. If IDs are in a text
// column, pass id.String() to every query. MySQL compares text with a number as
// floating point, so "WHERE id = ?" with an ID would match its neighbours too.
//
// As a GORM primary key it needs the tag autoIncrement:false, or the database will
// make up keys that collide with a generator's.
//
// To give each kind of thing an ID type of its own, use [Of].
type ID int64

// ParseID parses an ID from decimal digits. Its errors are [ErrInvalidID].
func ParseID(s string) (ID, error) {
	if id, ok := parseDecimal([]byte(s)); ok {
		return id, nil
	}
	return parseSlowly(s)
}

// parseSlowly reads an ID with any number of leading zeros, or says why s is not one.
func parseSlowly(s string) (ID, error) {
	n, err := strconv.ParseUint(s, 10, 63)
	if err == nil {
		return ID(n), nil
	}
	why := "want decimal digits only"
	switch rest, negative := strings.CutPrefix(s, "-"); {
	case isDigits(s):
		why = fmt.Sprintf("it is above the largest ID, %d", int64(math.MaxInt64))
	case negative && isDigits(rest):
		why = whyNegative
	case isScientific(rest):
		why = "a spreadsheet has rounded it, or a YAML reader such as Helm's, and digits are lost; export the column as text, or quote the ID in YAML"
	}
	return 0, invalidText(s, why)
}

const whyNegative = "it is negative, which is what Baidu's Java uid-generator gives past its layout's end"

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// isScientific recognises 1.80364E+17, also with a decimal comma.
func isScientific(s string) bool {
	mantissa, exponent, _ := strings.Cut(strings.ToUpper(s), "E")
	return isDigits(strings.NewReplacer(".", "", ",", "").Replace(mantissa)) &&
		isDigits(strings.TrimPrefix(exponent, "+"))
}

func invalidText(s, why string) error {
	return fmt.Errorf("%w %s: %s", ErrInvalidID, quote(s), why)
}

// quote quotes users' text for an error, cut short if it is long.
func quote(s string) string {
	const most = 80
	if len(s) > most {
		return strconv.Quote(s[:most]) + "…"
	}
	return strconv.Quote(s)
}

// String returns the ID in decimal.
func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// AppendText appends the ID in decimal to b. The error is always nil.
func (id ID) AppendText(b []byte) ([]byte, error) { return strconv.AppendInt(b, int64(id), 10), nil }

// MarshalText returns the ID in decimal.
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(nil) }

// UnmarshalText parses text as [ParseID] does. An error leaves id unchanged.
func (id *ID) UnmarshalText(text []byte) error {
	if v, ok := parseDecimal(text); ok {
		*id = v
		return nil
	}
	return id.set(string(text))
}

// MarshalJSON returns the ID as a JSON string.
func (id ID) MarshalJSON() ([]byte, error) {
	b := append(make([]byte, 0, len(`"9223372036854775807"`)), '"')
	return append(strconv.AppendInt(b, int64(id), 10), '"'), nil
}

// UnmarshalJSON reads a JSON string or number. Null, or an error, leaves id unchanged.
func (id *ID) UnmarshalJSON(data []byte) error {
	digits := data
	if n := len(data); n >= 2 && data[0] == '"' && data[n-1] == '"' {
		digits = data[1 : n-1]
	}
	if v, ok := parseDecimal(digits); ok {
		*id = v
		return nil
	}
	return id.unmarshalSlowly(data)
}

// unmarshalSlowly also reads null and escapes, and says why data is not an ID.
func (id *ID) unmarshalSlowly(data []byte) error {
	s := string(data)
	if s == "null" {
		return nil
	}
	if strings.HasPrefix(s, `"`) {
		if err := json.Unmarshal(data, &s); err != nil {
			return invalidText(string(data), err.Error())
		}
	}
	return id.set(s)
}

// Value implements [driver.Valuer], for a BIGINT column. Never compare it with a
// text column; see [ID].
func (id ID) Value() (driver.Value, error) { return int64(id), nil }

// Scan implements [database/sql.Scanner]. It reads integers, and the decimal text
// that some drivers give for them. For a column that may be NULL, scan into a
// variable or field of type *ID.
func (id *ID) Scan(src any) error {
	switch v := src.(type) {
	case int64:
		if v < 0 {
			return invalidText(ID(v).String(), whyNegative)
		}
		*id = ID(v)
		return nil
	case uint64:
		return id.set(strconv.FormatUint(v, 10))
	case []byte:
		return id.UnmarshalText(v)
	case string:
		return id.set(v)
	case nil:
		return fmt.Errorf("%w: the column is NULL; make the variable or field a *uid.ID", ErrInvalidID)
	default:
		return fmt.Errorf("%w: cannot scan a %T; store IDs as BIGINT", ErrInvalidID, src)
	}
}

func (id *ID) set(s string) error {
	v, err := ParseID(s)
	if err == nil {
		*id = v
	}
	return err
}
