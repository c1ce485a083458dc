package main

// Public IDs, and the file of their keys. No error here quotes the file's content, or
// its name, which may be a key that was given in the file's place.

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/uidgen/uidgen/internal/text/idtext"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
)

const (
	keyDigits  = 64
	maxKeyFile = 64 << 10
)

var (
	// A few characters more or less still match, so that a typo gets the codec's error.
	likePublicID = regexp.MustCompile(`^([A-Za-z_]+)_[[:alnum:]]{20,32}$`)
	// The error for a long line shows only its first 40 characters.
	likeKey = regexp.MustCompile(`[[:xdigit:]]{32,}`)
)

// hideKeys serves a key that was given where an ID belongs.
func hideKeys(message string) string { return likeKey.ReplaceAllString(message, "***") }

func (c *parseCmd) parsePublicID(prefix, s string) (uid.ID, error) {
	if len(c.keys) == 0 {
		return 0, fmt.Errorf("%q looks like a public ID; name the file of its keys with --key-file", s)
	}
	codec, err := publicid.New(strings.ToLower(prefix), c.keys...)
	if err != nil {
		return 0, fmt.Errorf("%q does not begin with a public ID's prefix, such as ord_", s)
	}
	id, err := codec.Decode(s)
	if err != nil {
		return 0, fmt.Errorf("%q: %w", s, err)
	}
	return id, nil
}

func readKeys(path string) ([][]byte, error) {
	var content []byte
	f, err := os.Open(path)
	if err == nil {
		defer func() { _ = f.Close() }()
		content, err = io.ReadAll(io.LimitReader(decoded(f), maxKeyFile+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%w; want the name of a file, and the keys in it", pathErr.Err)
	} else if err != nil {
		return nil, err
	}
	if len(content) > maxKeyFile {
		return nil, errors.New("the file is larger than 64 KiB; want only keys in it")
	}
	return parseKeys(string(content))
}

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// parseKeys reads one key a line, and skips blank lines and # comments.
func parseKeys(text string) (keys [][]byte, err error) {
	for i, line := range lineEnd.Split(text, -1) {
		line, _, _ = strings.Cut(line, "#")
		if line = idtext.Trim(line); line == "" {
			continue
		}
		key, err := hex.DecodeString(line)
		if err != nil || len(line) != keyDigits {
			return nil, fmt.Errorf(`line %d is not a key; want %d hexadecimal digits alone on each line, as "openssl rand -hex 32" prints`, i+1, keyDigits)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("the file has no key, as a missing secret leaves it; want one a line")
	}
	return keys, nil
}
