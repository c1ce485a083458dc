package storekit

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/uidgen/uidgen/internal/retry"
)

// A Header is what a store records of itself: in its layout record, or in layout.json.
type Header struct {
	Layout  string // empty if the store has recorded nothing
	FloorMs int64  // no worker ID is known to be unused before this Unix millisecond
	Setup   Range  // the worker IDs of a store that is set up; zero in any other
}

// IsSetUp reports whether the store has been through uidgen.Init.
func (h Header) IsSetUp() bool { return h.Setup != Range{} }

// A setup is stored as text that fits a lease's token, which builds that know nothing of
// setups accept in the layout record. The 1 is the format's version.
const (
	setupPrefix  = "setup"
	setupVersion = 1
	setupFormat  = setupPrefix + "%dfrom%dto%d"
	maxToken     = 32
)

// SetupText returns the stored form of the header's setup, which is empty if there is none.
func (h Header) SetupText() (string, error) {
	if !h.IsSetUp() {
		return "", nil
	}
	text := fmt.Sprintf(setupFormat, setupVersion, h.Setup.First, h.Setup.Max())
	if len(text) > maxToken {
		return "", retry.Permanent(fmt.Errorf("the range %v is too long to record; keep it below worker ID 10,000,000,000", h.Setup))
	}
	return text, nil
}

// ParseSetup is the inverse of [Header.SetupText]. Text that is no setup gives the zero Range.
func ParseSetup(text string) (Range, error) {
	if !strings.HasPrefix(text, setupPrefix) {
		return Range{}, nil
	}
	var version, first, last int64
	_, _ = fmt.Sscanf(text, setupFormat, &version, &first, &last) // printing it back is the check
	ids, err := NewRange(first, last-first+1)
	switch {
	case version > setupVersion:
		return Range{}, retry.Permanent(fmt.Errorf("the store's setup has format %d, and this program knows only %d; upgrade the program", version, setupVersion))
	case err != nil || ids.Count == 0 || text != fmt.Sprintf(setupFormat, setupVersion, first, last):
		return Range{}, retry.Permanent(fmt.Errorf("the store's setup is damaged: %.40q; clear that text, and run `uidgen init` again", text))
	}
	return ids, nil
}

// A SetupMemory keeps the setup that an assigner last saw. The store can forget it: in a loss
// of data, or when an older build raises the floor. The zero value is ready to use.
type SetupMemory struct{ last atomic.Pointer[Range] }

// Complete notes the setup of h, or fills it in if h has none.
func (m *SetupMemory) Complete(h Header) Header {
	if h.IsSetUp() {
		m.last.Store(new(h.Setup))
	} else if last := m.last.Load(); last != nil {
		h.Setup = *last
	}
	return h
}
