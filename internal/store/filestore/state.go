package filestore

// The files of a state folder:
//
//	layout.json       the store's layout, floor and setup, written under layout.lock
//	worker-N.lock     locked during a write of worker-N.json; never deleted
//	worker-N.json     the reservation of ID N
//	worker-N.retired  exists if ID N is retired

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"

	"github.com/natefinch/atomic"

	"github.com/uidgen/uidgen/worker/lease"
)

const (
	stateVersion = 1
	stateName    = "worker-%d.json"
	retiredName  = "worker-%d.retired"
	maxStateSize = 4 << 10
)

// A state is the content of a state file.
type state struct {
	Version         int    `json:"version"`
	Layout          string `json:"layout"`
	Worker          int64  `json:"worker"`
	ReservedUntilMs int64  `json:"reservedUntilMs"`
	Checksum        string `json:"crc32"`

	// Older builds ignore these fields, so Checksum must not cover them.
	Setup         string `json:"setup,omitempty"`      // in layout.json; it has a version of its own
	SetupChecksum string `json:"setupCrc32,omitempty"` // of Setup
	Holder        string `json:"holder,omitempty"`     // the record's token
	ExpiresMs     int64  `json:"expiresMs,omitempty"`
	Host          string `json:"host,omitempty"`
	Port          string `json:"port,omitempty"`
	Write         string `json:"write,omitempty"` // random, so that no two writes leave the same content
}

func (s state) setupChecksum() string {
	if s.Setup == "" {
		return ""
	}
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(s.Setup)))
}

// checksum catches damage that leaves valid JSON, such as a changed digit.
func (s state) checksum() string {
	sum := crc32.ChecksumIEEE(fmt.Appendf(nil, "%d %s %d %d", s.Version, s.Layout, s.Worker, s.ReservedUntilMs))
	return fmt.Sprintf("%08x", sum)
}

var errNewerState = errors.New("a newer uidgen wrote it; upgrade this program")

func parseState(data []byte, worker int64) (state, error) {
	s := state{Worker: math.MinInt64, ReservedUntilMs: math.MinInt64} // a missing field must not pass for 0
	err := json.Unmarshal(data, &s)
	switch {
	case s.Version > stateVersion:
		err = fmt.Errorf("it has format version %d: %w", s.Version, errNewerState)
	case err != nil:
	case s.Version != stateVersion || s.Checksum != s.checksum() || s.SetupChecksum != s.setupChecksum():
		err = errors.New("its checksum does not match")
	case s.Worker != worker:
		err = fmt.Errorf("it is the file of worker %d", s.Worker)
	}
	return s, err
}

// A stateDir is the absolute path of a state folder.
type stateDir string

func (d stateDir) path(name string) string     { return filepath.Join(string(d), name) }
func (d stateDir) retiredPath(id int64) string { return d.path(fmt.Sprintf(retiredName, id)) }

// recordPath returns the path of a record's state file, or of its lock.
func (d stateDir) recordPath(id int64, extension string) string {
	if id == lease.LayoutID {
		return d.path("layout" + extension)
	}
	return d.path(fmt.Sprintf("worker-%d%s", id, extension))
}

// create makes the folder, durably.
func (d stateDir) create() error {
	err := os.MkdirAll(string(d), 0o700)
	if err == nil {
		if err = syncDir(filepath.Dir(string(d))); errors.Is(err, fs.ErrPermission) {
			return nil // the parent is not ours to read
		}
	}
	return explainDiskError(err)
}

// ids returns the worker IDs that have a file whose name has the format.
func (d stateDir) ids(format string) ([]int64, error) {
	entries, err := os.ReadDir(string(d))
	var ids []int64
	for _, e := range entries {
		// Sscanf ignores a suffix, which the temporary file of an interrupted write has, so compare the whole name.
		var id int64
		if _, err := fmt.Sscanf(e.Name(), format, &id); err == nil && e.Name() == fmt.Sprintf(format, id) && id >= 0 {
			ids = append(ids, id)
		}
	}
	return ids, explainDiskError(err)
}

// read returns the content of a state file.
func (d stateDir) read(path string) (data []byte, err error) {
	err = retryWhileBusy(runtime.GOOS, func() error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		data, err = io.ReadAll(io.LimitReader(file, maxStateSize))
		return err
	})
	return data, explainDiskError(err)
}

// write replaces a state file atomically and durably.
func (d stateDir) write(path string, s state) error {
	s.Version = stateVersion
	s.Checksum, s.SetupChecksum = s.checksum(), s.setupChecksum()
	data, err := json.Marshal(s)
	if err == nil {
		err = retryWhileBusy(runtime.GOOS, func() error { return atomic.WriteFile(path, bytes.NewReader(append(data, '\n'))) })
	}
	if err == nil {
		err = syncDir(string(d))
	}
	if err != nil {
		return explainDiskError(fmt.Errorf("writing %s: %w", path, err))
	}
	return nil
}
