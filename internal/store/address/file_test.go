package address

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func asWritten(t *testing.T, line string) []string {
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line + "\r\n")
	require.NoError(t, err)
	return []string{line, line + "\n", "\ufeff" + line + "\r\n\r\n", "\n " + line + " \n", powerShell}
}

var badFiles = map[string]string{"": "is blank", " \n": "is blank", "hunter2\nhunter2": "several lines", strings.Repeat("x", 1<<20): "64 KiB"}

func TestReadFile(t *testing.T) {
	for _, content := range asWritten(t, `"postgres://app:hunter2@db/ids?x-lease-table=t"`) {
		a, err := ReadFile(write(t, content))
		require.NoError(t, err)
		assert.Equal(t, "t", a.LeaseTable)
		assert.NotContains(t, fmt.Sprintf("%v %+v %#v", a, a, a), "hunter2")
	}
	for content, cause := range badFiles {
		_, err := ReadFile(write(t, content))
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, err := ReadFile(filepath.Join(t.TempDir(), "missing"))
	require.ErrorIs(t, err, os.ErrNotExist)
	assert.ErrorContains(t, err, "missing")
	_, err = ReadFile("app:hunter2 x@tcp(db)/ids")
	require.ErrorContains(t, err, "want the name of a file")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAPipeIsReadOnce(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a pipe has no name in /dev/fd")
	}
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer func() { _ = r.Close() }()
	_, err = w.WriteString("mysql://db/ids\n")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	path := fmt.Sprint("/dev/fd/", r.Fd())

	_, err = Parse("mysql://app@db/ids?x-password-file=" + path)
	require.ErrorContains(t, err, "names a pipe")
	a, err := ReadFile(path)
	require.NoError(t, err)
	again, err := a.db.reread()
	require.NoError(t, err)
	assert.Equal(t, a.db.place, again.db.place)
}

func TestPasswordFile(t *testing.T) {
	const password = `"p@ss/ %41#'`
	t.Setenv("PGPASSWORD", "the application's")
	for _, form := range []string{"mysql://app@db/ids?", "app@tcp(db)/ids?", "postgres://app:@db/ids?", "host=db dbname=ids user=app "} {
		form += "x-password-file="
		for _, content := range asWritten(t, password) {
			assert.Contains(t, describe(t, form+write(t, content)), "app "+password+" db:")
		}
		for content, cause := range badFiles {
			_, err := Parse(form + write(t, content))
			assert.ErrorContains(t, err, cause)
		}
		_, err := Parse(form + "hunter2")
		require.ErrorIs(t, err, os.ErrNotExist)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	for _, form := range []string{"mysql://app:pw@db/ids?", "postgres://app:pw@db/ids?", "host=db dbname=ids password=pw "} {
		_, err := Parse(form + "x-password-file=" + write(t, password))
		assert.ErrorContains(t, err, "keep one")
	}
}
