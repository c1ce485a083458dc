package filestore

// How a record is kept in a file.

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker/lease"
)

const stateVersion = 1

// A state is the content of a record's file.
type state struct {
	Version         int    `json:"version"`
	Layout          string `json:"layout"`
	Worker          int64  `json:"worker"`
	ReservedUntilMs int64  `json:"reservedUntilMs"`
	Checksum        string `json:"crc32"` // of the fields above; it catches damage that leaves valid JSON

	// These are optional in version 1.
	Setup         string `json:"setup,omitempty"` // the layout record's token
	SetupChecksum string `json:"setupCrc32,omitempty"`
	Holder        string `json:"holder,omitempty"` // any other record's token
	ExpiresMs     int64  `json:"expiresMs,omitempty"`
	Host          string `json:"host,omitempty"`
	Port          string `json:"port,omitempty"`
	Write         string `json:"write,omitempty"` // random, so that no two writes leave the same content
}

// withChecksums returns s with the checksums that its other fields call for.
func (s state) withChecksums() state {
	sum := func(text string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) }
	s.Checksum, s.SetupChecksum = sum(fmt.Sprintf("%d %s %d %d", s.Version, s.Layout, s.Worker, s.ReservedUntilMs)), ""
	if s.Setup != "" {
		s.SetupChecksum = sum(s.Setup)
	}
	return s
}

func (s state) record() lease.Record {
	return lease.Record{
		ID: s.Worker, Layout: s.Layout, Token: cmp.Or(s.Setup, s.Holder), ReservedUntilMs: s.ReservedUntilMs,
		Host: s.Host, Port: s.Port, Expires: time.UnixMilli(s.ExpiresMs),
	}
}

func encodeState(r lease.Record, expires time.Time) ([]byte, error) {
	s := state{
		Version: stateVersion, Layout: r.Layout, Worker: r.ID, ReservedUntilMs: r.ReservedUntilMs,
		Holder: r.Token, ExpiresMs: unixms.Ceil(expires), Host: r.Host, Port: r.Port, Write: rand.Text(),
	}
	if r.ID == lease.LayoutID {
		s.Setup, s.Holder = r.Token, ""
	}
	data, err := json.Marshal(s.withChecksums())
	return append(data, '\n'), err
}

var errNewerState = errors.New("a newer uidgen wrote it; upgrade this program")

func parseState(data []byte, worker int64) (state, error) {
	s := state{Worker: math.MinInt64, ReservedUntilMs: math.MinInt64} // a missing field must not pass for 0
	err := json.Unmarshal(data, &s)
	switch {
	case s.Version > stateVersion:
		err = fmt.Errorf("it has format version %d: %w", s.Version, errNewerState)
	case err != nil:
	case s.Version != stateVersion || s != s.withChecksums():
		err = errors.New("its checksum does not match")
	case s.Worker != worker:
		err = fmt.Errorf("it is the file of worker %d", s.Worker)
	}
	return s, err
}
