package mysqltest

import "testing"

// NewWith is [New] with more options for the server's first run.
func NewWith(t testing.TB, options ...string) *Local {
	t.Helper()
	l := Prepare(t, chosenProgram(), 1)[0]
	l.Restart(t, options...)
	return l
}
