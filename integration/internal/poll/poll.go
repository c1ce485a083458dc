// Package poll waits for what a test can only ask about.
package poll

import (
	"testing"
	"time"
)

// Until returns once done is true, and ends the test if that takes a minute. Unlike
// require.Eventually it calls done on the test's goroutine, so done may use require.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("still not true after a minute:", what)
		}
	}
}
