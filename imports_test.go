package uidgen_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/uidgen/uidgen"

// layers lists folders from the top down, as CONTRIBUTING.md draws them. A package belongs to the
// longest one that it is in, and may import only its own layer and those below.
var layers = [][]string{
	{"/cmd/"},
	{"/"},
	{"/assigner/", "/uid/uidhttp/", "/uid/uidprom/", "/uid/publicid/", "/uid/uidtest/"},
	{"/internal/store/", "/internal/batch/", "/internal/text/idtext/"},
	{"/worker/lease/", "/schema/"},
	{"/uid/"},
	{"/worker/", "/ringbuffer/"},
	{"/internal/"},
}

func layerOf(path string) (layer int) {
	longest := ""
	for i, folders := range layers {
		for _, folder := range folders {
			if strings.HasPrefix(path+"/", module+folder) && len(folder) > len(longest) {
				layer, longest = i, folder
			}
		}
	}
	return layer
}

// goList returns the words of each line that `go list` prints.
func goList(t *testing.T, args ...string) (lines [][]string) {
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(out)) {
		lines = append(lines, strings.Fields(line))
	}
	require.NotEmpty(t, lines)
	return lines
}

func TestImportsPointOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		for _, imported := range line[1:] {
			if strings.HasPrefix(imported, module) {
				assert.GreaterOrEqual(t, layerOf(imported), layerOf(line[0]), "%s imports %s", line[0], imported)
			}
		}
	}
}

func TestTheCoreNeedsNoOtherModule(t *testing.T) {
	modules := goList(t, "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./uid", "./uid/uidhttp", "./uid/publicid", "./uid/uidtest")
	assert.Equal(t, []string{module}, slices.Compact(slices.Concat(modules...)))
}
