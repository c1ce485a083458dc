// Package proc starts the processes that tests need.
package proc

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Command returns a command that sees none of the user's uidgen settings and, on
// Linux, does not outlive a test that crashes.
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "UIDGEN_") || strings.HasPrefix(v, "PORT=")
	})
	cmd.SysProcAttr = attributes()
	return cmd
}
