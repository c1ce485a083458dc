// Package address reads the text that names a store of worker IDs. None of its errors quotes a password.
package address

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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

	DSN               DSN    // MySQL, PostgreSQL
	Table, LeaseTable string // PostgreSQL has only a LeaseTable
	AllowUnsafeFlush  bool

	Namespace, Name, Server string // Kubernetes
	Dir                     string // Files
	Local                   bool   // Files: the address is "local", and Dir is the user's own folder

	TTL time.Duration
}

// Forms lists the forms of an address, for messages.
const Forms = "mysql://user:password@host:3306/database, postgres://user:password@host:5432/database, kubernetes://NAMESPACE/NAME, file:PATH or local"

// options lists the x- options of each kind of store. A folder accepts a TTL, as it does --lease-ttl,
// and has no use for one: the system frees a dead holder's lock at once.
var options = map[Kind][]string{
	MySQL:      {"x-table", "x-lease-table", "x-lease-ttl", "x-allow-unsafe-flush"},
	PostgreSQL: {"x-table", "x-lease-table", "x-lease-ttl", "x-allow-unsafe-flush"},
	Kubernetes: {"x-lease-ttl", "x-kube-server"},
	Files:      {"x-lease-ttl"},
}

// Parse reads an address, which may be wrapped in the spaces and quotes that an env file leaves.
func Parse(text string) (a Address, err error) {
	d := NewDSN(strings.TrimPrefix(text, "\ufeff"))
	scheme, rest := d.cut()
	switch path, isFile := d.cutFile(); {
	case d == "":
		return a, errors.New("the store's address is blank, as a missing secret leaves it; want " + Forms)
	case strings.ContainsAny(string(d), "\r\n"):
		return a, errors.New("the store's address has several lines; want only one")
	case strings.EqualFold(string(d), "local"):
		dir, err := os.UserConfigDir()
		if err != nil {
			return a, fmt.Errorf("the address local needs the user's folder of settings: %w; use file:PATH", err)
		}
		return Address{Kind: Files, Dir: filepath.Join(dir, "uidgen"), Local: true}, nil
	case isFile:
		a.Kind = Files
		err = a.readFile(path)
	case scheme == "kubernetes":
		a.Kind = Kubernetes
		err = a.readKubernetes(rest)
	case scheme == "mysql" || d.IsPostgres() && !d.isKeywords():
		a.Kind = d.Kind()
		err = a.readURL(scheme, rest)
	default:
		a.Kind, a.DSN = d.Kind(), d
	}
	if err == nil && a.DSN != "" {
		if _, err = a.DSN.connector(); errors.Is(err, errMalformedDSN) {
			err = errors.New("the store's address is malformed; want " + Forms)
		}
	}
	return a, err
}

// cutFile returns what follows "file:", unless that is the name of a MySQL user.
func (d DSN) cutFile() (path string, ok bool) {
	scheme, path, found := strings.Cut(string(d), ":")
	isLogin := strings.Contains(path, "@tcp(") || strings.Contains(path, "@unix(") ||
		!strings.HasPrefix(path, "/") && mysqlForm.MatchString(string(d))
	return path, found && strings.EqualFold(scheme, "file") && !isLogin
}

func (a *Address) readFile(rest string) (err error) {
	path, query, _ := strings.Cut(rest, "?")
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
	switch a.Dir = path; {
	case strings.TrimSpace(path) == "":
		return errors.New("the address names no folder; want file:PATH")
	case strings.HasPrefix(path, "~"), path != strings.TrimSpace(path):
		return errors.New("the folder in the address begins with ~ or has a space at one end; write its path in full")
	}
	return a.readOwnOptions(query)
}

func (a *Address) readKubernetes(rest string) error {
	path, query, _ := strings.Cut(rest, "?")
	a.Namespace, a.Name, _ = strings.Cut(strings.TrimSuffix(path, "/"), "/")
	if strings.ContainsAny(a.Namespace+a.Name, ":@/") {
		return errors.New("the address is malformed; want kubernetes://NAMESPACE/NAME, with any server in the option x-kube-server")
	}
	return a.readOwnOptions(query)
}

func (a *Address) readURL(scheme, rest string) error {
	base, query, _ := strings.Cut(rest, "?")
	if strings.Contains(query, "@") || brokenOption.MatchString(rest) { // the "options" may be part of a password
		return errUnencodedURL
	}
	others, err := a.readOptions(query)
	if a.DSN = DSN(scheme + "://" + base); len(others) > 0 {
		a.DSN += DSN("?" + strings.Join(others, "&"))
	}
	if err == nil && a.Kind == PostgreSQL {
		err = a.MergeTables()
	}
	return err
}

// MergeTables lets either setting name the one table that PostgreSQL has.
func (a *Address) MergeTables() error {
	if a.Table != "" && a.LeaseTable != "" && a.Table != a.LeaseTable {
		return errors.New("PostgreSQL has only a table of leases; name it with x-lease-table or --lease-table, and drop the other name")
	}
	a.Table, a.LeaseTable = "", cmp.Or(a.LeaseTable, a.Table)
	return nil
}

// readOwnOptions is readOptions for a store that has no driver to pass other options to.
func (a *Address) readOwnOptions(query string) error {
	others, err := a.readOptions(query)
	if err == nil && len(others) > 0 {
		return a.errOption("an unknown option")
	}
	return err
}

// readOptions takes the x- options out of a URL's query, and returns the others as they were written.
func (a *Address) readOptions(query string) (others []string, err error) {
	var seen []string
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(strings.ToLower(name))
		switch value, err = url.QueryUnescape(value); {
		case pair == "":
		case !isOwnOption(name):
			others = append(others, pair)
		case !slices.Contains(options[a.Kind], name) && strings.Contains(query, "password="):
			return nil, a.errOption("an unknown x- option")
		case !slices.Contains(options[a.Kind], name):
			return nil, a.errOption(fmt.Sprintf("the option %.40q", name))
		case slices.Contains(seen, name):
			return nil, fmt.Errorf("the address has the option %s twice; keep one", name)
		case err != nil || strings.TrimSpace(value) == "":
			return nil, fmt.Errorf("the address has a blank or malformed value for %s; give it one, or drop the option", name)
		default:
			seen = append(seen, name)
			if err := a.set(name, strings.TrimSpace(value)); err != nil {
				return nil, err
			}
		}
	}
	return others, nil
}

func (a *Address) errOption(what string) error {
	return fmt.Errorf("the address has %s; uidgen's options for %s are: %s", what, a.Kind, strings.Join(options[a.Kind], ", "))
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
			return fmt.Errorf("the option %s is %.40q; want true or false", name, value)
		}
	case "x-lease-ttl":
		if a.TTL, err = time.ParseDuration(value); err != nil || a.TTL <= 0 {
			return fmt.Errorf("the option %s is %.40q; want a duration like 30s or 5m", name, value)
		}
	}
	return nil
}

// OpenDB returns a pool of connections to a MySQL or PostgreSQL store. It does not contact the server.
func (a Address) OpenDB() (*sql.DB, error) {
	db, err := a.DSN.Open()
	if err == nil {
		db.SetConnMaxLifetime(cmp.Or(a.TTL, time.Minute) / 3)
	}
	return db, err
}
