// Package clients_test runs the clients of examples/clients, each under a driver from testdata.
//
// A driver gets the replicas' URLs as arguments, and answers each line of its input with one line:
//
//	take N    N IDs, from concurrent calls; or "error: …"
//	shift MS  moves the wall clock and not the monotonic one, as a suspension or a step does
//	fork N    Python only: N IDs from each of four forked children, and N from the parent
package clients_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
	"github.com/uidgen/uidgen/uid"
)

var classes string

func TestMain(m *testing.M) {
	defer clitest.Remove()
	defer func() { _ = os.RemoveAll(classes) }()
	m.Run()
}

var compileJava = sync.OnceValue(func() (err error) {
	if classes, err = os.MkdirTemp("", "uidgen-java"); err != nil {
		return err
	}
	javac := proc.Command("javac", "-d", classes, "../../../examples/clients/Uidgen.java", "testdata/Driver.java")
	javac.Stderr = os.Stderr
	return javac.Run()
})

func inEachLanguage(t *testing.T, test func(t *testing.T, language string)) {
	for _, language := range []string{"node", "python", "java"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			test(t, language)
		})
	}
}

type client struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Reader
}

func start(t *testing.T, language string, urls ...string) client {
	args := []string{"node", "testdata/driver.mjs"}
	switch language {
	case "python":
		args = []string{"python3", "-B", "testdata/driver.py"}
	case "java":
		testserver.Need(t, compileJava())
		args = []string{"java", "-XX:TieredStopAtLevel=1", "-cp", classes, "Driver"}
	}
	cmd := proc.Command(args[0], append(args[1:], urls...)...)
	cmd.Env, cmd.Stderr = append(cmd.Env, "no_proxy=*"), os.Stderr
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	testserver.Need(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return client{t, in, bufio.NewReader(out)}
}

func (c client) ask(command string, n int) string {
	c.t.Helper()
	_, err := fmt.Fprintln(c.in, command, n)
	require.NoError(c.t, err)
	line, err := c.out.ReadString('\n')
	require.NoError(c.t, err)
	return line
}

func (c client) ids(command string, n int) []uid.ID {
	c.t.Helper()
	line := c.ask(command, n)
	require.NotContains(c.t, line, "error")
	return clitest.ParseIDs(c.t, strings.Join(strings.Fields(line), "\n")+"\n")
}

func (c client) next() uid.ID {
	c.t.Helper()
	return c.ids("take", 1)[0]
}
