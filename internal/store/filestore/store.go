// Package filestore is the [lease.Store] of a folder, for the processes of one machine. It keeps
// each record in a file, and replaces that under the record's lock.
package filestore

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker/lease"
)

// DefaultTTL is short, so that a process that was killed can soon have its worker ID again.
const DefaultTTL = 2 * time.Second

// lockWait is how long Swap waits for a record's lock. A write holds it for a few milliseconds.
const lockWait = time.Second

// A Store is a folder. It is safe for concurrent use.
type Store struct{ dir stateDir }

// New does not touch the disk.
func New(dir string) (*Store, error) {
	if dir == "" {
		return nil, errors.New("Dir is empty; want a folder that outlives the process")
	}
	dir, err := filepath.Abs(dir) // a later change of directory must not move the store
	return &Store{stateDir(dir)}, err
}

// String names the store in errors.
func (f *Store) String() string { return "the folder " + string(f.dir) }

// List implements [lease.Store]. A folder that does not exist has no records.
func (f *Store) List(ctx context.Context, first, last int64, _ int) (records []lease.Record, err error) {
	ids := []int64{first}
	if first < last {
		workers, workersErr := f.dir.ids(stateName)
		retired, retiredErr := f.dir.ids(retiredName)
		if err := cmp.Or(workersErr, retiredErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		ids = slices.Compact(slices.Sorted(slices.Values(slices.Concat([]int64{lease.LayoutID}, workers, retired))))
	}
	for _, id := range ids {
		if id < first || id > last {
			continue
		}
		r, err := f.record(id)
		if err != nil {
			return nil, err
		}
		if r.Version != "" {
			records = append(records, r)
		}
	}
	return records, ctx.Err()
}

// record returns the record of id, with an empty version if there is none.
func (f *Store) record(id int64) (lease.Record, error) {
	r, path := lease.Record{ID: id}, f.dir.recordPath(id, ".json")
	data, err := f.dir.read(path)
	if err == nil {
		r.Version = fmt.Sprintf("%x", sha256.Sum256(data))
		switch s, err := parseState(data, id); {
		case errors.Is(err, errNewerState):
			return r, lease.Permanent(fmt.Errorf("cannot read %s: %w", path, err))
		case err != nil:
			r.Damage = fmt.Errorf("%s is damaged (%w)", path, err)
		default:
			r.Layout, r.Token, r.ReservedUntilMs, r.Host, r.Port = s.Layout, cmp.Or(s.Setup, s.Holder), s.ReservedUntilMs, s.Host, s.Port
			r.Expires = time.UnixMilli(s.ExpiresMs)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	if _, err := os.Stat(f.dir.retiredPath(id)); err == nil {
		r.Token, r.Version, r.Expires, r.Damage = lease.RetiredToken, r.Version+"retired", time.Now().AddDate(60, 0, 0), nil
	}
	r.Expired = !time.Now().Before(r.Expires)
	return r, nil
}

// Swap implements [lease.Store].
func (f *Store) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	if err := cmp.Or(ctx.Err(), f.dir.create()); err != nil {
		return "", err
	}
	lock := flock.New(f.dir.recordPath(next.ID, ".lock"))
	bounded, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := lock.TryLockContext(bounded, retryPause); bounded.Err() != nil && err != nil {
		return "", cmp.Or(ctx.Err(), lease.ErrConflict)
	} else if err != nil {
		return "", explainDiskError(err)
	}
	defer func() { _ = lock.Close() }()
	if stored, err := f.record(next.ID); err != nil || stored.Version != old.Version {
		return "", cmp.Or(err, lease.ErrConflict)
	}
	s := state{
		Layout: next.Layout, Worker: next.ID, ReservedUntilMs: next.ReservedUntilMs, Holder: next.Token,
		ExpiresMs: unixms.Ceil(time.Now().Add(ttl)), Host: next.Host, Port: next.Port, Write: rand.Text(),
	}
	path := f.dir.recordPath(next.ID, ".json")
	if next.ID == lease.LayoutID {
		s.Setup, s.Holder = s.Holder, ""
	} else if next.Token == lease.RetiredToken {
		path = f.dir.retiredPath(next.ID)
	}
	if err := f.dir.write(path, s); err != nil {
		return "", err
	}
	written, err := f.record(next.ID)
	return written.Version, err
}
