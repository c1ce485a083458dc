package address

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ownOptions lists our options for each kind of store.
var ownOptions = map[Kind][]string{
	MySQL: {
		"x-table", "x-lease-table", "x-lease-ttl", "x-allow-unsafe-flush", "x-password-file",
		"x-tls-ca", "x-tls-cert", "x-tls-key", "x-tls-insecure-skip-verify",
	},
	PostgreSQL: {"x-table", "x-lease-table", "x-lease-ttl", "x-allow-unsafe-flush", "x-password-file"},
	Kubernetes: {"x-lease-ttl", "x-kube-server"},
	Files:      {"x-lease-ttl"},
}

// An option is a pair from a URL's query, or from PostgreSQL's keywords.
type option struct {
	name, value string
	raw         string // the value as a URL has it
	afterSecret bool   // it may be the end of a password that was not escaped
}

// String names the option for a message, if that is safe.
func (o option) String() string {
	if o.afterSecret {
		return "an option after the password"
	}
	return "the option " + o.name
}

type options []option

// get returns the value of an option, or "".
func (opts options) get(name string) string {
	for _, o := range opts {
		if o.name == name {
			return o.value
		}
	}
	return ""
}

func isOwn(name string) bool { return strings.HasPrefix(strings.ToLower(name), "x-") }

// readQuery is readOptions for a URL.
func (a *Address) readQuery(shown, query string) (opts options, err error) {
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, raw, found := strings.Cut(pair, "=")
		name, _ = url.PathUnescape(name) // a malformed one is blank, and refused below
		value, err := url.PathUnescape(raw)
		if !found || err != nil {
			return nil, errors.New("the address has a malformed option; want name=value, with %26 for & and %25 for % in a value")
		}
		opts = append(opts, option{name: name, value: value, raw: raw})
	}
	return opts, a.readOptions(shown, opts)
}

// readOptions checks all the options, and sets the fields that ours stand for. shown is the rest
// of the address without its password, which errors may come to quote.
func (a *Address) readOptions(shown string, opts options) error {
	if hasSecret(shown) {
		return errMisplacedSecret
	}
	values, afterSecret := make(map[string]string), false
	for i := range opts {
		o := &opts[i]
		if isOwn(o.name) {
			o.name, o.value = strings.ToLower(o.name), strings.TrimSpace(o.value)
		}
		o.afterSecret = afterSecret
		switch earlier, twice := values[o.name]; {
		case !isName(o.name):
			return errors.New("the address has an option with a malformed name; want name=value, with %26 for & in a value")
		case twice && earlier != o.value:
			return fmt.Errorf("the address has %s twice; keep one", o)
		case a.Kind == PostgreSQL && isAboutTLS(o.name) && isOwn(o.name):
			return errForeignTLS(*o)
		case (isOwn(o.name) || a.Kind == Kubernetes || a.Kind == Files) && !slices.Contains(ownOptions[a.Kind], o.name):
			return fmt.Errorf("the address has %s, which is unknown; uidgen's options for %s are: %s", o, a.Kind, strings.Join(ownOptions[a.Kind], ", "))
		case isSecret(o.name):
			afterSecret = true
		case hasSecret(o.value):
			return errMisplacedSecret
		case o.value == "", isOwn(o.name) && strings.HasPrefix(o.raw, "$"):
			return fmt.Errorf("the address has a blank value or an unexpanded variable for %s; give it a value, or drop it", o)
		}
		values[o.name] = o.value
		if err := a.set(o.name, o.value); err != nil {
			return err
		}
	}
	return nil
}

func (a *Address) set(name, value string) (err error) {
	switch name {
	case "x-table":
		a.Table = value
	case "x-lease-table":
		a.LeaseTable = value
	case "x-kube-server":
		a.Server = value
	case "x-allow-unsafe-flush":
		if a.AllowUnsafeFlush, err = strconv.ParseBool(strings.ToLower(value)); err != nil {
			return errors.New("the option x-allow-unsafe-flush must be true or false")
		}
	case "x-lease-ttl":
		if a.TTL, err = time.ParseDuration(value); err != nil || a.TTL <= 0 {
			return errors.New("the option x-lease-ttl must be a duration like 30s or 5m")
		}
	}
	return nil
}

// isName reports whether s can be the name of a scheme or an option.
func isName(s string) bool {
	return s != "" && len(s) <= 64 && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789_-+.") == ""
}

// containsAny reports whether s, in any case, has one of the parts.
func containsAny(s string, parts ...string) bool {
	s = strings.ToLower(s)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
