// Package testsize lets a test be small by default, and run at its full size in `make test-heavy`.
package testsize

import "os"

// Pick returns full if the environment has UIDGEN_TEST_LONG=1, and otherwise small.
func Pick[T any](small, full T) T {
	if os.Getenv("UIDGEN_TEST_LONG") == "1" {
		return full
	}
	return small
}
