package testsize

import "testing"

// LongOnly skips a test that has no small size, unless the environment has UIDGEN_TEST_LONG=1.
func LongOnly(t testing.TB) {
	t.Helper()
	if !Pick(false, true) {
		t.Skip("it is long, and runs with UIDGEN_TEST_LONG=1")
	}
}
