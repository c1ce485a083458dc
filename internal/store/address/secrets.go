package address

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var errMisplacedSecret = errors.New("the address has a secret inside another part, where errors would show it; " +
	"in a URL, put ? before the first option and & between options, and give a key as the name of its file")

// isSecret reports whether an option of this name holds a secret.
func isSecret(name string) bool {
	return containsAny(name+"=", "password=", "passwd=", "pass=", "pwd=", "secret=", "token=")
}

// hasSecret reports whether a part of an address has swallowed a secret option, a key or a whole URL.
func hasSecret(part string) bool {
	if plain, err := url.PathUnescape(part); err == nil {
		part = plain
	}
	options := strings.ReplaceAll(part[:strings.LastIndex(part, "=")+1], " ", "")
	return isSecret(options) || strings.Contains(part, "PRIVATE KEY") || strings.Contains(part, "://") && strings.Contains(part, "@")
}

// cutLogin splits what follows a URL's scheme at its last @. A / or a ? before that would end the
// host for a driver, which would then quote the rest of the password.
func cutLogin(rest string) (login, after string, err error) {
	at := strings.LastIndex(rest, "@")
	login, after = rest[:max(at, 0)], rest[at+1:]
	if i := strings.IndexAny(login, "/?"); i >= 0 {
		return "", "", fmt.Errorf("%w, or %%40 for an @ after the host", errUnescaped(rune(login[i])))
	}
	return login, after, nil
}

func errUnescaped(c rune) error {
	return fmt.Errorf("the address has %q in its user or password; percent-encode it, as %s", c, strings.ReplaceAll(url.QueryEscape(string(c)), "+", "%20"))
}

// passwords finds the secrets in free text. Each pattern has what stands before one, and what follows it.
var passwords = []*regexp.Regexp{
	regexp.MustCompile(`(?i)([?&]\w*(?:password|pwd)=)[^\s"]+()`),
	regexp.MustCompile(`(?i)((?:^|[^?&\w])\w*(?:password|pwd)\s*=\s*)(?:'(?:\\.|[^'])*'?)?(?:\\.|\S)*()`),
	regexp.MustCompile(`([\w.%-]+:(?://[^\s:/]*:)?)\S*(@)`),
	regexp.MustCompile(`(://[^\s:/]*:)[^@"]*(@)`),             // with spaces
	regexp.MustCompile(`(\w:)[^\s@"][^@"]*(@(?:tcp|unix)\()`), // likewise
}

// HidePasswords masks the passwords in a message that may quote an address, as the command's do
// when one is given where none belongs.
func HidePasswords(message string) string {
	for _, password := range passwords {
		message = password.ReplaceAllStringFunc(message, func(found string) string {
			if strings.HasSuffix(found[:strings.LastIndex(found, "@")+1], "user:password@") { // an example in a hint
				return found
			}
			return password.ReplaceAllString(found, "${1}***${2}")
		})
	}
	return message
}
