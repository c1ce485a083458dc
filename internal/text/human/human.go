// Package human writes figures as people read them.
package human

import (
	"fmt"
	"strconv"
)

// The lengths that [Span] counts with.
const (
	SecondsPerDay = 24 * 60 * 60
	DaysPerYear   = 365.25
)

// Grouped rounds n, which is not negative, and writes it as 1,234,567.
func Grouped(n float64) string {
	s := strconv.FormatFloat(n, 'f', 0, 64)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Span writes a number of seconds in the largest unit that suits it.
func Span(seconds float64) string {
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"years", DaysPerYear * SecondsPerDay}, {"days", SecondsPerDay}, {"hours", 60 * 60}, {"minutes", 60}} {
		if seconds >= 2*unit.seconds {
			return fmt.Sprintf("%.1f %s", seconds/unit.seconds, unit.name)
		}
	}
	return fmt.Sprintf("%.1f seconds", seconds)
}
