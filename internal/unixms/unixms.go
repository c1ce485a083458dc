// Package unixms converts between times and the Unix milliseconds that stores and
// layouts count in.
package unixms

import "time"

// Ceil returns the first millisecond at or after t. Uniqueness rests on this direction:
// a stored reservation must cover all time that was used, and a holder's first tick must
// not begin before its lease.
func Ceil(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }

// Time returns the instant ms in UTC.
func Time(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
