package address

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSecretFile = 64 << 10

// ReadFile reads the address that a file holds.
func ReadFile(path string) (Address, error) {
	text, err := readSecret(path, "store's address")
	if err != nil {
		return Address{}, err
	}
	return Parse(text)
}

// readSecret returns the one line of a file.
func readSecret(path, noun string) (string, error) {
	f, err := os.Open(path)
	if err != nil && strings.ContainsAny(path, "@=") { // it may be the secret itself
		return "", fmt.Errorf("%w; want the name of a file, and the %s in it", errors.Unwrap(err), noun)
	} else if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxSecretFile+1))
	switch text := strings.TrimSpace(string(content)); {
	case err != nil:
		return "", err
	case len(content) > maxSecretFile:
		return "", fmt.Errorf("%s is larger than 64 KiB; want only the %s in it", path, noun)
	case text == "":
		return "", fmt.Errorf("%s is blank, as a missing secret leaves it; want the %s in it", path, noun)
	case strings.ContainsAny(text, "\r\n"):
		return "", fmt.Errorf("%s has several lines; want only the %s in it", path, noun)
	default:
		return text, nil
	}
}
