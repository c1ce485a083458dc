package interleave

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/uidgen/uidgen/integration/internal/proc"
)

// An edit replaces text that one file has exactly once. It adds no line, so that the line
// numbers of a printed schedule are the source's.
type edit struct{ file, old, new string }

const standIn = `"github.com/uidgen/uidgen/integration/interleave/sched"`

var imports = strings.NewReplacer(`"sync"`, "sync "+standIn, `"sync/atomic"`, "atomic "+standIn)

// Only the schedule's threads may take steps. So one of them does the background filler's
// work, and a waiter serves the queue itself when its timeout passes.
var fittings = []edit{
	{"uid/cached.go", "go g.fillAhead()", "close(g.done); sync.Background, sync.Timer, sync.TimerSet = g.refill, g.onTimer, false"},
	{"uid/quiet.go", "g.timer.Reset(g.untilDrop())", "atomic.TimerSet = true"},
	{"uid/quiet.go", "quietBits  = 6", "quietBits = 1"}, // the second take of a tick makes it busy
	{"uid/wait.go", "c.lockAndServe)", "func() {})"},
}

// build compiles these tests against the stand-ins, with any further edits, and returns the program.
func build(t *testing.T, edits ...edit) string {
	root, dir := os.DirFS("../.."), t.TempDir()
	sources := map[string]string{}
	read := func(file string) string {
		if _, ok := sources[file]; !ok {
			text, err := fs.ReadFile(root, file)
			check(t, err)
			sources[file] = string(text)
		}
		return sources[file]
	}
	for _, pattern := range []string{"ringbuffer/*.go", "uid/*.go"} {
		files, err := fs.Glob(root, pattern)
		check(t, err)
		for _, file := range files {
			sources[file] = imports.Replace(read(file))
		}
	}
	for _, e := range slices.Concat(fittings, edits) {
		if n := strings.Count(read(e.file), e.old); n != 1 {
			t.Fatalf("%s has %q %d times; want once, so bring this edit up to date", e.file, e.old, n)
		}
		sources[e.file] = strings.Replace(sources[e.file], e.old, e.new, 1)
	}

	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for file, text := range sources {
		edited := filepath.Join(dir, strings.ReplaceAll(file, "/", "_"))
		check(t, os.WriteFile(edited, []byte(text), 0o600))
		overlay.Replace[filepath.Join("../..", file)] = edited
	}
	text, err := json.Marshal(overlay)
	check(t, err)
	list, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "interleave.test")
	check(t, os.WriteFile(list, text, 0o600))
	if out, err := proc.Command("go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", list, "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

// check is require.NoError, which would make each build link net/http.
func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
