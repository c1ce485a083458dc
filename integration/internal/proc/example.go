package proc

import (
	"os"
	"strings"
	"sync"
)

// Example returns a function that builds a program of the examples module once, and gives its
// path. The program must be listed as a tool in go.mod, so that Go keeps it in the build cache.
func Example(name string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		cmd := Command("go", "tool", "-n", name)
		cmd.Stderr = os.Stderr
		path, err := cmd.Output()
		return strings.TrimSpace(string(path)), err
	})
}
