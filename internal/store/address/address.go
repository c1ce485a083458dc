// Package address reads the text that names a store of worker IDs, and connects to a database
// that it names.
//
// No error shows a secret. Drivers and servers quote the user, the host, the database and the
// options, so an address is refused if part of a password could be taken for one of those. Our
// own errors quote no value.
package address

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Kind is a kind of store, named as people name it.
type Kind string

// The kinds of store.
const (
	MySQL      Kind = "MySQL"
	PostgreSQL Kind = "PostgreSQL"
	Kubernetes Kind = "Kubernetes"
	Files      Kind = "files"
)

// An Address says where a store is. An empty field means the default.
type Address struct {
	Kind Kind
	TTL  time.Duration

	Table, LeaseTable string // PostgreSQL has only a LeaseTable
	AllowUnsafeFlush  bool

	Namespace, Name, Server string // Kubernetes

	Dir   string // Files
	Local bool   // the address is "local", and Dir is the user's own folder

	db *database // MySQL, PostgreSQL
}

// Forms lists the forms of an address, for messages.
const Forms = "mysql://user:password@host:3306/database, postgres://user:password@host:5432/database, kubernetes://NAMESPACE/NAME, file:PATH or local"

const maxSize = 64 << 10 // of an address, and of a file that holds one or a password

var errMalformed = errors.New("the store's address is malformed; want " + Forms)

// Parse reads an address, which may be wrapped in the spaces and quotes that an env file leaves.
// It reads the files of passwords and certificates that the address names.
func Parse(text string) (Address, error) {
	var a Address
	if err := a.read(unwrap(text)); err != nil {
		return Address{}, err
	}
	if a.db != nil {
		a.db.reread = func() (Address, error) { return Parse(text) }
	}
	return a, nil
}

// Unquote strips what an env file can leave around a value.
func Unquote(s string) string { return strings.Trim(s, " \t\r\n\"'") }

// unwrap is Unquote for an address, whose last option may end in a quote of its own.
func unwrap(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	for strings.IndexAny(text, `"'`) == 0 {
		text = strings.TrimSpace(strings.TrimSuffix(text[1:], text[:1]))
	}
	return text
}

func (a *Address) read(text string) error {
	// The first punctuation tells the forms apart.
	end := strings.IndexAny(text+":", ":=@(/")
	word, rest := strings.ToLower(text[:end]), text[end:]
	afterScheme, isURL := strings.CutPrefix(rest, "://")
	isMySQL := containsAny(text, "@tcp(", "@unix(") // whose user may be named like a scheme
	switch {
	case text == "":
		return errors.New("the store's address is blank, as a missing secret leaves it; want " + Forms)
	case len(text) > maxSize:
		return errors.New("the store's address is longer than 64 KiB")
	case strings.ContainsAny(text, "\r\n"):
		return errors.New("the store's address has several lines; want only one")
	case word == "local" && rest == "":
		return a.readLocal()
	case strings.HasPrefix(word, "psql "), strings.HasPrefix(word, "mysql "), strings.HasPrefix(word, "mysqlsh "):
		return errors.New("the store's address is a command line; want only " + Forms)
	case strings.HasPrefix(rest, "="):
		return a.readKeywords(text)
	case isURL && (word == "mysql" || word == "mariadb"):
		return a.readMySQLURL(afterScheme)
	case isURL && (word == "postgres" || word == "postgresql"):
		return a.readPostgresURL(afterScheme)
	case isURL && word == "kubernetes":
		return a.readKubernetes(afterScheme)
	case word == "file" && strings.HasPrefix(rest, ":") && !isMySQL:
		return a.readFolder(Unquote("file" + rest)[len("file:"):])
	case word == "jdbc" && !isMySQL:
		return errors.New("the store's address begins with jdbc:, which is Java's form; want " + Forms)
	case isURL && isName(word) && !isMySQL:
		return fmt.Errorf("the store's address has the unknown scheme %s://; want %s", word, Forms)
	}
	return a.readMySQLDSN(text)
}

func (a *Address) readLocal() error {
	dir, err := os.UserConfigDir()
	if err != nil {
		return fmt.Errorf("the address local needs the user's folder of settings: %w; use file:PATH", err)
	}
	a.Kind, a.Dir, a.Local = Files, filepath.Join(dir, "uidgen"), true
	return nil
}

func (a *Address) readFolder(rest string) (err error) {
	path, query, _ := strings.Cut(rest, "?")
	if os.Expand(path, func(string) string { return "" }) != path || strings.Contains(path, "$(") || strings.IndexAny(path, "~%") == 0 {
		return errors.New("the folder in the address has a variable or a ~ that was not expanded; write its path in full, " +
			"or as file:///PATH with %24 for a $ in its name")
	}
	if after, isURL := strings.CutPrefix(path, "//"); isURL {
		if !strings.HasPrefix(after, "/") {
			return errors.New("the address has a host after file://; want file:PATH, or file:///PATH with three slashes")
		}
		if path, err = url.PathUnescape(after); err != nil {
			return errors.New("the address is malformed; in file:///PATH write %25 for %, or use file:PATH")
		}
		if filepath.VolumeName(path[1:]) != "" { // file:///C:/ids
			path = path[1:]
		}
	}
	switch a.Kind, a.Dir = Files, path; {
	case path == "":
		return errors.New("the address names no folder; want file:PATH")
	case path != strings.TrimSpace(path):
		return errors.New("the folder in the address has a space at one end; remove it")
	}
	_, err = a.readQuery(path, query)
	return err
}

func (a *Address) readKubernetes(rest string) error {
	path, query, _ := strings.Cut(rest, "?")
	a.Kind = Kubernetes
	a.Namespace, a.Name, _ = strings.Cut(strings.TrimSuffix(path, "/"), "/")
	if strings.ContainsAny(a.Namespace+a.Name, ":/") || strings.Contains(rest, "@") {
		return errors.New("the address is malformed; want kubernetes://NAMESPACE/NAME, with no credentials, and any server in the option x-kube-server")
	}
	_, err := a.readQuery(path, query)
	return err
}
