package address

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads the address that a file holds. The pool of [Address.OpenDB] reads the file again
// for each new connection, unless it is a pipe.
func ReadFile(path string) (Address, error) {
	text, err := readLine(path)
	if err != nil && strings.ContainsAny(path, "@=") { // it may be the address itself
		return Address{}, fmt.Errorf("%w; want the name of a file, and the store's address in it", err)
	} else if err != nil {
		return Address{}, fmt.Errorf("%s: %w; want the store's address in it", path, err)
	}
	a, err := Parse(text)
	if a.db != nil && !isPipe(path) {
		a.db.reread = func() (Address, error) { return ReadFile(path) }
	}
	return a, err
}

// readPassword returns the password of x-password-file, or "" if there is no such option.
func readPassword(opts options, hasPassword bool) (string, error) {
	path := opts.get("x-password-file")
	switch {
	case path == "":
		return "", nil
	case hasPassword:
		return "", errors.New("the address has both a password and x-password-file; keep one")
	case isPipe(path):
		return "", errors.New("x-password-file names a pipe; want a file, since each new connection reads it")
	}
	password, err := readLine(path)
	if err != nil {
		return "", fmt.Errorf("x-password-file: %w; want the name of a file, and the password in it", err)
	}
	return password, nil
}

// isPipe reports whether path can be read only once, as a pipe or a terminal can.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// readLine returns the one line of a file, without the spaces around it.
func readLine(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer func() { _ = f.Close() }()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxSize+1))
	switch line := strings.TrimSpace(string(content)); {
	case err != nil:
		return "", withoutPath(err)
	case len(content) > maxSize:
		return "", errors.New("the file is larger than 64 KiB")
	case line == "":
		return "", errors.New("the file is blank, as a missing secret leaves it")
	case strings.ContainsAny(line, "\r\n"):
		return "", errors.New("the file has several lines")
	default:
		return line, nil
	}
}

// withoutPath drops the file's name from an error, since a secret is often given in its place.
func withoutPath(err error) error { return cmp.Or(errors.Unwrap(err), err) }
