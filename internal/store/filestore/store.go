// Package filestore is the [lease.Store] of a folder, for the processes of one machine. It keeps
// each record in a file, and replaces that under the record's lock:
//
//	layout.json       the layout record, written under layout.lock
//	worker-N.json     the record of worker ID N, written under worker-N.lock
//	worker-N.retired  exists if worker ID N is retired
package filestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/uidgen/uidgen/worker/lease"
)

// DefaultTTL is short, so that a process that was killed can soon have its worker ID again.
const DefaultTTL = 2 * time.Second

// A Store is a folder. It is safe for concurrent use.
type Store struct{ dir string }

// New does not touch the disk.
func New(dir string) (*Store, error) {
	if strings.TrimSpace(dir) == "" {
		return nil, errors.New("the Dir is empty; want a folder that outlives the process")
	}
	dir, err := filepath.Abs(dir) // a later change of directory must not move the store
	return &Store{dir}, err
}

// String names the store in errors.
func (f *Store) String() string { return "the folder " + f.dir }

func (f *Store) path(id int64, extension string) string {
	if id == lease.LayoutID {
		return filepath.Join(f.dir, "layout"+extension)
	}
	return filepath.Join(f.dir, "worker-"+strconv.FormatInt(id, 10)+extension)
}

// List implements [lease.Store]. A folder that does not exist has no records.
func (f *Store) List(ctx context.Context, first, last int64, limit int) (records []lease.Record, err error) {
	ids := []int64{first}
	if first != last {
		if ids, err = f.ids(); err != nil {
			return nil, err
		}
	}
	for _, id := range ids {
		if id < first || id > last || len(records) == limit {
			continue
		}
		r, legacy, err := f.read(id)
		if err != nil {
			return nil, err
		}
		// Earlier releases record no holder, and keep the lock for as long as they have the worker ID.
		if legacy && id != lease.LayoutID && !isUnlocked(f.path(id, ".lock")) {
			r.Token, r.Expires = "locked", time.Now().Add(lease.DefaultTTL)
		}
		if r.Expired = !time.Now().Before(r.Expires); r.Version != "" {
			records = append(records, r)
		}
	}
	return records, ctx.Err()
}

// ids returns, in order, the IDs that may have a record.
func (f *Store) ids() ([]int64, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, explain(f.dir, err)
	}
	ids := []int64{lease.LayoutID}
	for _, e := range entries {
		stem, _, _ := strings.Cut(strings.TrimPrefix(e.Name(), "worker-"), ".")
		if id, err := strconv.ParseInt(stem, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// read returns the record of id, with an empty version if there is none. legacy says that an
// earlier release wrote it.
func (f *Store) read(id int64) (r lease.Record, legacy bool, _ error) {
	path := f.path(id, ".json")
	data, err := readFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, false, explain(path, err)
	}
	if r.ID = id; err == nil {
		s, err := parseState(data, id)
		switch {
		case errors.Is(err, errNewerState):
			return r, false, lease.Permanent(fmt.Errorf("cannot read %s: %w", path, err))
		case err != nil:
			r.Damage = fmt.Errorf("%s is damaged (%w)", path, err)
		default:
			r, legacy = s.record(), s.Write == ""
		}
		r.Version = versionOf(data)
	}
	if _, err := os.Stat(f.path(id, ".retired")); err == nil {
		r.Token, r.Version, r.Expires, r.Damage, legacy = lease.RetiredToken, r.Version+"retired", time.Now().AddDate(60, 0, 0), nil, false
	}
	return r, legacy, nil
}

// versionOf is not empty even for an empty file.
func versionOf(data []byte) string { return "file " + string(data) }

// Swap implements [lease.Store]. It creates the folder if that is missing.
func (f *Store) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if next.Token == lease.RetiredToken {
		// The mark replaces no reservation, so it needs no lock, which a stuck holder could keep.
		return f.swap(f.path(next.ID, ".retired"), old, next, ttl)
	}
	lock, err := takeLock(ctx, f.path(next.ID, ".lock"))
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	path := f.path(next.ID, ".json")
	version, err := f.swap(path, old, next, ttl)
	if err == nil && wasReplaced(lock) {
		// The write may have covered another process's, or a restore. An empty file says that the
		// record is unknown, so its holder repairs it and raises the alarm.
		return "", errors.Join(fmt.Errorf("%s was replaced during a write", lock.Path()), os.Truncate(path, 0))
	}
	return version, err
}

func (f *Store) swap(path string, old, next lease.Record, ttl time.Duration) (string, error) {
	if stored, _, err := f.read(next.ID); err != nil || stored.Version != old.Version {
		return "", cmp.Or(err, lease.ErrConflict)
	}
	data, err := encodeState(next, time.Now().Add(ttl))
	if err == nil {
		err = writeFile(path, data)
	}
	return versionOf(data), err
}
