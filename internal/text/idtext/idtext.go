// Package idtext reads an ID that may be in decimal or in base 32, so that the command
// and the HTTP service accept the same spellings.
package idtext

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/uidgen/uidgen/uid"
)

// ErrAmbiguous means that digits are one ID in decimal and another in base 32.
var ErrAmbiguous = errors.New("may be decimal or base 32")

// Trim strips what people and programs put around an ID: spaces, quotes, a list's
// commas, and the = with which a spreadsheet keeps it as text.
func Trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Quotation_Mark, unicode.Cf) || strings.ContainsRune("`,;=", r)
	})
}

var likeBase32 = regexp.MustCompile(`^[[:alnum:]][[:alnum:]-]*$`)

// Parse trims text and reads it as an ID of layout l. A letter or a hyphen makes it base
// 32. Digits alone are decimal, unless they start with a zero, as base 32 usually does,
// and mean another of l's IDs there.
func Parse(text string, l uid.Layout) (uid.ID, error) {
	s := Trim(text)
	id, err := uid.ParseID(s)
	if err == nil && s[0] != '0' {
		return id, nil
	}
	other, otherErr := uid.ParseBase32(s)
	switch {
	case err == nil && otherErr == nil && other != id && fits(other, l):
		return 0, fmt.Errorf("%q %w; write %d for decimal, or %s-%s for base 32", s, ErrAmbiguous, id, s[:1], s[1:])
	case err != nil && otherErr == nil:
		return other, nil
	case err != nil && likeBase32.MatchString(s):
		return 0, fmt.Errorf("%w; it is not 13 characters of base 32 either", err)
	}
	return id, err
}

func fits(id uid.ID, l uid.Layout) bool {
	_, err := l.Decompose(id)
	return err == nil
}
