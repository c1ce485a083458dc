package main

// Figures as people read them.

import (
	"fmt"
	"strconv"
)

const (
	secondsPerDay = 24 * 60 * 60
	daysPerYear   = 365.25
)

// grouped rounds n, which is not negative, and writes it as 1,234,567.
func grouped(n float64) string {
	s := strconv.FormatFloat(n, 'f', 0, 64)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// span writes a number of seconds in the largest unit that suits it.
func span(seconds float64) string {
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"years", daysPerYear * secondsPerDay}, {"days", secondsPerDay}, {"hours", 60 * 60}, {"minutes", 60}} {
		if seconds >= 2*unit.seconds {
			return fmt.Sprintf("%.1f %s", seconds/unit.seconds, unit.name)
		}
	}
	return fmt.Sprintf("%.1f seconds", seconds)
}

// short writes a small figure with its fraction, and a large one as grouped does.
func short(n float64) string {
	if n < 100 {
		return strconv.FormatFloat(n, 'g', 3, 64)
	}
	return grouped(n)
}
